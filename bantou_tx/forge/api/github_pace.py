"""Spacing out writes to GitHub."""

from collections import deque

from twisted.internet.defer import DeferredLock

from bantou_tx import times
from bantou_tx.concurrency import timers
from bantou_tx.forge.api.contract import Unavailable

QUICK_WRITES_A_MINUTE = 15
"""GitHub asks for a second between writes when they are many, and allows 80 a minute."""
MOST_WRITES_AN_HOUR = 500


class WritePace:
    """Keeps writes within GitHub's secondary rate limits."""

    def __init__(self, clock: times.Clock) -> None:
        self._clock = clock
        self._in_turn = DeferredLock()
        self._written: deque[int] = deque(maxlen=MOST_WRITES_AN_HOUR)

    async def wait(self) -> None:
        async with self._in_turn:
            if left := self._left(MOST_WRITES_AN_HOUR, times.HOUR):
                why = f"GitHub allows {MOST_WRITES_AN_HOUR} writes an hour, and they are used up"
                raise Unavailable(why, left)
            if self._left(QUICK_WRITES_A_MINUTE, times.MINUTE) and (
                left := self._left(1, times.SECOND)
            ):
                await timers.sleep(self._clock, left / times.SECOND)
            self._written.append(times.now(self._clock))

    def take_back(self) -> None:
        """Tries during an outage must not use up the hour."""
        self._written.pop()

    def _left(self, count: int, period: int) -> int:
        """How long it is until fewer than `count` writes lie within the last `period`."""
        if len(self._written) < count:
            return 0
        due, now = self._written[-count] + period, times.now(self._clock)
        return due - now if times.is_ahead(due, now, period) else 0
