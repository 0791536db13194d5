"""Work that runs when it is due or woken, and never twice at once."""

from collections.abc import Awaitable, Callable

from twisted.internet.defer import CancelledError
from twisted.logger import Logger

from bantou_tx import times
from bantou_tx.concurrency import timers
from bantou_tx.concurrency.background import Background
from bantou_tx.errors import StoreUnavailable

RETRY_AFTER = 30 * times.SECOND
# A timer does not notice a suspend, or a clock that is set forward, so a long one would end late.
LONGEST_WAIT = times.MINUTE

log = Logger()


class Routine:
    """Calls its step again if it was woken meanwhile, and keeps one timer."""

    def __init__(
        self, clock: times.Clock, name: str, step: Callable[[], Awaitable[int | None]]
    ) -> None:
        """`step` does what is due, and says when to run it next. With None, no timer is kept."""
        self.is_stopped = False
        self._clock = clock
        self._name = name
        self._step = step
        self._background = Background()
        self._timer: times.Timer | None = None
        self._is_woken = self._is_working = False

    async def start(self) -> None:
        self.wake()

    def wake(self) -> None:
        self._is_woken = True
        if not (self._is_working or self.is_stopped):
            self._is_working = True
            self._background.run(self._work())

    async def stop(self) -> None:
        """Waits for the step that is running. A long one should look at `is_stopped`."""
        self.is_stopped = True
        self._wait_until(None)
        await self.at_rest()

    async def cancel(self) -> None:
        """Stops without letting the step finish."""
        self.is_stopped = True
        self._background.cancel()
        await self.stop()

    async def at_rest(self) -> None:
        await self._background.finished()

    async def _work(self) -> None:
        while self._is_woken and not self.is_stopped:
            self._is_woken = False
            due: int | None = times.now(self._clock) + RETRY_AFTER
            try:
                due = await self._step()
            except CancelledError:
                due = None
            except StoreUnavailable as error:
                log.error("{name} will try again: {error}", name=self._name, error=error)
            except Exception:
                log.failure("{name} failed", name=self._name)
            self._wait_until(due)
        self._is_working = False

    def _wait_until(self, due: int | None) -> None:
        timers.cancel(self._timer)
        if due is not None and not self.is_stopped:
            self._set_timer(due, max(due - times.now(self._clock), 0))

    def _set_timer(self, due: int, left: int) -> None:
        wait = min(left, LONGEST_WAIT)
        self._timer = self._clock.callLater(wait / times.SECOND, self._ring, due, left - wait)

    def _ring(self, due: int, left: int) -> None:
        # If the clock was set back, the wait is over before `due`. The step knows which counts.
        if (left := min(left, due - times.now(self._clock))) > 0:
            self._set_timer(due, left)
        else:
            self.wake()
