"""A daemon as one host among several."""

import re
import secrets
import socket
from collections.abc import Callable, Sequence

from twisted.logger import Logger

from bantou_tx.agents import directory, subjects, turns
from bantou_tx.agents.directory import AgentRecord
from bantou_tx.agents.guards import holds
from bantou_tx.agents.guards.alarms import Alarm
from bantou_tx.agents.host import Host
from bantou_tx.agents.role import Role
from bantou_tx.agents.turn.supervisor import WAKES, Supervisor
from bantou_tx.agents.turns import Turn
from bantou_tx.agents.views.live import Live
from bantou_tx.board import queue
from bantou_tx.board.capsules import Capsule
from bantou_tx.concurrency.background import Background
from bantou_tx.config import schema
from bantou_tx.config.live import LiveConfig
from bantou_tx.errors import Conflict, Forbidden
from bantou_tx.fleet import membership, offers, placement, work_locations
from bantou_tx.fleet.landed import LandedCommits
from bantou_tx.fleet.lease import HostLease
from bantou_tx.fleet.membership import Introduction, Renewal
from bantou_tx.fleet.parcels import Parcels
from bantou_tx.fleet.work_transfer import WorkTransfer
from bantou_tx.git.repository import Repository
from bantou_tx.mail.mailbox import HUMAN
from bantou_tx.runtimes.launch import Launch
from bantou_tx.store import Change, Store, Transaction
from bantou_tx.work.workplaces import Workplaces
from bantou_tx.workspace.agent_directories import Announce
from bantou_tx.workspace.files import write_atomically
from bantou_tx.workspace.layout import Layout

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
    """Follows where each agent is placed, and holds this host's lease."""

    is_alone = False

    def __init__(
        self,
        config: LiveConfig,
        store: Store,
        live: Live,
        layout: Layout,
        git: Repository,
        urls: dict[str, str],
    ) -> None:
        """`urls` are the daemon's, which it fills in as it opens its ports."""
        self.name = name_of(config.current)
        self._config = config
        self._store = store
        self._live = live
        self._urls = urls
        self._layout = layout
        self._git = git.as_daemon()
        self._reactor = git.runner.reactor
        self._workspace = identity_of(layout)
        self._landed = LandedCommits(self._git, config.current, self._workspace)
        self._background = Background()
        self._alarm = Alarm(git.runner.clock, store, "placing the fleet's agents")
        self._watchers: list[Callable[[], object]] = []
        self._is_leader = False
        self._hosts: dict[str, str] = {}
        """By agent, for those that are known to have one."""
        self._misplaced: set[str] = set()

    async def join(self, supervisor: Supervisor, workplaces: Workplaces) -> None:
        """Call this before the supervisor starts, so that it is first to hear of a placement."""
        store, self._supervisor = self._store, supervisor
        parcels = Parcels(self._config, workplaces.worktrees, self._git, self._workspace)
        self._transfer = WorkTransfer(
            self._config, store, self._layout, workplaces, parcels, self._workspace
        )
        self._lease = HostLease(
            self._reactor, store, self._introduction, supervisor.halt, self._renewed
        )
        self._unwatch = [store.watch(self._follow), store.watch(self._follow_own, own=True)]
        # As a write, it takes its place in the order of the changes that follow.
        self._hosts = await store.write(placement.of_everyone)
        await self._lease.start()
        self._live.newly_attended = self._lease.routine.wake
        log.info("joined the fleet as {name}", name=self.name)

    async def leave(self) -> None:
        for unwatch in self._unwatch:
            unwatch()
        self._store.keeps_retrying = False
        await self._lease.stop()
        await self._background.finished()

    @property
    def may_run(self) -> bool:
        return self._lease.holds

    @property
    def leads(self) -> bool:
        return self._is_leader and self._lease.holds

    def watch(self, callback: Callable[[], object]) -> None:
        self._watchers.append(callback)

    def has(self, address: str) -> bool:
        return self._hosts.get(address) == self.name

    def require_own(self, tx: Transaction, agent: AgentRecord) -> None:
        if agent.host != self.name or holds.was_placed(tx, holds.of_host(self.name), "host_lost"):
            raise Forbidden(
                f"the fleet has taken {agent.address} from this host, so its turn here is over"
            )

    async def launch(self, role: Role, subject: str, announce: Announce) -> Launch | None:
        if not (self.may_run and self.has(role.address)):
            return None
        if role.address in self._misplaced:
            await self._store.write_with_retry(placement.let_go, role.address)
            return None
        if role.address.startswith(directory.CAP_PREFIX):
            return await role.launch(subject, announce)
        if subjects.is_review(subject):
            await announce("the commit to review is being fetched")
            await self._landed.fetch(subjects.commit_in(subject))
        return await self._transfer.launch(role, subject, announce)

    def checks_work_of(self, tx: Transaction, agent: str | None) -> bool:
        """A check runs where the work is, and otherwise where capsules land."""
        if agent and (host := directory.require(tx, agent).host):
            return host == self.name
        return self.lands(tx) if queue.policy(tx) else self.leads

    def is_chosen_from(self, tx: Transaction, hosts: Sequence[str]) -> bool:
        """Of those that are up, the one that lands has the newest code."""
        up, policy = set(hosts).intersection(membership.up(tx)), queue.policy(tx)
        return self.name == (policy.host if policy and policy.host in up else min(up, default=None))

    def is_in_transit(self, tx: Transaction, capsule: Capsule) -> bool:
        turn = turns.get(tx, directory.running_turn(tx, capsule.owner_agent))
        return bool(turn and self.elsewhere(turn) and turn.started_at <= capsule.updated_at)

    def pushed_commit(self, tx: Transaction, capsule: Capsule) -> str | None:
        for holder in filter(None, (capsule.task_id, capsule.owner_agent)):
            pushed = work_locations.pushed_from_elsewhere(tx, holder, self._workspace)
            if pushed and pushed.branch == capsule.branch:
                return pushed.head
        owner = directory.get(tx, capsule.owner_agent)
        if owner and self.elsewhere(owner):
            raise Conflict(
                f"Its commits are only on {owner.host}, and capsules land on {self.name}. They get"
                f" there if gitRemote works and your turn ends on {capsule.branch}. If it did,"
                f" tell {HUMAN}."
            )
        return None

    def work_elsewhere(self, tx: Transaction, holder: str) -> tuple[str, Sequence[str]] | None:
        pushed = work_locations.pushed_from_elsewhere(tx, holder, self._workspace)
        return (pushed.head, pushed.uncommitted) if pushed else None

    async def fetch_work(self, commit: str) -> None:
        await self._landed.fetch(commit)

    async def share_landed(self, tip: str, of: str = "") -> None:
        await self._landed.share(tip, of)

    async def keep_work(self, turn: Turn, used_tools: bool) -> None:
        await self._transfer.keep(turn, used_tools)

    def offer(self, tx: Transaction, config: schema.Config) -> None:
        offers.publish(tx, config)
        self._misplaced = set(offers.misplaced(tx))
        placement.clear_alerts(tx, self._misplaced)

    def team(self, tx: Transaction, config: schema.Config) -> Sequence[schema.AgentConfig]:
        return offers.team(tx)

    def is_attended_elsewhere(self, tx: Transaction, agent: str) -> bool:
        return membership.is_attended_elsewhere(tx, agent)

    def _introduction(self) -> Introduction:
        fleet, attended = self._config.current.fleet, self._live.attended()
        url = self._urls.get("rpc", "")
        return Introduction(self._workspace, fleet.lease_ms, fleet.labels, url, attended)

    def _renewed(self, renewal: Renewal, had_lapsed: bool) -> None:
        for name in renewal.overdue:
            self._write(placement.take_over, name, self._supervisor.role_of)
        if renewal.leads and (had_lapsed or not self._is_leader):
            self._write(lambda tx: tx.record("host.leads", None, host=self.name))
        self._is_leader = renewal.leads
        if had_lapsed:
            log.info("back in the fleet")
            self._write(placement.place_all)
            self._background.run(self._supervisor.wake_all())

    def _follow(self, changes: list[Change]) -> None:
        for change in changes:
            address, host = change.agent or "", change.detail.get("host", "")
            if change.kind in ("agent.placed", "agent.added", "agent.removed"):
                self._hosts[address] = host
                self._transfer.forget(address)
                self._supervisor.pool.evict(address)
                if change.kind == "agent.placed" and self.has(address):
                    self._supervisor.wake(address)
            elif change.kind == "host.lost" and host == self.name:
                self._lease.lapse()
            elif change.kind in ("host.lost", "host.leads"):
                self._background.run(self._inherit(host if change.kind == "host.lost" else None))

    async def _inherit(self, lost: str | None) -> None:
        def take_queue(tx: Transaction) -> None:
            if (policy := queue.policy(tx)) and policy.host == lost:
                self.take_queue(tx, self._config.current)

        if lost and self._config.current.git_remote:
            await self._store.write_with_retry(take_queue)
        for watcher in self._watchers:
            watcher()

    def _follow_own(self, changes: list[Change]) -> None:
        """If this daemon dies before it has placed an agent, whoever takes over from it does."""
        if any(change.kind == "config.loaded" for change in changes):
            self._write(placement.place_all)
        for address in {c.agent for c in changes if c.kind in WAKES and c.kind != "agent.added"}:
            if address and directory.could_be_agent(address) and not self._hosts.get(address):
                self._write(placement.place, address)

    def _write(self, rule: Callable[..., object], *args: object) -> None:
        self._background.run(self._alarm.watch(self._store.write_with_retry(rule, *args)))
