"""The three ports: what each serves, who gets in, and the record of where they are."""

import os
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any

from msgspec import json
from twisted.logger import Logger, LogLevel

from bantou_tx import __version__
from bantou_tx.api import routes
from bantou_tx.api.websocket import route as websocket
from bantou_tx.api.websocket.feeds import Feeds
from bantou_tx.caps.reports import Reports
from bantou_tx.config.load import Loaded
from bantou_tx.config.schema import BROKER_PORT
from bantou_tx.daemon.core import Core
from bantou_tx.dashboard.routes import OPEN_ROUTES, Dashboard
from bantou_tx.messenger.broker import Broker
from bantou_tx.sandbox.network import Target
from bantou_tx.sandbox.wall import Door
from bantou_tx.text import phrases
from bantou_tx.text.logs import say
from bantou_tx.triggers.hooks import OPEN_ROUTE, Webhooks
from bantou_tx.upkeep.metrics import MetricsEndpoint
from bantou_tx.web.access import Gate
from bantou_tx.web.errors import new_app
from bantou_tx.web.listener import Listening, listen
from bantou_tx.workspace.files import write_atomically

PORTS = {"broker": BROKER_PORT, "mcp": 7902, "rpc": 3120}

log = Logger()


class Ports:
    """Binds the broker's, the MCP and the RPC port."""

    def __init__(self, core: Core, loaded: Loaded, parts: AsyncExitStack) -> None:
        """Each port that opens is entered in `core.urls`, and closes with `parts`."""
        self._core = core
        self._loaded = loaded
        self._parts = parts

    async def open(self, hooks: Webhooks, metrics: MetricsEndpoint) -> None:
        dashboard = Dashboard(self._core.clock, self._core.store, self._core.token)
        self._parts.callback(await dashboard.sessions.follow())
        # Nothing is awaited between the ports, so whoever finds one open finds the daemon whole.
        gate = self._open_broker(self._core.broker)
        self._open_mcp(self._core.reports)
        self._open_rpc(dashboard, hooks, metrics)
        self._record_addresses()
        await self._core.broker.open(gate, self._core.urls["broker"])

    def _open_broker(self, broker: Broker) -> Gate:
        section = self._loaded.config.broker
        gate = Gate(
            "broker",
            section,
            section.token or self._core.token,
            token_required=bool(section.token),
            is_signed=broker.is_signed,
        )
        broker.port = self._listen(gate, broker.resource(), relied_on=not self._loaded.is_team).port
        # Its held polls must end before the port waits for its connections.
        self._parts.push_async_callback(broker.stop)
        say(
            "broker.started",
            port=broker.port,
            bind=section.bind,
            discovery=section.discovery,
            token=phrases.PRESENCE[bool(section.token)],
            id=broker.id,
        )
        if gate.warning:
            warning = phrases.open_bind(gate.bind, gate.advice)
            say("listener.unguarded", LogLevel.warn, warning=warning)
        return gate

    def _open_mcp(self, reports: Reports) -> None:
        gate = Gate("mcp", self._loaded.config.mcp, self._core.token)
        app = new_app()
        for part in (reports, self._core.worker_budget):
            part.add_routes(app)
        listening = self._listen(gate, app.resource(), relied_on=not self._loaded.is_team)
        self._core.caps.mcp_url = f"{listening.url}/mcp"
        say("mcp.started", url=self._core.caps.mcp_url, bind=gate.bind)

    def _open_rpc(self, dashboard: Dashboard, hooks: Webhooks, metrics: MetricsEndpoint) -> None:
        core = self._core
        app = routes.resource(core.dispatcher)
        feeds = Feeds(core.reactor, core.store, core.live, core.host)
        websocket.add_route(app, core.clock, core.dispatcher, feeds, dashboard.sessions.lifeline)
        for part in (dashboard, hooks, metrics):
            part.add_routes(app)
        gate = Gate(
            "rpc",
            self._loaded.config.rpc,
            self._core.token,
            open_routes=[OPEN_ROUTE, *OPEN_ROUTES],
            agent_paths=True,
            has_cookie=dashboard.sessions.admit,
        )
        listening = self._listen(gate, app.resource(), relied_on=self._loaded.is_team)
        url = listening.url
        core.provider.wall.door = Door(Target.of(url), listening.serve_sandbox)
        log.info("rpc started: url={url} bind={bind}", url=url, bind=gate.bind)
        log.info("dashboard: {url}/", url=url)

    def _listen(self, gate: Gate, resource: Any, relied_on: bool) -> Listening:
        reactor = self._core.reactor
        named = getattr(self._loaded.config, gate.name).port
        port = PORTS[gate.name] if named is None else named
        must = relied_on or named is not None
        listening = listen(reactor, reactor, gate, resource, port, must=must)
        self._core.urls[gate.name] = listening.url
        self._core.provider.wall.daemon_ports.add(listening.port)
        if f"{gate.name}.stopped" in phrases.LINES:
            self._parts.callback(say, f"{gate.name}.stopped")
        self._parts.push_async_callback(listening.stop)
        return listening

    def _record_addresses(self) -> None:
        path, config = self._core.layout.addresses, self._loaded.path and str(self._loaded.path)
        addresses = {
            "pid": os.getpid(),
            "version": __version__,
            "config": config,
            **self._core.urls,
        }
        recorded = json.encode(addresses)
        write_atomically(path, recorded)
        self._parts.callback(_withdraw, path, recorded)


def _withdraw(path: Path, recorded: bytes) -> None:
    """If the workspace was removed and made again, the file is another daemon's."""
    with suppress(FileNotFoundError):
        if path.read_bytes() == recorded:
            path.unlink()
