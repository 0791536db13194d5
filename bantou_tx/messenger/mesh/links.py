"""The brokers that we call: those in the config, and those that have proved to know the token."""

from typing import Any

from twisted.logger import Logger

from bantou_tx import times
from bantou_tx.concurrency.background import Background
from bantou_tx.config import schema
from bantou_tx.config.places import Environ
from bantou_tx.messenger.mesh import signing
from bantou_tx.messenger.mesh.beacon import Sighting
from bantou_tx.messenger.mesh.callers import WithSignature, WithToken
from bantou_tx.messenger.mesh.link import EVERY, BrokerLink, ThisBroker
from bantou_tx.messenger.mesh.transport import BrokerUnreachable, Transport
from bantou_tx.peers import brokers
from bantou_tx.store import Change

MOST_ON_TRIAL = 64
MOST_REFUSED = 256

log = Logger()


class BrokerLinks:
    """Keeps a link to each other broker, and tries the addresses at which one was sighted."""

    def __init__(
        self,
        reactor: Any,
        local: ThisBroker,
        config: schema.BrokerConfig,
        trust: Any,
        environ: Environ,
    ) -> None:
        self._reactor = reactor
        self._local = local
        self._token = config.token
        self._trust = trust
        self._named = [
            BrokerLink(
                local, WithToken(Transport(reactor, local.clock, url, trust, environ), config.token)
            )
            for url in config.peer_urls
        ]
        self._found: dict[str, BrokerLink] = {}
        self._on_trial: set[Sighting] = set()
        self._refused_at: dict[Sighting, int] = {}
        self._trials, self._closings = Background(), Background()
        self._is_open = False

    @property
    def names(self) -> list[str]:
        return [link.name for link in self._all()]

    def start(self) -> None:
        self._is_open = True
        self._wake_all()

    async def stop(self) -> None:
        self._is_open = False
        self._trials.cancel()
        await self._trials.finished()
        for link in self._all():
            self._closings.run(link.close())
        self._named, self._found = [], {}
        await self._closings.finished()

    def notice(self, changes: list[Change]) -> None:
        has_new_roster = self._local.rosters.notice(changes)
        if not self._is_open:
            return
        if has_new_roster:
            self._wake_all()
        mailed = {c.agent for c in changes if c.kind in ("message.posted", "message.waiting")}
        for link in self._all():
            if link.broker_id and brokers.outbox(link.broker_id) in mailed:
                link.wake()
        for change in changes:
            if change.kind == "host.removed":
                self._drop(change.detail["id"])

    def sighted(self, sighting: Sighting) -> None:
        """A link that works is never given up for an address that merely claims its broker."""
        named = [link for link in self._named if link.broker_id == sighting.id]
        found = self._found.get(sighting.id)
        for link in self._named:
            if link.broker_id in (None, sighting.id):
                link.retry_soon()
        if any(link.is_up for link in named):
            self._drop(sighting.id)
        elif found and found.url == sighting.url:
            found.retry_soon()
        elif self._may_try(sighting) and not (found and found.is_up):
            self._on_trial.add(sighting)
            self._trials.run(self._try(sighting))

    def _may_try(self, sighting: Sighting) -> bool:
        has_room = len(self._on_trial) < MOST_ON_TRIAL
        is_due = times.now(self._local.clock) - self._refused_at.get(sighting, 0) >= EVERY
        return self._is_open and has_room and is_due and sighting not in self._on_trial

    async def _try(self, sighting: Sighting) -> None:
        """Its certificate, if it has one, may name its id or its address."""
        recipient = signing.recipient(sighting.id, sighting.ip, sighting.port)
        trouble = ""
        try:
            for name in (sighting.id, sighting.ip)[: 1 + sighting.tls]:
                # It was sighted on the LAN, so no proxy is in the way.
                transport = Transport(
                    self._reactor, self._local.clock, sighting.url, self._trust, {}, name
                )
                caller = WithSignature(transport, self._token, recipient)
                try:
                    await caller.prove()
                    return self._adopt(sighting.id, BrokerLink(self._local, caller, sighting.id))
                except BrokerUnreachable as error:
                    trouble = trouble or str(error)
                self._closings.run(transport.close())
                if not self._is_open:
                    return None
        finally:
            self._on_trial.discard(sighting)
        return self._refuse(sighting, trouble)

    def _adopt(self, broker_id: str, link: BrokerLink) -> None:
        self._drop(broker_id)
        self._found[broker_id] = link
        link.wake()

    def _drop(self, broker_id: str) -> None:
        if link := self._found.pop(broker_id, None):
            self._closings.run(link.close())
            self._closings.run(link.alarm.note(None))

    def _refuse(self, sighting: Sighting, trouble: str) -> None:
        if len(self._refused_at) >= MOST_REFUSED:
            self._refused_at.clear()
        if sighting not in self._refused_at:
            text = "mesh: not joining {id} at {url}: {trouble}"
            log.warn(text, id=sighting.id, url=sighting.url, trouble=trouble)
        self._refused_at[sighting] = times.now(self._local.clock)

    def _wake_all(self) -> None:
        for link in self._all():
            link.wake()

    def _all(self) -> list[BrokerLink]:
        return [*self._named, *self._found.values()]
