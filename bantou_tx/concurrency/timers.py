"""Cancelling a timer, sleeping, limiting how long work may take, and spacing out retries."""

from typing import Any, TypeVar

from twisted.internet.defer import Deferred
from twisted.internet.task import deferLater
from twisted.python.failure import Failure

from bantou_tx.times import MINUTE, Timer

T = TypeVar("T")


class NoAnswer(Exception):
    pass


def cancel(timer: Timer | None) -> None:
    """Twisted's own raises once the timer has fired or been cancelled."""
    if timer and timer.active():
        timer.cancel()


def sleep(clock: Any, seconds: float) -> Deferred[None]:
    return deferLater(clock, seconds)


def within(clock: Any, seconds: int, work: Deferred[T]) -> Deferred[T]:
    """Cancels late work, which then fails with NoAnswer, whatever error it raised itself."""

    def late(result: T | Failure, _: float) -> T:
        if isinstance(result, Failure):
            raise NoAnswer(f"no answer within {seconds} s") from None
        return result

    return work.addTimeout(seconds, clock, late)


def backoff(first: int, times: int, longest: int = 30 * MINUTE) -> int:
    """Doubles with each time."""
    return min(first << min(max(times - 1, 0), 20), longest)
