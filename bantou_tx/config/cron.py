"""Cron lines: when one next fires."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from bantou_tx.errors import did_you_mean
from bantou_tx.times import SECOND

NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
ALLOWED = (
    "write five fields (minute 0-59, hour 0-23, day 1-31, month 1-12 or JAN-DEC,"
    f" weekday 0-7 or SUN-SAT) or one of {', '.join(NICKNAMES)}"
)


def next_after(line: str, timezone: str | None, ms: int) -> int | None:
    """The first firing later than `ms`, if any. Raises ValueError for a bad line or zone."""
    start = datetime.fromtimestamp(ms // SECOND, zone(timezone))
    try:
        firings = (round(moment.timestamp()) * SECOND for moment in CronSim(_fields(line), start))
    except CronSimError as error:
        raise ValueError(f"{str(error).lower()}; {ALLOWED}") from None
    # During the second pass of a repeated hour, cronsim offers the first pass again.
    return next((firing for firing in firings if firing > ms), None)


def zone(name: str | None) -> tzinfo:
    if name is None:
        return _MachineZone()
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        hint = did_you_mean(name, available_timezones())
        raise ValueError(f'not a time zone such as "Asia/Tokyo" or "UTC"{hint}') from None


def _fields(line: str) -> str:
    fields = NICKNAMES.get(line.strip().lower(), line).upper().split()
    if len(fields) != 5:
        raise CronSimError("wrong number of fields")
    # SUN is 0, which would make SAT-SUN run backwards.
    fields[4] = re.sub(r"(?<!SUN)-SUN", "-7", fields[4])
    return " ".join(fields)


class _MachineZone(tzinfo):
    """Local time with its clock changes. `astimezone()` gives only the offset of one moment."""

    def utcoffset(self, moment: datetime | None) -> timedelta | None:
        return moment.replace(tzinfo=None).astimezone().utcoffset() if moment else None

    def fromutc(self, moment: datetime) -> datetime:
        return datetime.fromtimestamp(moment.replace(tzinfo=UTC).timestamp()).replace(tzinfo=self)

    def dst(self, moment: datetime | None) -> None:
        return None

    def tzname(self, moment: datetime | None) -> None:
        return None
