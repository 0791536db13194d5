"""Runs one leased turn on a CLI process, and reports how it ended."""

from contextlib import suppress

from msgspec import structs
from twisted.internet.defer import CancelledError, Deferred

from bantou_tx.agents.guards import budgets
from bantou_tx.agents.guards.deadline import Deadline
from bantou_tx.agents.outcomes import Outcome, StopReason
from bantou_tx.agents.role import Lease, Role
from bantou_tx.agents.turn import leases
from bantou_tx.agents.turn.agent_process import AgentProcess
from bantou_tx.agents.turn.permissions import Permissions
from bantou_tx.agents.turn.services import Services
from bantou_tx.agents.turn.settlement import TurnReport
from bantou_tx.agents.turn.slot import Slot
from bantou_tx.concurrency import timers
from bantou_tx.errors import Refusal, StoreUnavailable
from bantou_tx.runtimes.events import Event, Finished, PermissionRequest, Spend, ToolCall, Usage
from bantou_tx.times import Timer

# How long a CLI has to obey an interrupt before its process is ended.
GRACE_SECONDS = 2
ENDS_THE_PROCESS = {"stopped", "timed_out", "shutdown", "disconnected"}


class Run:
    def __init__(self, services: Services, role: Role, lease: Lease, slot: Slot) -> None:
        self.turn = lease.turn
        self.child: AgentProcess | None = None
        self.permissions: Permissions | None = None
        self.changed_board = False
        self._services = services
        self._role = role
        self._lease = lease
        self._slot = slot
        self._preparing: Deferred[None] | None = None
        self._recording: Deferred[None] | None = None
        self._grace: Timer | None = None
        self._stopped: tuple[StopReason, str] | None = None
        self._is_prompted = self._is_over = self._used_tools = False
        self._spends: tuple[Spend, ...] | None = None

    async def report(self) -> TurnReport:
        try:
            finished = await self._run()
        finally:
            self._is_over = True
            timers.cancel(self._grace)
        if self._recording:
            # Once the turn is settled, it would be too late to record its session.
            with suppress(StoreUnavailable):
                await self._recording
        outcome = self._judge(finished)
        if self._stopped and outcome == self._stopped[0]:
            finished = structs.replace(finished, error=self._stopped[1], exit_code=None)
        may_have_changed = self._used_tools and not self._stopped
        lease, session = self._lease, self.child.session if self.child else None
        return TurnReport(
            outcome,
            finished,
            spends=self._spends,
            log_end=session.log_size if session and self._is_prompted else None,
            used_tools=self._used_tools,
            changed_board=self.changed_board,
            fingerprint=await self._role.fingerprint(lease) if may_have_changed else None,
            max_retries=lease.launch.settings.max_retries,
            reason=lease.refusal.reason if lease.refusal else None,
            session_id=session.id if session else None,
        )

    def stop(self, reason: StopReason, why: str = "") -> None:
        if self._is_over:
            return
        self._stopped = self._stopped or (reason, why)
        if self.child is None:
            if self._preparing:
                self._preparing.cancel()
        elif reason in ENDS_THE_PROCESS:
            self._services.pool.dismiss(self.child)
        elif self._grace is None:
            dismiss = self._services.pool.dismiss
            self._grace = self._services.clock.callLater(GRACE_SECONDS, dismiss, self.child)
            self.child.session.interrupt()

    async def _run(self) -> Finished:
        services, lease = self._services, self._lease
        await self._prepare()
        if lease.refusal or self._stopped:
            return Finished("interrupted", error=str(lease.refusal or ""))
        child = self.child = services.pool.take(self.turn.agent, lease.launch, self.turn.session_id)
        session = child.session
        deadline = Deadline(
            services.clock,
            lease.launch.settings,
            lambda: session.last_heard,
            lambda why: self.stop("timed_out", why),
        )
        self.permissions = Permissions(services, self.turn, session, deadline, self._slot)
        deadline.run()
        try:
            failure = await child.ready()
            if failure or self._stopped:
                return failure or Finished("interrupted")
            return await self._prompt(child)
        finally:
            deadline.pause()
            self.permissions.close()

    async def _prepare(self) -> None:
        if self._lease.refusal or self._stopped:
            return
        self._preparing = Deferred.fromCoroutine(self._role.prepare(self._lease))
        try:
            await self._preparing
        except CancelledError:
            pass
        except Refusal as refusal:
            self._lease.refusal = refusal

    async def _prompt(self, child: AgentProcess) -> Finished:
        services, session = self._services, child.session
        assert session.id
        child.resumes, self._is_prompted = session.id, True
        log = str(self._lease.launch.log_dir / f"{session.id}.jsonl")
        start = session.log_size
        # The prompt goes first: the model need not wait for a commit that only follows it.
        running = Deferred.fromCoroutine(session.run(self._lease.prompt, self._hear))
        self._recording = Deferred.fromCoroutine(
            services.insist(leases.launched, self._role, self.turn.id, session.id, log, start)
        )
        return await running

    def _hear(self, event: Event) -> None:
        services = self._services
        if isinstance(event, Usage):
            self._spends = event.spends
            services.background.run(
                services.store.write(budgets.charge, self.turn.id, event.spends)
            )
        elif isinstance(event, ToolCall):
            self._used_tools = True
        elif isinstance(event, PermissionRequest) and self.permissions:
            services.background.run(self.permissions.ask(event))
        services.live.heard(self.turn.agent, event)

    def _judge(self, finished: Finished) -> Outcome:
        if finished.ending == "completed":
            return "completed"
        if self._stopped:
            return self._stopped[0]
        if self._lease.refusal:
            return "refused"
        if finished.ending == "session_lost" and not self.turn.resumed:
            finished = structs.replace(finished, ending="exited")
        return self._role.judge(finished)
