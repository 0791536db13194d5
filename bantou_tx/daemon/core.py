"""Makes the parts, each with what it needs. No part is given this."""

from functools import partial
from pathlib import Path
from typing import Any

from bantou_tx.agents import directory
from bantou_tx.agents.host import Host
from bantou_tx.agents.role import Role, owner
from bantou_tx.agents.team_agent import TeamAgent
from bantou_tx.agents.turn.supervisor import Supervisor
from bantou_tx.agents.views import log_lines
from bantou_tx.agents.views.live import Live
from bantou_tx.brain.mirror import Mirror
from bantou_tx.caps import wire
from bantou_tx.caps.cap import Caps
from bantou_tx.caps.reports import Reports
from bantou_tx.caps.server import ServerPeer
from bantou_tx.caps.worker_budget import WorkerBudget
from bantou_tx.config.live import LiveConfig
from bantou_tx.daemon.catalog import OPERATIONS
from bantou_tx.fleet.host import FleetHost
from bantou_tx.forge.service import ForgeWork
from bantou_tx.git.repository import Repository
from bantou_tx.landing.conditions import ask_when
from bantou_tx.landing.service import Landing
from bantou_tx.messenger.broker import Broker
from bantou_tx.notifications.notifier import Notifier
from bantou_tx.operations.dispatch import Dispatcher
from bantou_tx.operations.reloading import Reloader
from bantou_tx.processes.runner import Runner
from bantou_tx.runtimes.logins import Logins
from bantou_tx.runtimes.registry import BorrowedLogins
from bantou_tx.store import Store
from bantou_tx.times import Clock
from bantou_tx.triggers.jobs import Jobs
from bantou_tx.web.access import agent_credential
from bantou_tx.work.base import Base
from bantou_tx.work.workplaces import Workplaces
from bantou_tx.workspace.agent_directories import AgentDirectories
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.worktrees import open_worktrees


class Core:
    """The parts of one running daemon, for `Daemon` and its host program."""

    def __init__(
        self,
        reactor: Any,
        clock: Clock,
        config: LiveConfig,
        store: Store,
        token: str,
        urls: dict[str, str],
        reloader: Reloader,
    ) -> None:
        """`urls` is filled in as the ports open."""
        self.reactor, self.clock, self.config, self.store = reactor, clock, config, store
        self.token, self.urls = token, urls
        self.layout = layout = Layout(config.current)
        self.live = live = Live(clock)
        store.watch(live.follow)
        store.watch(log_lines.follow, *log_lines.KINDS, own=True)
        self.runner = runner = Runner(reactor, clock, owner(layout.root, "(command)"), config.mask)
        self.git = git = Repository(runner, lambda: config.child_env, Path(config.current.git_root))
        is_alone = not config.current.store
        self.host = host = Host() if is_alone else FleetHost(config, store, live, layout, git, urls)
        self.workplaces = workplaces = open_workplaces(store, host, config, layout, git)
        self.provider = workplaces.worktrees.private.provider
        self.directories = AgentDirectories(config, layout, self.provider)
        self._borrowed = BorrowedLogins(runner)
        self.caps = Caps(config, layout, git, host)
        self.supervisor = Supervisor(runner, config, store, live, host, self.role_of)
        self.server_peer = ServerPeer(clock, store, self.caps)
        self.reports = Reports(store, layout, config.mask)
        self.worker_budget = WorkerBudget(clock, store, config, layout)
        self.broker = Broker(
            reactor, store, clock, config.current.broker, layout.root, config.environ
        )
        self.notifier = Notifier(reactor, clock, store, config, host, live)
        self.mirror = Mirror(reactor, clock, store, config)
        self.landing = Landing(store, host, config, layout, workplaces, git)
        self.forge = ForgeWork(reactor, store, host, config, workplaces, git)
        when = partial(ask_when, self.landing.checker, workplaces.base, layout)
        self.jobs = Jobs(clock, store, config, host, when)
        parts = (
            reloader,
            self.supervisor,
            self.jobs,
            config,
            layout,
            live,
            git,
            workplaces,
            workplaces.base,
            self.caps,
            self.mirror,
            self.forge,
        )
        self.dispatcher = Dispatcher(
            OPERATIONS, store, host, Logins(runner, config), *parts, mask=config.mask
        )

    def role_of(self, address: str) -> Role:
        if address.startswith(directory.CAP_PREFIX):
            return self.caps.get(wire.cap_id(address))
        places = self.directories, self.workplaces, self._borrowed
        return TeamAgent(self.store, self.config, self.layout, *places, self._url, address)

    def _url(self, agent: str) -> str:
        return f"{self.urls['rpc']}/as/{agent_credential(self.token, agent)}"


def open_workplaces(
    store: Store, host: Host, config: LiveConfig, layout: Layout, users_git: Repository
) -> Workplaces:
    worktrees = open_worktrees(config, layout, users_git)
    base = Base(store, host, config, worktrees.daemons_git, users_git)
    return Workplaces(store, host, config, layout, base, worktrees)
