"""A daemon as one host among several."""

import re
import secrets
import socket
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from twisted.logger import Logger

from bantou_tx.agents import directory
from bantou_tx.agents.host import Host
from bantou_tx.agents.role import Role
from bantou_tx.agents.turn.services import Services
from bantou_tx.agents.turn.supervisor import WAKES, Supervisor
from bantou_tx.agents.turns import Turn
from bantou_tx.config import schema
from bantou_tx.errors import Refusal
from bantou_tx.fleet import hosts, offers, placement
from bantou_tx.fleet.hosts import Introduction, Renewal
from bantou_tx.fleet.landed import LandedCommits
from bantou_tx.fleet.lease import HostLease
from bantou_tx.fleet.parcels import Parcels
from bantou_tx.fleet.work_transfer import WorkTransfer
from bantou_tx.runtimes.contract import Launch
from bantou_tx.store import Change, Transaction
from bantou_tx.workspace.files import write_atomically
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.repository import Repository, own_git

log = Logger()


def name_of(config: schema.Config) -> str:
    return config.fleet.host or re.sub(r"[^\w.-]", "-", socket.gethostname())


def identity_of(layout: Layout) -> str:
    """Names and paths can be reused. This is made once, and goes when the files go."""
    path = layout.root / "host-id"
    if not path.exists():
        write_atomically(path, secrets.token_hex(8).encode())
    return path.read_text().strip()


class FleetHost(Host):
    def __init__(
        self,
        reactor: Any,
        services: Services,
        supervisor: Supervisor,
        layout: Layout,
        env: dict[str, str],
        role_of: Callable[[str], Role],
        urls: dict[str, str],
    ) -> None:
        """`urls` are the daemon's, which it fills in as it opens its doors."""
        self.name = name_of(services.config)
        self._services = services
        self._supervisor = supervisor
        self._role_of = role_of
        self._urls = urls
        self._workspace = identity_of(layout)
        parcels = Parcels(reactor, services.config, layout, env, self._workspace)
        self._transfer = WorkTransfer(services, parcels, self._workspace)
        root = Repository(own_git(reactor, reactor, env), Path(services.config.git_root))
        self._exchange = LandedCommits(root, services.config)
        self._lease = HostLease(
            reactor, services.store, self._introduction, supervisor.halt, self._renewed
        )
        self._is_leader = False
        self._hosts: dict[str, str] = {}
        """By agent, for those that are known to have one."""
        self._misplaced: set[str] = set()

    async def start(self) -> None:
        """Call this before the supervisor starts, so that it is first to hear of a placement."""
        store = self._services.store
        self._unwatch = [store.watch(self._follow), store.watch(self._follow_own, own=True)]
        # As a write, it takes its place in the order of the changes that follow.
        self._hosts = await store.write(placement.of_everyone)
        await self._lease.start()
        self._services.live.newly_attended = self._lease.routine.wake
        log.info("joined the fleet as {name}", name=self.name)

    async def stop(self) -> None:
        for unwatch in self._unwatch:
            unwatch()
        await self._lease.stop()

    @property
    def may_run(self) -> bool:
        return self._lease.holds

    @property
    def leads(self) -> bool:
        return self._is_leader and self._lease.holds

    def has(self, address: str) -> bool:
        return self._hosts.get(address) == self.name

    async def launch(self, role: Role) -> Launch | None:
        if not (self.may_run and self.has(role.address)):
            return None
        if role.address in self._misplaced:
            await self._services.insist(placement.let_go, role.address)
            return None
        if role.address.startswith(directory.CAP_PREFIX):
            return await role.launch()
        if self._exchange.is_behind:
            try:
                await self._exchange.fetch()
            except Refusal as refusal:
                log.warn("cannot fetch the other hosts' work: {why}", why=refusal)
        return await self._transfer.launch(role)

    async def fetch_work(self) -> None:
        await self._exchange.fetch()

    async def share_landed(self, tip: str) -> None:
        await self._exchange.share(tip)

    async def keep_work(self, turn: Turn, used_tools: bool) -> None:
        await self._transfer.keep(turn.agent, turn.id, used_tools)

    def offer(self, tx: Transaction, config: schema.Config) -> None:
        offers.publish(tx, config)
        self._misplaced = set(offers.misplaced(tx))

    def team(self, tx: Transaction, config: schema.Config) -> Sequence[schema.AgentConfig]:
        return offers.team(tx)

    def is_attended_elsewhere(self, tx: Transaction, agent: str) -> bool:
        return hosts.is_attended_elsewhere(tx, agent)

    def _introduction(self) -> Introduction:
        fleet, attended = self._services.config.fleet, self._services.live.attended()
        url = self._urls.get("rpc", "")
        return Introduction(self._workspace, fleet.lease_ms, fleet.labels, url, attended)

    def _renewed(self, renewal: Renewal, had_lapsed: bool) -> None:
        for name in renewal.overdue:
            self._write(placement.take_over, name, self._role_of)
        if renewal.leads and (had_lapsed or not self._is_leader):
            self._write(lambda tx: tx.record("host.leads", None, host=self.name))
        self._is_leader = renewal.leads
        if had_lapsed:
            log.info("back in the fleet")
            self._write(placement.place_all)
            self._services.background.run(self._supervisor.wake_all())

    def _follow(self, changes: list[Change]) -> None:
        for change in changes:
            address, host = change.agent or "", change.detail.get("host", "")
            if change.kind in ("agent.placed", "agent.added", "agent.removed"):
                self._hosts[address] = host
                self._transfer.forget(address)
                self._services.pool.evict(address)
            elif change.kind.startswith("capsule."):
                self._exchange.is_behind = True
            elif change.kind == "host.lost" and host == self.name:
                self._lease.lapse()

    def _follow_own(self, changes: list[Change]) -> None:
        """If this daemon dies before it has placed an agent, whoever takes over from it does."""
        if any(change.kind == "config.loaded" for change in changes):
            self._write(placement.place_all)
        for address in {c.agent for c in changes if c.kind in WAKES and c.kind != "agent.added"}:
            if address and directory.could_be_agent(address) and not self._hosts.get(address):
                self._write(placement.place, address)

    def _write(self, rule: Callable[..., object], *args: object) -> None:
        self._services.background.run(self._services.insist(rule, *args))
