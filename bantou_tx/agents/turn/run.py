"""Runs one leased turn on a CLI process, and reports how it ended."""

from contextlib import suppress
from functools import partial
from typing import Literal

from msgspec import structs
from twisted.internet.defer import CancelledError, Deferred

from bantou_tx.agents.guards import budgets, cli_warnings, questions
from bantou_tx.agents.guards.deadline import Deadline
from bantou_tx.agents.outcomes import MOST_ATTEMPTS, Outcome, StopReason
from bantou_tx.agents.role import Lease, Role
from bantou_tx.agents.turn import leases, probe
from bantou_tx.agents.turn.agent_process import AgentProcess
from bantou_tx.agents.turn.permissions import Permissions
from bantou_tx.agents.turn.preparation import Preparation
from bantou_tx.agents.turn.services import Services
from bantou_tx.agents.turn.settlement import TurnReport
from bantou_tx.agents.turn.slot import Slot
from bantou_tx.concurrency import timers
from bantou_tx.errors import Refusal, StoreUnavailable
from bantou_tx.runtimes.events import (
    COMPACTED,
    Event,
    Finished,
    PermissionRequest,
    Spend,
    ToolCall,
    ToOperator,
    Trouble,
    Usage,
    Withdrawn,
    summed,
)
from bantou_tx.times import Timer

# How long a CLI has to obey an interrupt before its process is ended.
GRACE_SECONDS = 2
COMPACTION_SECONDS = 180
ENDS_THE_PROCESS = {"stopped", "reset", "timed_out", "shutdown", "disconnected"}

State = Literal["preparing", "starting", "working", "asking", "stopping", "over"]
Input = Literal["prepared", "prompted", "asked", "answered", "stopped", "ended"]
TRANSITIONS: dict[State, dict[Input, State]] = {
    "preparing": {"prepared": "starting", "stopped": "stopping", "ended": "over"},
    "starting": {"prompted": "working", "stopped": "stopping", "ended": "over"},
    "working": {"asked": "asking", "stopped": "stopping", "ended": "over"},
    "asking": {"answered": "working", "stopped": "stopping", "ended": "over"},
    "stopping": {"ended": "over"},
    "over": {},
}
"""An input that a state does not list changes nothing."""
TIMED: tuple[State, ...] = ("starting", "working")
"""The states that count towards the turn's time limit."""


