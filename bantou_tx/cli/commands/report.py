"""The night in one page."""

import re
from argparse import ArgumentTypeError, Namespace
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from bantou_tx.cli.declare import Argument, command
from bantou_tx.cli.output import show
from bantou_tx.client import Client

UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def _moment(text: str) -> int:
    now = datetime.now().astimezone()
    with suppress(ValueError, OverflowError):
        if ago := re.fullmatch(r"([\d.]+) ?([mhdw])", text):
            moment = now - timedelta(**{UNITS[ago[2]]: float(ago[1])})
        elif clock := re.fullmatch(r"(\d\d?):(\d\d)", text):
            at = time(int(clock[1]), int(clock[2]))
            moment = datetime.combine(date.today() - timedelta(days=at > now.time()), at)
        else:
            moment = datetime.fromisoformat(text)
        if moment.astimezone() > now:
            raise ArgumentTypeError(f"{text} is in the future")
        return max(round(moment.timestamp() * 1000), 0)
    raise ArgumentTypeError("give a length such as 8h or 3d, a time such as 22:00, or a date")


@command(
    Argument("--since", type=_moment, help="`8h`, `3d`, `22:00` or `2027-01-31`. Default: `24h`."),
    Argument("-n", "--limit", type=int, default=20, help="The most in each part. Default: 20."),
)
def report(client: Client, args: Namespace) -> None:
    """Show what has landed, what waits for you, what failed or was denied, and what it cost."""
    found = client.report_get(since=args.since, limit=args.limit)
    show(args, found, found["text"])
