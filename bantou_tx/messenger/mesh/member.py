"""This broker as a member of the mesh. Only a daemon whose mesh is on imports it."""

from ipaddress import IPv4Address
from typing import Any

from twisted.logger import Logger
from twisted.web.http_headers import Headers
from twisted.web.server import Request

from bantou_tx.client import trust
from bantou_tx.client.errors import ClientError
from bantou_tx.config import schema
from bantou_tx.config.places import Environ
from bantou_tx.errors import Invalid, StartupError
from bantou_tx.mail import mailbox
from bantou_tx.messenger.mesh import exchange, shapes, signing
from bantou_tx.messenger.mesh.beacon import Beacon, Sighting
from bantou_tx.messenger.mesh.link import ThisBroker
from bantou_tx.messenger.mesh.links import BrokerLinks
from bantou_tx.messenger.mesh.shared_roster import RosterCache
from bantou_tx.peers import residents
from bantou_tx.store import Store
from bantou_tx.times import Clock
from bantou_tx.web.bodies import read_body, read_json, reply_json
from bantou_tx.web.owner import Address, parse_address

log = Logger()


class MeshMember:
    """Holds the links and the beacon, and answers the syncs of other brokers."""

    def __init__(
        self,
        reactor: Any,
        clock: Clock,
        store: Store,
        config: schema.BrokerConfig,
        broker_id: str,
        environ: Environ,
    ) -> None:
        self._reactor = reactor
        self._config = config
        self._local = ThisBroker(
            broker_id, store, clock, RosterCache(store, clock), config.tls is not None
        )
        self._guard = signing.ReplayGuard()
        try:
            self._links = BrokerLinks(reactor, self._local, config, trust.root(config.ca), environ)
        except ClientError as error:
            raise StartupError(f"broker.ca: {error}") from None
        self.beacon = Beacon(self._local, config.token, self._links.sighted)
        store.watch(self._links.notice)

    @property
    def jobs(self) -> list[str]:
        """The names of the routines that the config calls for."""
        return self._links.names

    async def open(self, bind: Address, port: int, udp_port: int) -> None:
        self._local.port = port
        await self._local.store.write(residents.ensure, mailbox.HUMAN)
        self._links.start()
        if bind.is_loopback:
            log.warn("mesh: no other machine can reach broker.bind {bind}", bind=str(bind))
        elif self._config.discovery == "on" and (bind.version == 4 or bind.is_unspecified):
            self.beacon.start(self._reactor, IPv4Address(int(bind)), udp_port)

    async def stop(self) -> None:
        await self.beacon.stop()
        await self._links.stop()

    def is_signed(self, method: bytes, target: bytes, headers: Headers) -> bool:
        """For the gate. `serve` checks the rest once it has the body."""
        is_sync = (method, target) == (b"POST", shapes.PATH.encode())
        return is_sync and signing.seal_in(headers, self._config.token) is not None

    async def serve(self, request: Request) -> bytes:
        seal = signing.seal_in(request.requestHeaders, self._config.token)
        if seal is None:
            return reply_json(request, await self._sync(request))
        here: Any = request.getHost()
        recipient = signing.recipient(self._local.id, str(parse_address(here.host)), here.port)
        if self._guard.is_current(seal, recipient, read_body(request)):
            body = reply_json(request, await self._sync(request))
        else:
            body = self._guard.challenge.encode()
            request.setResponseCode(signing.CHALLENGED)
            request.setHeader(b"content-type", b"text/plain")
        signature = seal.of_reply(self._config.token, request.code, body)
        request.setHeader(signing.REPLY_HEADER, signature)
        return body

    async def _sync(self, request: Request) -> shapes.SyncReply:
        local, sync = self._local, read_json(request, shapes.SyncRequest)
        client: Any = request.getClientAddress()
        if not sync.sender:
            raise Invalid("mesh sync: missing from")
        if sync.sender == local.id:
            return shapes.SyncReply(id=local.id, peers=[], accepted=[])
        shared = await local.rosters.current()
        reply = await local.store.write(exchange.receive, local.id, shared.digest, sync)
        shared.show(reply, sync.bantou.holds if sync.bantou else None)
        if state := sync.bantou:
            # Mail travels in requests, so whoever calls us must be called too.
            ip = str(parse_address(client.host))
            self._links.sighted(Sighting(sync.sender, ip, state.port, state.tls))
        return reply
