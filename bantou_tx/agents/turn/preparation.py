"""Slow work before a prompt, such as a clone or `worktree.setup`."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from twisted.internet.defer import Deferred

from bantou_tx.agents import directory
from bantou_tx.agents.turn.slot import Slot
from bantou_tx.store import Store
from bantou_tx.workspace.agent_directories import Announce

T = TypeVar("T")


class Preparation:
    """Once such work announces itself, its agent shows as `preparing` and has no slot."""

    def __init__(self, store: Store, address: str, slot: Slot) -> None:
        self._store = store
        self._address = address
        self._slot = slot
        self._work: Deferred[Any] | None = None
        self._is_announced = False

    async def run(self, work: Callable[[Announce], Awaitable[T]]) -> T:
        """Returns with the slot held, or raises CancelledError after `cancel`."""
        running = Deferred.fromCoroutine(self._run(work))
        self._work = running
        try:
            return await running
        finally:
            self._work = None

    def cancel(self) -> None:
        # A second cancel would cut short the wait for its processes to end.
        work, self._work = self._work, None
        if work:
            work.cancel()

    async def _run(self, work: Callable[[Announce], Awaitable[T]]) -> T:
        try:
            result = await work(self._announce)
        finally:
            if self._is_announced:
                self._is_announced = False
                await self._store.write_with_retry(directory.set_preparing, self._address, "")
        await self._slot.acquire()
        return result

    async def _announce(self, what: str) -> None:
        self._slot.release()
        self._is_announced = True
        await self._store.write_with_retry(directory.set_preparing, self._address, what)
