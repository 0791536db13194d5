"""Work that runs when it is due or woken, and never twice at once."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from twisted.internet.defer import CancelledError
from twisted.logger import Logger

from bantou_tx import times
from bantou_tx.concurrency import timers
from bantou_tx.concurrency.background import Background
from bantou_tx.errors import Refusal, StoreUnavailable

RETRY_AFTER = 30 * times.SECOND
# A timer does not notice a suspend, or a clock that is set forward, so a long one would end late.
LONGEST_WAIT = times.MINUTE

Step = Callable[[], Awaitable[int | None]]

log = Logger()


class NotYet(Exception):
    """A step has tried nothing, and so does not show whether its work would succeed."""

    def __init__(self, due: int | None) -> None:
        self.due = due


class Failed(Exception):
    """A failure that a step has foreseen and logged, with the time at which to try again."""

    def __init__(self, why: str, due: int) -> None:
        super().__init__(why)
        self.due = due


def describe(error: Exception) -> str:
    """Agents can read this too, so it quotes no bug's text."""
    if isinstance(error, Failed | Refusal | OSError):
        return str(error)[:2000]
    return f"an internal error ({type(error).__name__}); the daemon's log has the details"


class Routine:
    """Calls its step again if it was woken meanwhile, and keeps one timer."""

    def __init__(self, clock: times.Clock, name: str, step: Step) -> None:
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
            await self._take_step()
        self._is_working = False

    async def _take_step(self) -> None:
        due: int | None = times.now(self._clock) + RETRY_AFTER
        failure = None
        try:
            due = await self._step()
        except CancelledError:
            self._wait_until(None)
            return
        except NotYet as waiting:
            self._wait_until(waiting.due)
            return
        except Failed as error:
            due, failure = error.due, describe(error)
        except StoreUnavailable as error:
            log.error("{name} will try again: {error}", name=self._name, error=error)
            failure = describe(error)
        except Exception as error:
            log.failure("{name} failed", name=self._name)
            failure = describe(error)
        self._wait_until(due)
        # A step that was stopped half way has shown nothing.
        if not self.is_stopped:
            with log.failuresHandled("an alarm failed"), suppress(CancelledError):
                await self._stepped(failure)

    async def _stepped(self, failure: str | None) -> None:
        """Hears why each step failed, or None if it worked."""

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
