"""Runs the roster's expiry when it is due, and keeps no timer while nothing is."""

from twisted.internet.defer import Deferred
from twisted.logger import Logger

from bantou_tx import times
from bantou_tx.concurrency import timers
from bantou_tx.errors import StoreUnavailable
from bantou_tx.peers import expiry
from bantou_tx.store import Change, Store

RETRY_AFTER = 30 * times.SECOND

log = Logger()


class Sweeper:
    def __init__(self, store: Store, clock: times.Clock, keep_mail_ms: int) -> None:
        self._store = store
        self._clock = clock
        self._keep_mail_ms = keep_mail_ms
        self._timer: times.Timer | None = None
        self._not_before: int | None = None
        """None unless it is running."""

    async def start(self) -> None:
        # Nobody could beat, or claim mail, while the daemon was down.
        self._not_before = times.now(self._clock) + expiry.REMOVE_AFTER
        await self._plan()

    def stop(self) -> None:
        self._not_before = None
        timers.cancel(self._timer)

    def notice(self, changes: list[Change]) -> None:
        Deferred.fromCoroutine(self._plan())

    async def _plan(self) -> None:
        try:
            self._arm(await self._store.read(expiry.next_due, self._keep_mail_ms))
        except StoreUnavailable as error:
            self._retry(error)

    async def _sweep(self) -> None:
        try:
            if dead := await self._store.write(expiry.sweep, self._keep_mail_ms):
                log.warn("gave up on {dead} message(s) whose peer is gone", dead=dead)
        except StoreUnavailable as error:
            self._retry(error)
        else:
            await self._plan()

    def _retry(self, error: StoreUnavailable) -> None:
        if self._not_before is not None:
            log.error("cannot sweep the roster: {error}", error=error)
            self._arm(times.now(self._clock) + RETRY_AFTER)

    def _arm(self, due: int | None) -> None:
        """Only ever brings the timer forward: plans may finish out of order."""
        if due is None or self._not_before is None:
            return
        at = max(due, self._not_before) / times.SECOND
        if not (self._timer and self._timer.active() and self._timer.getTime() <= at):
            timers.cancel(self._timer)
            self._timer = self._clock.callLater(
                max(0, at - self._clock.seconds()), lambda: Deferred.fromCoroutine(self._sweep())
            )
