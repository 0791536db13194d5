"""Wakes, interrupts and stops agents as the journal tells it to."""

from collections.abc import Callable, Mapping
from functools import partial

from twisted.internet.defer import DeferredSemaphore

from bantou_tx import times
from bantou_tx.agents import directory, sessions
from bantou_tx.agents.host import Host
from bantou_tx.agents.outcomes import StopReason
from bantou_tx.agents.role import Role
from bantou_tx.agents.turn import recovery
from bantou_tx.agents.turn.agent_loop import AgentLoop
from bantou_tx.agents.turn.attachment import Attachment
from bantou_tx.agents.turn.pool import Pool
from bantou_tx.agents.turn.services import Services
from bantou_tx.agents.views.live import Live
from bantou_tx.board.tasks import ACTIVE
from bantou_tx.concurrency import timers
from bantou_tx.config.live import LiveConfig
from bantou_tx.errors import Conflict, Missing, StoreUnavailable
from bantou_tx.mail import mailbox
from bantou_tx.processes.runner import Runner
from bantou_tx.runtimes.registry import Runtimes
from bantou_tx.store import Change, Store, Transaction
from bantou_tx.times import Timer

WAKES = {"message.posted", "message.waiting", "agent.added", "agent.woken"}


class Supervisor:
    """Keeps one loop per agent, and the pool and slots that they share."""

    def __init__(
        self,
        runner: Runner,
        config: LiveConfig,
        store: Store,
        live: Live,
        host: Host,
        role_of: Callable[[str], Role],
    ) -> None:
        self.role_of = role_of
        self._runner = runner
        self.pool = Pool(runner.clock, store, Runtimes(runner), config)
        slots = DeferredSemaphore(config.current.session.max_concurrent)
        self._services = Services(
            runner.clock, config, store, live, host, self.pool, slots, runner.running_time
        )
        self._agents: dict[str, AgentLoop] = {}
        self._running: dict[int, AgentLoop] = {}
        self._pulse: Timer | None = None
        self._is_started = False
        self._unwatch: Callable[[], None] = lambda: None

    async def start(self) -> None:
        self._unwatch = self._services.store.watch(self._follow)
        self._is_started = True
        await self.wake_all()

    async def wake_all(self) -> None:
        for address in await self._services.store.read(self._worth_waking):
            self.wake(address)

    def wake(self, address: str) -> None:
        if self._is_started:
            self._agent(address).wake()

    def attach(self, address: str, subject: str, env: Mapping[str, str]) -> Attachment:
        """It begins once the agent's turn has ended."""
        agent = self._agent(address)
        if agent.is_attached:
            raise Conflict(f"{address} is at another terminal: `bantou stop {address}` ends that")
        if self._services.is_stopping or not self._is_started:
            raise StoreUnavailable("the daemon is starting or stopping")
        stir = partial(self._services.live.stir, address)
        attachment = Attachment(self._runner, subject, env, stir)
        agent.attach(attachment)
        return attachment

    def attachment(self, address: str, id: str) -> Attachment:
        found = self._agents[address].attachment if address in self._agents else None
        if found is None or found.id != id:
            raise Missing("that terminal has been closed")
        return found

    async def stop(self) -> None:
        """Cuts the running turns off, to be continued by the next daemon."""
        services = self._services
        services.is_stopping, services.store.keeps_retrying = True, False
        await self.halt("shutdown")
        for agent in list(self._agents.values()):
            await agent.stop()
        await services.background.finished()
        self._unwatch()
        timers.cancel(self._pulse)

    async def halt(self, reason: StopReason = "disconnected") -> None:
        """Ends every turn and every process."""
        for agent in list(self._agents.values()):
            agent.shut_down(reason)
        await self.pool.close()

    def _worth_waking(self, tx: Transaction) -> list[str]:
        """Those with work, and then as many others as can have a process started ahead."""
        everyone = [entry for entry in directory.everyone(tx) if directory.is_here(tx, entry)]
        busy = [
            e.address for e in everyone if e.lifecycle == "24/7" or mailbox.depth(tx, e.address)
        ]
        config = self._services.config.current
        ahead = [e.address for e in everyone if e.lifecycle == "on-demand"]
        # Otherwise their first turns would wait for their worktrees.
        ahead += (e.address for e in everyone if config.git_root and e.template)
        return list(dict.fromkeys(busy + list(dict.fromkeys(ahead))[: config.session.warm.max]))

    def _agent(self, address: str) -> AgentLoop:
        if address not in self._agents:
            self._agents[address] = AgentLoop(self._services, self.role_of(address))
        return self._agents[address]

    def _follow(self, changes: list[Change]) -> None:
        has = self._services.host.has
        for address in dict.fromkeys(c.agent for c in changes if c.kind in WAKES):
            if address and directory.could_be_agent(address) and has(address):
                self._agent(address).mail_came()
        for change in changes:
            if change.kind in WAKES:
                continue
            address = change.agent
            if change.kind == "hold.released":
                for agent in list(self._agents.values()):
                    agent.hold_lifted()
            elif change.kind == "config.loaded":
                self.pool.trim()
            elif change.kind == "task.updated" and change.detail["to"] not in ACTIVE:
                self._services.background.run(self._end_session(change.detail["task"]))
            elif address in self._agents:
                self._concerns(self._agents[address], change)
            if (actor := self._running.get(change.turn or 0)) and actor.run:
                actor.run.changed_board |= self._services.progress.is_made_by(change)

    async def _end_session(self, task: str) -> None:
        """Its worktree may serve another task, so nothing of this one may go on running there."""
        store = self._services.store
        if await store.read(sessions.is_kept, task):
            for agent in self.pool.evict_sessions(await store.write(sessions.end, task)):
                self.wake(agent)

    def _concerns(self, agent: AgentLoop, change: Change) -> None:
        detail = change.detail
        match change.kind:
            case "turn.started":
                self._running[detail["id"]] = agent
                self._keep_pulse()
            case "turn.finished":
                self._running.pop(detail["id"], None)
            case "turn.interrupted":
                agent.interrupt(detail["id"], detail["reason"])
            case "approval.closed" if agent.run:
                agent.run.permissions.resolve(detail["id"], (detail["status"], detail["message"]))
            case "agent.stopped" | "agent.removed":
                agent.end_processes()

    def _keep_pulse(self) -> None:
        if self._running and not (self._pulse and self._pulse.active()):
            tenth = self._services.config.current.session.resume_within_ms / 10 / times.SECOND
            self._pulse = self._services.clock.callLater(min(max(tenth, 0.2), 30), self._beat)

    def _beat(self) -> None:
        self._services.background.run(self._services.store.write(recovery.pulse))
        self._keep_pulse()