class Run:
    """A turn in flight. Its `state` moves only as `TRANSITIONS` says."""

    def __init__(
        self, services: Services, role: Role, lease: Lease, slot: Slot, preparation: Preparation
    ) -> None:
        self.turn = lease.turn
        self.state: State = "preparing"
        self.process: AgentProcess | None = None
        self.permissions = Permissions(services, self.turn, lambda: self._on("asked"))
        self.changed_board = False
        self._services = services
        self._role = role
        self._lease = lease
        self._slot = slot
        self._preparation = preparation
        self._deadline = Deadline(
            services.running_time,
            lease.launch.settings,
            lambda: self.process.session.last_heard if self.process else 0,
            self._time_out,
        )
        self._recording: Deferred[None] | None = None
        """The write that records the prompt, once that has been sent."""
        self._grace: Timer | None = None
        self._stopped: tuple[StopReason, str] | None = None
        self._was_kept_waiting = False
        """Its time ran out while it waited for its CLI to start, or for the model's API."""
        self._tool_calls = 0
        self._spends: tuple[Spend, ...] | None = None
        self._spent_before: tuple[Spend, ...] = ()
        """A probe or a compaction counts from zero again."""

    async def report(self) -> TurnReport:
        try:
            finished = await self._run()
            self._spent_before = self._spends or ()
            if self._is_in_doubt(finished):
                finished = await self._probe(finished)
            elif finished.ending == "completed" and self.state == "working":
                await self._compact()
        finally:
            self._on("ended")
            timers.cancel(self._grace)
            self.permissions.withdraw_all()
        if self._recording:
            # Once the turn is settled, it would be too late to record its session.
            with suppress(StoreUnavailable):
                await self._recording
        finished = structs.replace(finished, denied=self.permissions.really_denied(finished.denied))
        outcome = self._judge(finished)
        if self._stopped and outcome != "completed":
            finished = structs.replace(finished, error=self._stopped[1], exit_code=None)
        may_have_changed = self._tool_calls and not self._stopped
        lease, session = self._lease, self.process.session if self.process else None
        fingerprint = await self._role.fingerprint(lease) if may_have_changed else None
        return TurnReport(
            outcome,
            finished,
            spends=self._spends,
            log_end=session.log_size if session and self._recording else None,
            used_tools=self._tool_calls > 0,
            changed_board=self.changed_board,
            fingerprint=fingerprint,
            has_new_files=self._services.progress.is_new((self.turn.agent, fingerprint)),
            troubles=tuple(session.troubles) if session and self._recording else None,
            max_retries=lease.launch.settings.max_retries,
            has_fallback=lease.launch.settings.fallback is not None,
            reason=lease.refusal.reason if lease.refusal else None,
            session_id=session.id if session else None,
        )

    def stop(self, reason: StopReason, why: str = "") -> None:
        if self._on("stopped"):
            self._stopped = reason, why
        if self.state == "over":
            return
        dismiss = self._services.pool.dismiss
        if self.process is None:
            self._preparation.cancel()
        elif reason in ENDS_THE_PROCESS:
            dismiss(self.process)
        elif self._grace is None:
            self._grace = self._services.running_time.callLater(
                GRACE_SECONDS, dismiss, self.process
            )
            self.process.session.interrupt()

    def _time_out(self, why: str) -> None:
        is_retrying = self.process is not None and self.process.session.is_retrying
        # A cap's sender is owed bantou's answer if its claude never starts.
        never_began = self.state == "starting" and not self._role.answers_failures
        self._was_kept_waiting = is_retrying or never_began
        self.stop("timed_out", why)

    def _on(self, input: Input) -> bool:
        """Says whether the state has changed."""
        if input not in TRANSITIONS[self.state]:
            return False
        self.state = TRANSITIONS[self.state][input]
        self._deadline.pause()
        if self.state in TIMED:
            self._deadline.run()
        elif self.state == "asking":
            self._slot.release()
        return True

    async def _run(self) -> Finished:
        services, lease = self._services, self._lease
        try:
            if self.state == "preparing" and not lease.refusal:
                await self._preparation.run(partial(self._role.prepare, lease))
        except CancelledError:
            pass
        except Refusal as refusal:
            lease.refusal = refusal
        if lease.refusal or not self._on("prepared"):
            return Finished("interrupted", error=str(lease.refusal or ""))
        self.process = services.pool.take(self.turn.agent, lease.launch, self.turn.session_id)
        failure = await self.process.ready()
        if failure or not self._on("prompted"):
            return failure or Finished("interrupted")
        return await self._prompt(self.process)

    async def _prompt(self, process: AgentProcess) -> Finished:
        session, write = process.session, self._services.store.write_with_retry
        assert session.id
        process.resumes = session.id
        log = str(self._lease.launch.log_dir / f"{session.id}.jsonl")
        start = session.log_size
        # The prompt goes first: the model need not wait for a commit that only follows it.
        running = Deferred.fromCoroutine(session.run(self._lease.prompt, self._hear))
        self._recording = Deferred.fromCoroutine(
            write(leases.launched, self._role, self.turn.id, session.id, log, start)
        )
        return await running

    def _is_in_doubt(self, finished: Finished) -> bool:
        """Whether a message or a session would be given up for what may be another's fault."""
        outcome, messages = self._judge(finished), self._lease.messages
        if outcome == "crashed":
            return any(message.attempts == MOST_ATTEMPTS - 1 for message in messages)
        # A firewall's 403 may be for the words of one message.
        is_vague = outcome in ("failed", "account_refused") and finished.ending != "exhausted"
        return is_vague and bool(messages and self.process)

    async def _compact(self) -> None:
        """Within the turn, it is counted and can be stopped. If it fails, the turn does not."""
        assert self.process
        session = self.process.session
        if not (compaction := self._role.compaction_due(self._lease, session)):
            return

        def hear(event: Event | Withdrawn) -> None:
            if event == COMPACTED:
                compaction.done()
            self._hear(event)

        # Mail waits meanwhile, and the next turn can try again.
        limit = self._services.running_time.callLater(COMPACTION_SECONDS, session.interrupt)
        await session.run(None, hear)
        timers.cancel(limit)

    async def _probe(self, failure: Finished) -> Finished:
        pool, failed = self._services.pool, self.process
        assert failed
        pool.dismiss(failed)
        self.permissions.withdraw_all()
        trying = self.process = pool.take(self.turn.agent, self._lease.launch, None)
        try:
            return await probe.verdict(trying, failure, self._hear)
        finally:
            self.process = failed
            await trying.stop()
            pool.dismiss(trying)

    def _hear(self, event: Event | Withdrawn) -> None:
        services = self._services
        if isinstance(event, Withdrawn):
            # One that a stop has withdrawn stays open for the turn that carries on.
            self.permissions.withdraw(event.request, for_good=self.state != "stopping")
            return
        if isinstance(event, Usage):
            self._spends = summed(self._spent_before + event.spends)
            services.background.run(
                services.store.write(budgets.charge, self.turn.id, self._spends)
            )
        elif isinstance(event, ToolCall):
            self._tool_calls += 1
        elif isinstance(event, PermissionRequest):
            services.background.run(self._ask(event))
        elif isinstance(event, ToOperator):
            telling = questions.post, self.turn, event.text, event.is_question
            services.background.run(services.store.write_with_retry(*telling))
        elif isinstance(event, Trouble):
            noting = cli_warnings.note, self.turn.agent, event.text
            services.background.run(services.store.write(*noting))
        services.live.heard(self.turn.agent, event)

    async def _ask(self, request: PermissionRequest) -> None:
        status, message = await self.permissions.decide(request)
        if self.state == "asking":
            # A CLI that has withdrawn its request works on, whether or not a slot is free.
            if status == "withdrawn" and not self.permissions.waiting:
                self._on("answered")
            await self._slot.acquire()
        if not self.permissions.waiting:
            self._on("answered")
        elif self.state == "asking":
            self._slot.release()
        if self.process and self.state != "over":
            self.process.session.answer(request.id, status == "allowed", message)

    def _judge(self, finished: Finished) -> Outcome:
        if finished.ending == "completed":
            return "completed"
        if self._stopped:
            is_timeout = self._stopped[0] == "timed_out"
            return "unavailable" if is_timeout and self._was_kept_waiting else self._stopped[0]
        if self._lease.refusal:
            return "refused"
        if finished.ending == "session_lost" and not self.turn.resumed:
            finished = structs.replace(finished, ending="exited")
        return self._role.judge(finished)
