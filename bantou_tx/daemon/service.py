"""Builds the daemon from its parts, and starts and stops them in order."""

from collections.abc import Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, Protocol

from msgspec import structs
from twisted.application.service import Service
from twisted.internet.defer import Deferred, DeferredLock, DeferredSemaphore
from twisted.internet.threads import deferToThread
from twisted.logger import Logger

from bantou_tx import times
from bantou_tx.agents import directory, team
from bantou_tx.agents.guards import budgets
from bantou_tx.agents.host import Host
from bantou_tx.agents.role import Role
from bantou_tx.agents.team_agent import TeamAgent
from bantou_tx.agents.turn import process_records, recovery
from bantou_tx.agents.turn.pool import Pool
from bantou_tx.agents.turn.services import Services
from bantou_tx.agents.turn.supervisor import Supervisor
from bantou_tx.agents.views import log_lines
from bantou_tx.agents.views.live import Live
from bantou_tx.board import wanman
from bantou_tx.brain.mirror import Mirror
from bantou_tx.caps import wire
from bantou_tx.caps.orphans import OrphanSweep
from bantou_tx.caps.reports import Reports
from bantou_tx.caps.server import ServerPeer
from bantou_tx.caps.site import Site
from bantou_tx.concurrency.background import Background
from bantou_tx.config.load import Loaded
from bantou_tx.config.schema import Config
from bantou_tx.config.secrets import child_environment
from bantou_tx.daemon.ports import Ports
from bantou_tx.fleet.host import FleetHost
from bantou_tx.fleet.opening import open_shared
from bantou_tx.landing.service import Landing
from bantou_tx.messenger.broker import Broker
from bantou_tx.notifications.notifier import Notifier
from bantou_tx.operations.core import Core
from bantou_tx.runtimes.logins import Logins
from bantou_tx.runtimes.processes import Finding
from bantou_tx.runtimes.registry import Runtimes
from bantou_tx.store import Store, Transaction, facts
from bantou_tx.text.logs import say
from bantou_tx.times import Clock
from bantou_tx.triggers.cron import Cron
from bantou_tx.triggers.hooks import Webhooks
from bantou_tx.upkeep.disk_watch import DiskWatch
from bantou_tx.upkeep.indexing import Indexing
from bantou_tx.upkeep.metrics import MetricsEndpoint
from bantou_tx.upkeep.retention import Retention
from bantou_tx.web.access import agent_credential
from bantou_tx.workspace import lock, tokens
from bantou_tx.workspace.agent_directories import AgentDirectories
from bantou_tx.workspace.git import Git
from bantou_tx.workspace.layout import Layout

RELOADED = (
    "agents",
    "goal",
    "goal_language",
    "budget",
    "approvals",
    "hooks",
    "notify",
    "retention",
    "brain",
)

log = Logger()


class Part(Protocol):
    async def start(self) -> None: ...
    async def stop(self) -> None: ...


