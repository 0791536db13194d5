"""Something that happens once, for any number to wait on."""

from contextlib import suppress
from typing import Any

from twisted.internet import defer
from twisted.internet.defer import Deferred


class Latch:
    """A flag that is never cleared, and those who wait for it."""

    def __init__(self) -> None:
        self.is_set = False
        self._waiting: list[Deferred[None]] = []

    def set(self) -> None:
        self.is_set = True
        while self._waiting:
            self._waiting.pop(0).callback(None)

    def wait(self) -> Deferred[None]:
        waiter: Deferred[None] = Deferred(self._waiting.remove)
        self._waiting.append(waiter)
        if self.is_set:
            self.set()
        return waiter

    async def wait_at_most(self, seconds: float, reactor: Any) -> None:
        with suppress(defer.TimeoutError):
            await self.wait().addTimeout(seconds, reactor)
