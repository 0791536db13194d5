"""Keeps one other broker up to date: at once when there is news, and otherwise now and then."""

from dataclasses import dataclass

import msgspec
from twisted.logger import Logger

from bantou_tx import times
from bantou_tx.agents.guards.alarms import WatchedRoutine
from bantou_tx.concurrency.routine import Failed, NotYet
from bantou_tx.messenger.mesh import exchange, shapes
from bantou_tx.messenger.mesh.callers import Caller
from bantou_tx.messenger.mesh.shared_roster import RosterCache
from bantou_tx.messenger.mesh.transport import BrokerUnreachable
from bantou_tx.peers import brokers
from bantou_tx.store import Store
from bantou_tx.text.escaping import mask_credentials

EVERY = 5 * times.SECOND
RETRIES = (0, times.SECOND, 2 * times.SECOND, EVERY)
"""The first failure is often only a kept connection that had been closed."""

log = Logger()


@dataclass
class ThisBroker:
    """This broker, as all its links see it."""

    id: str
    store: Store
    clock: times.Clock
    rosters: RosterCache
    tls: bool
    port: int = 0


class BrokerLink(WatchedRoutine):
    """Syncs with one other broker, and remembers whether that one is up."""

    def __init__(self, local: ThisBroker, caller: Caller, broker_id: str | None = None) -> None:
        self.name = f"the mesh's link to {mask_credentials(caller.transport.url)}"
        super().__init__(local.clock, local.store, self.name, self._sync_if_due, "mesh")
        self._is_named = broker_id is None
        self.broker_id = broker_id
        """None for a broker that the config names, until it first answers."""
        self.url = caller.transport.url
        self.failures = 0
        self._local = local
        self._caller = caller
        self._last: shapes.SyncReply | None = None
        """None until it has answered, and after a failure. Then a sync carries no mail."""
        self._failed_at = self._retry_at = 0

    @property
    def is_up(self) -> bool:
        return self._last is not None

    def retry_soon(self) -> None:
        """Brings the next try forward, but to no sooner than a second after the last failure."""
        if self.failures and self._retry_at > (soon := self._failed_at + RETRIES[1]):
            self._retry_at = soon
            self.wake()

    async def close(self) -> None:
        await self.cancel()
        await self._caller.transport.close()

    async def _sync_if_due(self) -> int | None:
        if self.broker_id == self._local.id:
            return None
        if times.is_ahead(self._retry_at, times.now(self._clock), EVERY):
            raise NotYet(self._retry_at)
        try:
            if await self._sync():
                self.wake()
        except BrokerUnreachable as trouble:
            await self._fail(str(trouble))
            if self._is_named:
                raise Failed(str(trouble), self._retry_at) from None
            # One that was only found on the LAN is free to leave it.
            return self._retry_at
        return times.now(self._clock) + EVERY

    async def _sync(self) -> bool:
        """Says whether another sync is due at once."""
        local, last = self._local, self._last
        offer = exchange.Offer()
        if last:
            offer = await local.store.read(exchange.offer, last.id, last.bantou is not None)
        shared = await local.rosters.current()
        to = last.id if last else None
        state = shapes.RequestState(
            shared.digest, offer.holds, local.port, local.tls, to, offer.after
        )
        request = shapes.SyncRequest(sender=local.id, messages=offer.messages, bantou=state)
        shared.show(request, last.bantou.holds if last and last.bantou else None)
        reply = await self._call(request)
        self.broker_id = reply.id
        if reply.id == local.id:
            log.info("mesh: {url} is this broker, or has the same broker.id", url=self.url)
            return False
        is_new = reply.id != to
        offer = exchange.Offer() if is_new else offer
        has_more = await local.store.write(exchange.conclude, self.url, offer, reply)
        if is_new and self.failures != 1:
            log.info("mesh: {id} is up at {url}", id=reply.id, url=self.url)
        self._last, self.failures = reply, 0
        is_behind = reply.bantou is not None and reply.bantou.holds != shared.digest
        return has_more or is_new or (is_behind and request.peers is None)

    async def _call(self, request: shapes.SyncRequest) -> shapes.SyncReply:
        answer = await self._caller.call(msgspec.json.encode(request))
        try:
            return msgspec.json.decode(answer, type=shapes.SyncReply)
        except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
            raise BrokerUnreachable(f"its answer is not a broker's: {error}") from None

    async def _fail(self, trouble: str) -> None:
        self._last, self._failed_at = None, times.now(self._clock)
        self._retry_at = self._failed_at + RETRIES[min(self.failures, len(RETRIES) - 1)]
        self.failures += 1
        if self.failures > 1 and not self.is_stopped:
            if self.failures == 2:
                name = self.broker_id or self.url
                log.warn("mesh: {name} is down: {trouble}", name=name, trouble=trouble)
            await self._local.store.write(brokers.failed, self.broker_id, self.url, trouble)
