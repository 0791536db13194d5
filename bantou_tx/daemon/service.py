"""Starts and stops the daemon's parts in order."""

import hashlib
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, Protocol

from msgspec import json
from twisted.application.service import Service
from twisted.internet.defer import Deferred, DeferredLock
from twisted.internet.threads import deferToThread
from twisted.logger import Logger

from bantou_tx import times
from bantou_tx.agents import team
from bantou_tx.agents.guards import alerts, budgets, holds, troubles
from bantou_tx.agents.host import Host
from bantou_tx.agents.turn import process_records, recovery
from bantou_tx.board import jobs, wanman
from bantou_tx.caps import worker_hooks
from bantou_tx.caps.orphans import OrphanSweep
from bantou_tx.concurrency.background import Background
from bantou_tx.concurrency.clocks import WallClock
from bantou_tx.config.live import LiveConfig, differing, needing_restart
from bantou_tx.config.load import Loaded
from bantou_tx.config.schema import Config
from bantou_tx.daemon import displaced_logins
from bantou_tx.daemon.core import Core
from bantou_tx.daemon.ports import Ports
from bantou_tx.errors import Refusal, StartupError
from bantou_tx.fleet.host import FleetHost
from bantou_tx.fleet.opening import open_store
from bantou_tx.git import version
from bantou_tx.notifications.answers import Answers
from bantou_tx.operations.reloading import Reloaded, Reloader
from bantou_tx.processes.families import Finding, end_marked
from bantou_tx.store import Transaction, facts
from bantou_tx.text.logs import say
from bantou_tx.times import Clock
from bantou_tx.triggers.cron import Cron
from bantou_tx.triggers.hooks import Webhooks
from bantou_tx.upkeep.budget_alerts import BudgetAlerts
from bantou_tx.upkeep.disk_watch import DiskWatch
from bantou_tx.upkeep.indexing import Indexing
from bantou_tx.upkeep.leftovers import CliDatabases, Leftovers
from bantou_tx.upkeep.metrics import MetricsEndpoint
from bantou_tx.upkeep.retention import Retention
from bantou_tx.work.job_branches import JobBranches
from bantou_tx.work.reminders import Reminders
from bantou_tx.work.spares import Spares
from bantou_tx.workspace import lock, reconnecting, store_marker, tokens
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.problems import NotPrepared
from bantou_tx.workspace.project_links import ProjectLinks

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
        self.lost: Deferred[str] = Deferred()
        """Fires with the reason if its store or lock is removed. It can then only be stopped."""
        self._reactor, self._clock = reactor, clock or WallClock(reactor)
        self._loaded = loaded
        self._environ = environ
        self._parts = AsyncExitStack()
        self._changing = DeferredLock()
        self.reloader = Reloader()

    def startService(self) -> None:
        self.running = True
        Deferred.fromCoroutine(self.start()).chainDeferred(self.started)

    def stopService(self) -> Deferred[None]:
        self.running = False
        return Deferred.fromCoroutine(self.stop())

    async def start(self, before_work: Callable[[], Awaitable[None]] | None = None) -> None:
        """`stop` undoes these steps in reverse, and so does a failure on the way.

        `before_work` is called once all is up, and before any turn starts.
        """
        async with self._changing, AsyncExitStack() as self._parts:
            say("daemon.starting")
            _warn(self._loaded.warnings)
            core = self.core = self._open_workspace()
            self._parts.push_async_callback(core.runner.close)
            if core.config.current.git_root:
                await version.require_for_worktrees(core.git)
            if isinstance(core.host, FleetHost):
                await core.host.join(core.supervisor, core.workplaces)
                self._parts.push_async_callback(core.host.leave)
            # Recovery already raises alerts.
            await self._start_parts(core.notifier, core.mirror)
            self._follow_the_clock()
            await self._look_for_a_sandbox()
            findings = await self._end_orphans()
            links = await self._join_project()
            await self._apply_config()
            await self._start_parts(core.landing, core.broker)
            await core.server_peer.register()
            served = (core.clock, core.store, core.config)
            hooks, metrics = Webhooks(*served), MetricsEndpoint(*served)
            await self._start_parts(hooks, metrics)
            await core.store.write(recovery.reopen, core.role_of, findings)
            await Ports(core, self._loaded, self._parts).open(hooks, metrics)
            if before_work:
                await before_work()
            if links:
                await deferToThread(links.refresh)
            await self._set_to_work()
            say("daemon.ready")
            self._parts = self._parts.pop_all()

    async def stop(self) -> None:
        async with self._changing:
            await self._parts.aclose()

    async def reload(self, loaded: Loaded) -> Reloaded:
        """Running turns end as they began. The next ones follow the new definitions."""
        async with self._changing:
            core, before = self.core, self.core.config.current
            core.config.reload(loaded.config)
            now = core.config.current
            core.provider.wall.forget_reports()
            try:
                await core.store.write(_configure, now, core.host)
            except Refusal:
                # The store still has the old team, budget and jobs.
                core.config.reload(before)
                raise
            await displaced_logins.report(core.store, core.config)
            await core.supervisor.wake_all()
            warnings = [*loaded.warnings, *await self._sandbox_warnings()]
            done = Reloaded(differing(before, now), needing_restart(now, loaded.config), warnings)
            _log_reload(done)
            return done

    def _open_workspace(self) -> Core:
        config = LiveConfig(self._loaded.config, self._environ)
        layout = Layout(config.current)
        layout.create()
        self._parts.enter_context(lock.hold(layout))
        token = tokens.load_or_create(layout.token)
        store = open_store(self._reactor, self._clock, config.current, layout)
        self._parts.push_async_callback(store.close)
        if store.is_a_file:
            store_marker.place(layout)
        store.held_files.add(layout.lock)
        store.lost.addCallback(self._report_loss)
        return Core(self._reactor, self._clock, config, store, token, self.urls, self.reloader)

    async def _join_project(self) -> ProjectLinks | None:
        """For a workspace that was chosen for a project, and lies outside it."""
        core, project = self.core, self._loaded.project
        if project is None or core.layout.root.parent == project:
            return None
        links = ProjectLinks(project, core.layout)
        await deferToThread(links.claim)
        self._parts.push_async_callback(deferToThread, links.refresh)
        if core.config.current.git_root:
            await reconnecting.reconnect(core.git, core.layout)
        return links

    def _follow_the_clock(self) -> None:
        if isinstance(clock := self._clock, WallClock):
            writes, write = Background(), self.core.store.write
            self._parts.push_async_callback(writes.finished)
            self._parts.callback(setattr, clock, "on_set_back", clock.on_set_back)
            clock.on_set_back = lambda step: writes.run(write(holds.follow_clock_back, step))

    async def _look_for_a_sandbox(self) -> None:
        core, provider = self.core, self.core.provider
        provider.config_file = self._loaded.path
        reports = Background()
        self._parts.push_async_callback(reports.finished)
        provider.wall.on_report = lambda *what: reports.run(core.store.write(_alert_of_wall, *what))
        if "on" in provider.modes:
            try:
                await provider.confines("on")
            except NotPrepared as lack:
                raise StartupError(str(lack)) from None
        _warn(await self._sandbox_warnings())

    async def _sandbox_warnings(self) -> list[str]:
        config, provider = self.core.config.current, self.core.provider
        is_wanted = (config.agents or config.git_root) and provider.modes != {"off"}
        why = await provider.lack() if is_wanted else None
        return [f"agents and checks have no sandbox: {why}"] if why else []

    def _report_loss(self, why: str) -> None:
        log.error("{why}", why=why)
        if not self.lost.called:
            self.lost.callback(why)

    async def _start_parts(self, *parts: Part) -> None:
        for part in parts:
            await part.start()
            self._parts.push_async_callback(part.stop)

    async def _end_orphans(self) -> dict[str, Finding]:
        """The last daemon's watchdog has ended them, unless it was killed too."""
        core = self.core
        await deferToThread(end_marked, f"{core.runner.owner}/")
        orphans = await core.store.read(process_records.remembered)
        findings = await deferToThread(recovery.end_orphans, orphans)
        sweep = await deferToThread(OrphanSweep, core.layout, findings)
        await core.store.write(sweep.record, core.caps)
        say("orphans.swept", **sweep.counts)
        return findings

    async def _apply_config(self) -> None:
        store, config = self.core.store, self.core.config.current
        await store.write(_configure, config, self.core.host)
        await displaced_logins.report(store, self.core.config)
        await store.write(facts.put, "run", f"run-{times.now(self._clock):x}")
        await wanman.import_once(store, Path(config.db_path))

    async def _set_to_work(self) -> None:
        core, parts = self.core, self._parts
        clock, store, config = core.clock, core.store, core.config
        await deferToThread(worker_hooks.install, core.layout, self.urls["mcp"])
        await self._start_parts(core.worker_budget)
        await self._start_parts(
            CliDatabases(clock, store, config, core.layout, core.supervisor.pool)
        )
        core.reports.is_open = True
        if config.current.git_root:
            parts.push_async_callback(core.workplaces.worktrees.private.exchange_all)
        parts.push_async_callback(core.supervisor.stop)
        parts.push_async_callback(core.server_peer.stop)
        parts.callback(setattr, core.reports, "is_open", False)
        core.server_peer.open(self.urls["broker"])
        await core.supervisor.start()
        # Only a step shows whether a loop that kept breaking works now.
        for agent in await store.read(troubles.about, "agent_loop"):
            core.supervisor.wake(agent)
        await self._start_parts(JobBranches(clock, store, core.layout, core.workplaces), core.jobs)
        await self._start_parts(
            Cron(clock, store, config, core.host),
            Reminders(clock, store, config, core.host),
            core.forge,
            Answers(core.reactor, clock, store, config, core.host),
        )
        if config.current.git_root and core.host.is_alone and not config.current.headless:
            await self._start_parts(Spares(clock, store, config, core.workplaces, core.supervisor))
        await self._start_parts(
            Retention(clock, store, config, core.layout),
            Leftovers(clock, store, config, core.layout, core.directories.snapshots),
            DiskWatch(clock, store, config, core.notifier.alert),
            Indexing(clock, store),
            BudgetAlerts(clock, store),
        )
        log.info("budget: {budget}", budget=await store.read(budgets.describe_in_force))


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        log.warn("{warning}", warning=warning)


