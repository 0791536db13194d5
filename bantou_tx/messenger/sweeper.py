"""Runs the roster's expiry when it is due, and keeps no timer while nothing is."""

from twisted.logger import Logger

from bantou_tx import times
from bantou_tx.agents.guards.alarms import WatchedRoutine
from bantou_tx.concurrency.routine import NotYet
from bantou_tx.peers import expiry
from bantou_tx.store import Store

log = Logger()


class Sweeper(WatchedRoutine):
    """Remembers when the next sweep is due, and holds the first one back after a start."""

    def __init__(self, store: Store, clock: times.Clock, keep_mail_ms: int) -> None:
        super().__init__(clock, store, "the roster's sweep", self._sweep)
        self._store = store
        self._keep_mail_ms = keep_mail_ms
        self._not_before = 0
        self._due: int | None = None

    async def start(self) -> None:
        # Nobody could beat, or claim mail, while the daemon was down.
        self._not_before = times.now(self._clock) + expiry.REMOVE_AFTER
        self._store.watch(lambda _: self.wake(), *expiry.MOVED_BY)
        self.wake()
        await self.at_rest()

    async def _sweep(self) -> int | None:
        is_due = self._due is not None and self._due <= times.now(self._clock)
        if is_due and (dead := await self._store.write(expiry.sweep, self._keep_mail_ms)):
            log.warn("gave up on {dead} message(s) whose peer is gone", dead=dead)
        due = await self._store.read(expiry.next_due, self._keep_mail_ms)
        self._due = None if due is None else max(due, self._not_before)
        if self._due and not is_due:
            raise NotYet(self._due)
        return self._due
