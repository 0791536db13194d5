"""Runs the roster's expiry when it is due, and keeps no timer while nothing is."""

from twisted.logger import Logger

from bantou_tx import times
from bantou_tx.concurrency.routine import Routine
from bantou_tx.peers import expiry
from bantou_tx.store import Store

log = Logger()


class Sweeper:
    def __init__(self, store: Store, clock: times.Clock, keep_mail_ms: int) -> None:
        self._store = store
        self._clock = clock
        self._keep_mail_ms = keep_mail_ms
        self._not_before = 0
        self._due: int | None = None
        self.routine = Routine(clock, "the roster's sweep", self._step)

    async def start(self) -> None:
        # Nobody could beat, or claim mail, while the daemon was down.
        self._not_before = times.now(self._clock) + expiry.REMOVE_AFTER
        self.routine.wake()
        await self.routine.at_rest()

    async def _step(self) -> int | None:
        is_due = self._due is not None and self._due <= times.now(self._clock)
        if is_due and (dead := await self._store.write(expiry.sweep, self._keep_mail_ms)):
            log.warn("gave up on {dead} message(s) whose peer is gone", dead=dead)
        due = await self._store.read(expiry.next_due, self._keep_mail_ms)
        self._due = None if due is None else max(due, self._not_before)
        return self._due
