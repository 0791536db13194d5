"""Times are whole milliseconds since the epoch, and ISO 8601 in UTC where they are shown."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class TellsTime(Protocol):
    def seconds(self) -> float: ...


class Timer(Protocol):
    def active(self) -> bool: ...
    def cancel(self) -> None: ...


class Clock(TellsTime, Protocol):
    """The reactor, or a test's clock. mypy cannot read Twisted's own `IReactorTime`."""

    def callLater(self, delay: float, call: Callable[..., Any], /, *args: Any) -> Timer: ...


def now(clock: TellsTime) -> int:
    return round(clock.seconds() * SECOND)


def is_ahead(due: int, now: int, longest: int) -> bool:
    """Whether a wait goes on. If more is left than it can have had, the clock was set back."""
    return now < due <= now + longest


def to_iso(ms: int) -> str:
    moment = _EPOCH + timedelta(milliseconds=ms)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def from_datetime(moment: datetime) -> int:
    return round(moment.timestamp() * SECOND)
