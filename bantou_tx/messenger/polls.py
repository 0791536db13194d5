"""Holds an empty poll until mail arrives, so that a client that polls hears of it at once."""

from collections.abc import Awaitable, Callable

from twisted.internet.defer import CancelledError, Deferred
from twisted.logger import Logger

from bantou_tx.concurrency import timers
from bantou_tx.messenger import handovers
from bantou_tx.peers import letters, roster
from bantou_tx.store import Change, Store, Transaction
from bantou_tx.times import Clock

HOLD_SECONDS = 1

log = Logger()


class Polls:
    """Keeps at most one waiting poll for each peer, and leases mail to it."""

    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock
        self._held: dict[str | None, Deferred[bool]] = {}
        """By mailbox. Each fires with whether there is mail."""
        self._stopped = False
        store.watch(self._follow, "message.posted", "message.waiting", "peer.removed")

    async def answer(
        self, peer_id: str, write: Callable[[list[letters.Numbered]], Awaitable[None]]
    ) -> None:
        """Cancel this if the client goes before `write` is done: its mail then waits again."""
        batch: list[letters.Numbered] = []

        def lease(tx: Transaction) -> None:
            batch[:] = handovers.begin(tx, peer_id)

        if not await self._mail_comes(peer_id):
            await write([])
            return
        try:
            await self._store.write(lease)
            await write(batch)
        except CancelledError:
            # Writes run in order, so by then the lease has filled the batch.
            self._conclude(handovers.undo, peer_id, batch)
            raise
        self._conclude(handovers.complete, peer_id, batch)

    def _conclude(self, rule: Callable[..., None], peer_id: str, batch: object) -> None:
        self._store.write(rule, batch).addErrback(
            lambda failure: log.error(
                "mail for {peer} is offered again at the next start, unless acknowledged: {why}",
                peer=peer_id,
                why=failure.value,
            )
        )

    def _follow(self, changes: list[Change]) -> None:
        for change in changes:
            _release(self._held.get(change.agent), change.kind != "peer.removed")

    def stop(self) -> None:
        self._stopped = True
        for hold in list(self._held.values()):
            _release(hold)

    async def _mail_comes(self, peer_id: str) -> bool:
        address = roster.address(peer_id)
        _release(self._held.get(address))
        # Held before the look at the mailbox, so that nothing can arrive in between unnoticed.
        hold = self._held[address] = Deferred()
        timer = self._clock.callLater(HOLD_SECONDS, _release, hold)
        try:
            waiting = await self._store.read(letters.count_waiting, peer_id)
            return await hold if waiting == 0 and not self._stopped else bool(waiting)
        finally:
            timers.cancel(timer)
            if self._held.get(address) is hold:
                del self._held[address]


def _release(hold: Deferred[bool] | None, mail: bool = False) -> None:
    if hold and not hold.called:
        hold.callback(mail)