class Daemon(Service):
    """Leaves signals, logging and the exit code to whoever runs it."""

    def __init__(
        self, reactor: Any, loaded: Loaded, environ: Mapping[str, str], clock: Clock | None = None
    ) -> None:
        self.urls: dict[str, str] = {}
        self.started: Deferred[None] = Deferred()
        """Fires once `startService` has brought it up, or fails with the StartupError."""
        self._reactor, self._clock = reactor, clock or reactor
        self._loaded = loaded
        self._environ = environ
        self._layout = Layout(loaded.config)
        self._parts = AsyncExitStack()
        self._changing = DeferredLock()

    def startService(self) -> None:
        self.running = True
        Deferred.fromCoroutine(self.start()).chainDeferred(self.started)

    def stopService(self) -> Deferred[None]:
        self.running = False
        return Deferred.fromCoroutine(self.stop())

    async def start(self) -> None:
        """`stop` undoes these steps in reverse, and so does a failure on the way."""
        async with self._changing, AsyncExitStack() as self._parts:
            say("daemon.starting")
            for warning in self._loaded.warnings:
                log.warn("{warning}", warning=warning)
            self._open_workspace()
            self._build()
            await self._join_fleet()
            # Recovery already raises alerts.
            await self._start_parts(self._notifier, self.core.mirror)
            findings = await self._end_orphans()
            await self._apply_config()
            await self._start_parts(self.landing)
            served = await self._prepare_doors()
            await self._store.write(recovery.reopen, self._role_of, findings)
            doors = Ports(self.core, self._site, self._loaded, self._token, self.urls, self._parts)
            await doors.open(*served)
            await self._set_to_work()
            say("daemon.ready")
            self._parts = self._parts.pop_all()

    async def stop(self) -> None:
        async with self._changing:
            await self._parts.aclose()

    async def reload(self, loaded: Loaded) -> None:
        """Running turns end as they began. The next ones follow the new definitions."""
        async with self._changing:
            old, new = self.core.config, loaded.config
            config = structs.replace(old, **{key: getattr(new, key) for key in RELOADED})
            self.core.config = self._services.config = config
            self.core.quarters.set_environment(child_environment(config, self._environ))
            await self.core.store.write(_configure, config, self.core.host)
            await self._supervisor.wake_all()
            for warning in loaded.warnings:
                log.warn("{warning}", warning=warning)
            later = "" if config == new else "; its other changes need a restart"
            log.info("reloaded the config's {keys}{later}", keys=", ".join(RELOADED), later=later)

    def _open_workspace(self) -> None:
        layout = self._layout
        layout.create()
        self._parts.callback(lock.hold(layout).release)
        self._token = tokens.load_or_create(layout.token)
        if self._loaded.config.store:
            self._store = open_shared(self._reactor, self._clock, self._loaded.config, layout)
        else:
            self._store = Store(layout.store, self._reactor, self._clock)
        self._parts.push_async_callback(self._store.close)

    def _build(self) -> None:
        reactor, clock, store, layout = self._reactor, self._clock, self._store, self._layout
        config = self._loaded.config
        env = child_environment(config, self._environ)
        runtimes = Runtimes(reactor, clock)
        self._parts.push_async_callback(runtimes.close)
        logins = Logins(reactor, clock, config.session, env | config.session.env)
        self._parts.push_async_callback(logins.close)
        live = Live(clock)
        store.watch(live.follow)
        store.watch(log_lines.follow, *log_lines.KINDS, own=True)
        quarters = AgentDirectories(reactor, clock, config, layout, env)
        self.core = Core(
            reactor, clock, config, layout, store, live, quarters, logins, self._role_of
        )
        pool = Pool(clock, store, runtimes, config.session.warm)
        slots = DeferredSemaphore(config.session.max_concurrent)
        self._services = Services(clock, config, store, pool, live, slots, Background())
        git = Git(reactor, clock, env)
        self._site = Site(reactor, config, layout, env, git, times.now(clock))
        self._server = ServerPeer(self._services, self._site)
        self._reports = Reports(store, self._site)
        self._supervisor = Supervisor(self._services, self._role_of)
        self._notifier = Notifier(self.core)
        self.landing = Landing(self.core, self._environ)
        self.core.mirror = Mirror(self.core)

    async def _join_fleet(self) -> None:
        services = self._services
        if services.config.store:
            parts = (services, self._supervisor, self._layout, self._site.env, self._role_of)
            self.core.host = services.host = FleetHost(self._reactor, *parts, self.urls)
            await self._start_parts(services.host)

    async def _start_parts(self, *parts: Part) -> None:
        for part in parts:
            await part.start()
            self._parts.push_async_callback(part.stop)

    def _role_of(self, address: str) -> Role:
        if address.startswith(directory.CAP_PREFIX):
            return self._server.cap(wire.cap_id(address))
        return TeamAgent(self._services, self._layout, self.core.quarters, self._agent_url, address)

    def _agent_url(self, name: str) -> str:
        return f"{self.urls['rpc']}/as/{agent_credential(self._token, name)}"

    async def _end_orphans(self) -> dict[str, Finding]:
        store = self._store
        orphans = await store.read(process_records.remembered)
        findings = await deferToThread(recovery.end_orphans, orphans)
        sweep = await deferToThread(OrphanSweep, self._layout, findings)
        await store.write(sweep.record, self._server.cap)
        say("orphans.swept", **sweep.counts)
        return findings

    async def _apply_config(self) -> None:
        store = self._store
        await store.write(_configure, self.core.config, self.core.host)
        await store.write(facts.put, "run", f"run-{times.now(self._clock):x}")
        await wanman.import_once(store, self._reactor, Path(self.core.config.db_path))

    async def _prepare_doors(self) -> tuple[Broker, Reports, Webhooks, MetricsEndpoint]:
        core = self.core
        broker = Broker(core.reactor, core.store, core.clock, core.config.broker, core.layout.root)
        await self._start_parts(broker)
        await self._server.register()
        hooks, metrics = Webhooks(core), MetricsEndpoint(core)
        await self._start_parts(hooks, metrics)
        return broker, self._reports, hooks, metrics

    async def _set_to_work(self) -> None:
        parts = self._parts
        self._reports.is_open = True
        parts.push_async_callback(self._supervisor.stop)
        parts.push_async_callback(self._server.stop)
        parts.callback(setattr, self._reports, "is_open", False)
        self._server.open(self.urls["broker"])
        await self._supervisor.start()
        core = self.core
        disk_watch = DiskWatch(core, self._notifier.alert)
        await self._start_parts(Cron(core), Retention(core), disk_watch, Indexing(core))
        budget = budgets.describe(await self._store.read(budgets.in_force))
        log.info("budget: {budget}", budget=budget)


def _configure(tx: Transaction, config: Config, host: Host) -> None:
    host.offer(tx, config)
    team.configure(tx, host.team(tx, config))
    budgets.configure(tx, config.budget)
    tx.record("config.loaded")
