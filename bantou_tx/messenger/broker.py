"""The broker: agent-messenger's HTTP interface over the store."""

import socket
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from twisted.logger import Logger
from twisted.web.http_headers import Headers
from twisted.web.resource import Resource
from twisted.web.server import Request

from bantou_tx.agents.guards import troubles
from bantou_tx.config import schema
from bantou_tx.config.places import Environ
from bantou_tx.errors import Missing, Refusal, StoreUnavailable
from bantou_tx.messenger import broker_json, discovery, handovers, wire
from bantou_tx.messenger.flush import write_and_flush
from bantou_tx.messenger.polls import Polls
from bantou_tx.messenger.routes import ROUTES, Route
from bantou_tx.messenger.sweeper import Sweeper
from bantou_tx.peers import brokers, definitions, letters, message_ids, roster
from bantou_tx.store import Store
from bantou_tx.times import Clock
from bantou_tx.web.access import Gate
from bantou_tx.web.bodies import read_json, reply_json
from bantou_tx.web.errors import new_app

if TYPE_CHECKING:
    from bantou_tx.messenger.mesh.member import MeshMember

log = Logger()


class Broker:
    """It checks no token: serve `resource()` behind the listener's access rule."""

    app = new_app()

    def __init__(
        self,
        reactor: Any,
        store: Store,
        clock: Clock,
        config: schema.BrokerConfig,
        workspace: Path,
        environ: Environ,
    ) -> None:
        self.id = config.id or socket.gethostname()
        self.port = 0
        """Whoever binds the listener sets this."""
        self._reactor = reactor
        self._config = config
        self._environ = environ
        self._store = store
        self._clock = clock
        self._saved = workspace / "broker.json"
        self._polls = Polls(store, clock)
        self._sweeper = Sweeper(store, clock, config.keep_mail_ms)
        self._mesh: MeshMember | None = None
        self._udp: discovery.Port | None = None

    async def start(self) -> None:
        """Call this before anything registers or sends."""
        if saved := await self._store.write(broker_json.import_once, self._saved):
            log.info(
                "imported {peers} peer(s) and {messages} message(s) from {path}",
                peers=len(saved.peers),
                messages=len(saved.messages) + len(saved.pending),
                path=self._saved,
            )
        await self._store.write(message_ids.start)
        await self._store.write(handovers.undo_all)
        await self._sweeper.start()
        if self._config.mesh == "on":
            from bantou_tx.messenger.mesh import member

            self._mesh = member.MeshMember(
                self._reactor, self._clock, self._store, self._config, self.id, self._environ
            )
        await self._store.write(troubles.keep_only, "mesh", self._mesh.jobs if self._mesh else [])

    async def open(self, gate: Gate, url: str) -> None:
        """Call this once the listener is bound, to have the broker found."""
        config, mesh = self._config, self._mesh
        introduced = self._store.write(brokers.introduce, self.id, url)
        if config.discovery == "on":
            self._udp = discovery.listen(
                self._reactor,
                self.id,
                str(gate.address),
                self.port,
                config.discovery_port,
                admits=gate.admits_address,
                tls=config.tls is not None,
                mesh=mesh.beacon if mesh else None,
            )
        if mesh:
            udp_port = self._udp.getHost().port if self._udp else config.discovery_port
            await mesh.open(gate.address, self.port, udp_port)
        await introduced

    async def stop(self) -> None:
        self._polls.stop()
        await self._sweeper.cancel()
        udp, self._udp = self._udp, None
        if udp:
            await udp.stopListening()
        if self._mesh:
            await self._mesh.stop()

    def is_signed(self, method: bytes, target: bytes, headers: Headers) -> bool:
        """For the gate: whether another broker has signed the request, in place of the token."""
        return self._mesh is not None and self._mesh.is_signed(method, target, headers)

    def resource(self) -> Resource:
        return self.app.resource()

    @app.route("/", branch=True)
    async def _serve(self, request: Request) -> bytes | None:
        """The protocol routes by method first, and answers unknown paths in its own way."""
        if request.method == b"POST":
            return await self._post(request, request.path.decode(errors="replace")[1:])
        if (request.method, request.path) == (b"GET", b"/health"):
            peers = await self._store.read(roster.count_live)
            status = "degraded" if self._store.write_failure else "ok"
            health = {"status": status, "version": wire.VERSION, "id": self.id, "port": self.port}
            mesh = {"mesh": True} if self._mesh else {}
            return reply_json(request, {**health, "peers": peers, **mesh})
        banner = f"agent-messenger broker {wire.VERSION}\n".encode()
        request.setHeader(b"content-type", b"text/plain")
        request.setHeader(b"content-length", b"%d" % len(banner))
        return banner

    async def _post(self, request: Request, name: str) -> bytes | None:
        if route := ROUTES.get(name):
            return reply_json(request, await self._run(route, read_json(request, route.body)))
        if name == "mesh/sync" and self._mesh:
            return await self._mesh.serve(request)
        if name != "poll-messages":
            raise Missing("not found")
        peer_id = read_json(request, wire.AsPeer).id
        await self._polls.answer(peer_id, partial(self._write_mail, request, peer_id))
        return None

    async def _run(self, route: Route, body: object) -> object:
        try:
            return await (self._store.read if route.reads else self._store.write)(route.rule, body)
        except Refusal as refusal:
            if isinstance(refusal, StoreUnavailable) or not route.says_ok:
                raise
            reply = {"ok": False, "error": str(refusal), "reason": refusal.reason}
            if isinstance(refusal, definitions.ProtocolRefusal):
                reply |= {"code": refusal.code, **refusal.details}
            return reply

    async def _write_mail(
        self, request: Request, peer_id: str, batch: list[letters.Numbered]
    ) -> None:
        body = reply_json(request, wire.messages(peer_id, batch))
        await write_and_flush(request, body, self._clock)
