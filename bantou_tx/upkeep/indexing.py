"""Indexes what was written a while ago, so that no search has a long backlog to wait for."""

from bantou_tx import times
from bantou_tx.agents.guards.alarms import WatchedRoutine
from bantou_tx.board.search import index
from bantou_tx.concurrency.routine import NotYet
from bantou_tx.store import Change, Store

DELAY = 5 * times.MINUTE
"""A burst of mail is over by then, and has had the writer to itself."""


class Indexing(WatchedRoutine):
    """Knows when the oldest change that is not indexed is due."""

    def __init__(self, clock: times.Clock, store: Store) -> None:
        super().__init__(clock, store, "indexing", self._index)
        self._store = store
        self._due: int | None = None
        self._is_unfinished = False
        kinds = ("message.posted", "turn.finished", "artifact.", "task.")
        store.watch(self._follow, *kinds, own=True)

    def _follow(self, changes: list[Change]) -> None:
        if self._due is None:
            self._due = changes[0].at + DELAY
            self.wake()

    async def _index(self) -> int | None:
        is_due = self._due is not None and self._due <= times.now(self._clock)
        if not (is_due or self._is_unfinished or await self.alarm.is_raised()):
            raise NotYet(self._due)
        self._due, self._is_unfinished = None, True
        await index.catch_up(self._store, is_stopped=lambda: self.is_stopped)
        self._is_unfinished = False
        return self._due
