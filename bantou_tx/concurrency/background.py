"""Work that nobody awaits, but that a shutdown must wait for and whose bugs must be logged."""

from collections.abc import Awaitable
from typing import Any

from twisted.internet.defer import CancelledError, Deferred
from twisted.logger import Logger

from bantou_tx.errors import StoreUnavailable

log = Logger()


class Background:
    """The tasks that are still running."""

    def __init__(self) -> None:
        self._running: set[Deferred[None]] = set()
        self._waiting: list[Deferred[None]] = []

    def run(self, work: Awaitable[Any]) -> None:
        task = Deferred.fromCoroutine(_logged(work))
        self._running.add(task)
        task.addBoth(lambda _: self._ended(task))

    def cancel(self) -> None:
        for task in list(self._running):
            task.cancel()

    async def finished(self) -> None:
        # A task itself cannot be awaited while it is being cancelled.
        while self._running:
            self._waiting.append(Deferred())
            await self._waiting[-1]

    def _ended(self, task: Deferred[None]) -> None:
        self._running.discard(task)
        if not self._running:
            waiting, self._waiting = self._waiting, []
            for each in waiting:
                each.callback(None)


async def _logged(work: Awaitable[Any]) -> None:
    try:
        await work
    except CancelledError:
        pass
    except StoreUnavailable as error:
        log.error("{error}", error=error)
    except Exception:
        log.failure("background work failed")
