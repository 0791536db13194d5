"""Indexes what was written a while ago, so that no search has a long backlog to wait for."""

from bantou_tx import times
from bantou_tx.board.search import index
from bantou_tx.concurrency.routine import Routine
from bantou_tx.operations.core import Core
from bantou_tx.store import Change

DELAY = 5 * times.MINUTE
"""A burst of mail is over by then, and has had the writer to itself."""


class Indexing:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.routine = Routine(core.clock, "indexing", self._step)
        self._due: int | None = None

    async def start(self) -> None:
        kinds = ("message.posted", "turn.finished", "artifact.")
        self._unwatch = self._core.store.watch(self._follow, *kinds, own=True)

    async def stop(self) -> None:
        self._unwatch()
        await self.routine.stop()

    def _follow(self, changes: list[Change]) -> None:
        if self._due is None:
            self._due = changes[0].at + DELAY
            self.routine.wake()

    async def _step(self) -> int | None:
        if self._due is None or self._due <= times.now(self._core.clock):
            self._due = None
            await index.catch_up(self._core.store, is_stopped=lambda: self.routine.is_stopped)
        return self._due
