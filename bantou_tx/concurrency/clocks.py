"""Three clocks: the reactor's for leases, the wall clock for dates, and one for time limits."""

import sys
import time
from collections.abc import Callable
from typing import Any

from bantou_tx.times import SECOND, Clock, Timer

# Both count the time that the machine is suspended, which `time.monotonic` does not.
if sys.platform == "linux":
    _STEADY = time.CLOCK_BOOTTIME
else:
    _STEADY = time.CLOCK_MONOTONIC

TICK_SECONDS = 1.0
STOPPED_AFTER_SECONDS = 3.0
"""A daemon that has not ticked for so long counts as stopped, and its children are frozen."""
LEAST_STEP_SECONDS = 1.0


def make_steady(reactor: Any) -> None:
    """Twisted times its calls by the wall clock, so a step back would delay every one of them.

    After this, `reactor.seconds()` is good for lengths of time only.
    """
    # It goes on from where it is, for the sake of the calls that are already waiting.
    origin = reactor.seconds() - time.clock_gettime(_STEADY)
    reactor.seconds = lambda: origin + time.clock_gettime(_STEADY)


class WallClock:
    """Tells the date, and leaves the waiting to the reactor."""

    def __init__(self, reactor: Any) -> None:
        self.callLater: Callable[..., Timer] = reactor.callLater
        self.on_set_back: Callable[[int], object] = lambda ms: None
        """Called in the reactor, soon after the first reading that follows the step."""
        self._reactor = reactor
        self._origin = _wall_origin()

    def seconds(self) -> float:
        """Any thread may ask."""
        if abs(_wall_origin() - self._origin) > LEAST_STEP_SECONDS:
            self._reactor.callFromThread(self._note_step)
        return time.time()

    def _note_step(self) -> None:
        before, self._origin = self._origin, _wall_origin()
        if before - self._origin > LEAST_STEP_SECONDS:
            self.on_set_back(round((before - self._origin) * SECOND))


class RunningClock:
    """Stands still while the machine sleeps or the daemon is stopped, and cannot be set."""

    def __init__(self, reactor: Any) -> None:
        self.reactor = reactor
        self._total = 0.0
        self._read_at = time.monotonic()

    def seconds(self) -> float:
        """It keeps time only while it has a timer, whose ticks show that the daemon runs."""
        before, self._read_at = self._read_at, time.monotonic()
        self._total += min(self._read_at - before, STOPPED_AFTER_SECONDS)
        return self._total

    def callLater(self, delay: float, call: Callable[..., Any], /, *args: Any) -> Timer:
        return _RunningTimer(self, delay, lambda: call(*args))


class _RunningTimer:
    def __init__(self, clock: RunningClock, delay: float, call: Callable[[], object]) -> None:
        self._clock = clock
        self._due = clock.seconds() + delay
        self._call = call
        self._wait(delay)

    def active(self) -> bool:
        return self._next.active()

    def cancel(self) -> None:
        self._next.cancel()

    def _wait(self, left: float) -> None:
        self._next: Timer = self._clock.reactor.callLater(min(left, TICK_SECONDS), self._tick)

    def _tick(self) -> None:
        if (left := self._due - self._clock.seconds()) > 0:
            self._wait(left)
        else:
            self._call()


def running_time(reactor: Any, clock: Clock) -> Clock:
    """The clock for time limits. One that a test has put in stands for this one as well."""
    return RunningClock(reactor) if clock is reactor or isinstance(clock, WallClock) else clock


def _wall_origin() -> float:
    return time.time() - time.clock_gettime(_STEADY)
