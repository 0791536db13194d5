"""Two clocks: one that nobody can set, for timers and leases, and the wall clock, for dates."""

import sys
import time
from collections.abc import Callable
from typing import Any

from bantou_tx.times import Timer

# Both count the time that the machine is suspended, which `time.monotonic` does not.
if sys.platform == "linux":
    _STEADY = time.CLOCK_BOOTTIME
else:
    _STEADY = time.CLOCK_MONOTONIC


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

    def seconds(self) -> float:
        return time.time()