def _log_reload(done: Reloaded) -> None:
    _warn(done.warnings)
    text = ", ".join(done.changed) or "nothing new is in force"
    if done.need_restart:
        text += f"; these changes need a restart: {', '.join(done.need_restart)}"
    log.info("reloaded the config: {text}", text=text)


def _alert_of_wall(tx: Transaction, agent: str | None, text: str) -> None:
    text = f"{agent or 'A check'}: {text}"
    alerts.alert(tx, "sandbox", agent, text, once=text)


def _clear_alerts_of_wall(tx: Transaction, config: Config) -> None:
    """Other settings may allow what was refused. If they do not, it is reported again."""
    own = {agent.name: agent.sandbox for agent in config.agents}
    settings = json.encode((config.sandbox, own), order="deterministic")
    fact, digest = facts.here(tx, "sandbox.settings"), hashlib.sha256(settings).hexdigest()
    if (old := facts.get(tx, fact)) != digest:
        facts.put(tx, fact, digest)
        if old:
            alerts.clear(tx, "sandbox")
            alerts.rearm(tx, "sandbox")


def _configure(tx: Transaction, config: Config, host: Host) -> None:
    host.offer(tx, config)
    team.configure(tx, host.team(tx, config))
    jobs.configure(tx, config)
    budgets.configure(tx, config.budget)
    # It may have mended what they wait for.
    holds.cut_short(tx, "backoff")
    holds.cut_short(tx, "logged_out")
    _clear_alerts_of_wall(tx, config)
    if host.lands(tx):
        host.take_queue(tx, config)
    tx.record("config.loaded")
