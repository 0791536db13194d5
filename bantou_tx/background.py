"""Work that nobody awaits, but that a shutdown must wait for and whose bugs must be logged."""

from collections.abc import Awaitable
from typing import Any

from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.task import deferLater
from twisted.logger import Logger

from bantou_tx.errors import StoreUnavailable

log = Logger()


class Background:
    def __init__(self) -> None:
        self._running: set[Deferred[None]] = set()

    def run(self, work: Awaitable[Any]) -> None:
        task = Deferred.fromCoroutine(_logged(work))
        self._running.add(task)
        task.addBoth(lambda _: self._running.discard(task))

    def cancel(self) -> None:
        for task in list(self._running):
            task.cancel()

    async def finished(self) -> None:
        while self._running:
            await next(iter(self._running))


async def _logged(work: Awaitable[Any]) -> None:
    try:
        await work
    except CancelledError:
        pass
    except StoreUnavailable as error:
        log.error("{error}", error=error)
    except Exception:
        log.failure("background work failed")


def sleep(clock: Any, seconds: float) -> Deferred[None]:
    return deferLater(clock, seconds)
