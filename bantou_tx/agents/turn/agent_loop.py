"""One agent's loop: lease, run, settle, and wait when there is nothing to do."""

from functools import partial

from msgspec import structs
from twisted.internet.defer import CancelledError
from twisted.internet.threads import deferToThread
from twisted.logger import Logger

from bantou_tx import times
from bantou_tx.agents import directory
from bantou_tx.agents.guards import disk, holds, setbacks
from bantou_tx.agents.guards.alarms import WatchedRoutine
from bantou_tx.agents.outcomes import CONSEQUENCES, StopReason
from bantou_tx.agents.role import Choice, Lease, Role, choices
from bantou_tx.agents.turn import leases, settlement
from bantou_tx.agents.turn.attachment import Attachment
from bantou_tx.agents.turn.leases import Wait
from bantou_tx.agents.turn.preparation import Preparation
from bantou_tx.agents.turn.run import Run
from bantou_tx.agents.turn.services import Services
from bantou_tx.agents.turn.settlement import TurnReport
from bantou_tx.agents.turn.slot import Slot
from bantou_tx.concurrency import timers
from bantou_tx.concurrency.routine import Failed, describe
from bantou_tx.errors import Conflict, Refusal, StoreUnavailable
from bantou_tx.runtimes.events import Finished
from bantou_tx.runtimes.launch import Launch
from bantou_tx.store import Transaction

NOT_DEFINED = "this daemon's config does not define it"
NOT_PLACED = "it is not on this host: a message places it, and `bantou hosts` then says where"

log = Logger()


class AgentLoop(WatchedRoutine):
    """Remembers what its agent waits for, and the turn that it runs."""

    def __init__(self, services: Services, role: Role) -> None:
        super().__init__(
            services.clock, services.store, role.address, self._step_with_slot, "agent_loop"
        )
        self.role = role
        self.run: Run | None = None
        self.attachment: Attachment | None = None
        """The last one, which keeps its output until its terminal has read that."""
        self._services = services
        self._slot = Slot(services.slots, is_waived=lambda: self.is_attached)
        self._preparation = Preparation(services.store, role.address, self._slot)
        self._wait: Wait | None = Wait()
        """None during a step."""
        self._errors_in_a_row = 0
        self._stop_request: tuple[int, StopReason] | None = None
        self._stays_cold = False
        """After the operator's stop, nothing is started for it until it has work."""

    @property
    def is_attached(self) -> bool:
        return self.attachment is not None and not self.attachment.is_over

    def attach(self, attachment: Attachment) -> None:
        """The operator waits for no slot."""
        self.attachment = attachment
        self._slot.leave_queue()
        self.wake()

    def mail_came(self) -> None:
        # Mail lifts no hold, so a flood of it need not be looked at.
        if not (self._wait and self._wait.held):
            self.wake()

    def hold_lifted(self) -> None:
        # The release may share a commit with the look that found the hold.
        if self._wait is None or self._wait.held:
            self.wake()

    def interrupt(self, turn: int, reason: StopReason) -> None:
        # The request may share a commit with the lease, and so arrive before the run exists.
        self._stop_request = turn, reason
        if self.run and self.run.turn.id == turn:
            self.run.stop(reason)
        if self.attachment and reason == "reset":
            self.attachment.leave("its session was reset")

    def end_processes(self) -> None:
        """Those of a running turn end with its `interrupt`."""
        self._stays_cold = True
        if self.attachment:
            self.attachment.leave("the agent was stopped")
        self._preparation.cancel()
        self._services.pool.evict(self.role.address)

    def shut_down(self, reason: StopReason) -> None:
        if self.run:
            self.run.stop(reason)
        if self.attachment:
            is_stopping = reason == "shutdown"
            self.attachment.leave(
                "the daemon is stopping" if is_stopping else "its host is cut off"
            )
        self._preparation.cancel()

    async def _step_with_slot(self) -> int | None:
        services, self._wait = self._services, None
        try:
            await self._slot.acquire()
            wait = Wait() if services.is_stopping else await self._advance()
            self._errors_in_a_row = 0
        except CancelledError:
            wait = Wait(times.now(services.clock) + leases.COOL_DOWN)
        except Exception as error:
            if services.is_stopping:
                raise
            # The pause is kept in memory, since the store may be what failed.
            log.failure("{agent} broke, and will try again", agent=self.role.address)
            self._errors_in_a_row += 1
            pause = timers.backoff(times.SECOND, self._errors_in_a_row)
            due = times.now(services.clock) + pause
            self._wait = Wait(due, held=True)
            raise Failed(describe(error), due) from None
        finally:
            self._slot.release()
        self._wait = wait
        return wait.until

    async def _advance(self) -> Wait:
        services, store = self._services, self._services.store
        if self.run:
            await self._end_turn(self.run, _broken("its result could not be recorded"))
        if self.attachment and self.is_attached:
            await self._lend(self.attachment)
        if self._stays_cold and (wait := await store.read(self._reason_to_wait)):
            return wait
        self._stays_cold = False
        try:
            subject = await self.role.next_subject()
            launch = await self._launch(subject)
        except Refusal as refusal:
            return await store.write_with_retry(self._back_off, str(refusal))
        if launch is None or services.is_stopping:
            return Wait()
        options = await deferToThread(choices, launch, services.host.name)
        begun = await store.write_with_retry(self._begin, options, subject)
        if isinstance(begun, Lease):
            await self._take_turn(begun)
            self.wake()
            return Wait()
        if begun.wants_fresh and not (subject or services.is_stopping or self._stays_cold):
            services.pool.start_ahead(self.role.address, launch)
        return begun

    async def _launch(self, subject: str) -> Launch | None:
        """Preparing may take so long that the config is reloaded meanwhile."""
        while True:
            config = self._services.config.current
            launching = partial(self._services.host.launch, self.role, subject)
            launch = await self._preparation.run(launching)
            if config is self._services.config.current:
                return launch

    def _reason_to_wait(self, tx: Transaction) -> Wait | None:
        return leases.reason_to_wait(tx, directory.get(tx, self.role.address))

    def _begin(self, tx: Transaction, options: list[Choice], subject: str) -> Lease | Wait:
        if self.is_attached or not self._slot.is_held:
            return Wait(tx.now)
        disk.guard(tx, self._services.config.current)
        return leases.begin(tx, self.role, options, subject)

    def _back_off(self, tx: Transaction, why: str) -> Wait:
        if entry := directory.get(tx, self.role.address):
            setbacks.back_off(tx, entry, why)
            directory.save(tx, entry)
        hold = holds.on(tx, [self.role.address])
        return Wait(hold.until if hold else None, held=True)

    async def _lend(self, attachment: Attachment) -> None:
        services, subject = self._services, attachment.subject
        try:
            await self.role.next_subject()
            if not (launch := await self._launch(subject)):
                raise Conflict(NOT_DEFINED if services.host.is_alone else NOT_PLACED)
            options = await deferToThread(choices, launch, services.host.name)
            if not attachment.is_over:
                begin = leases.begin_attached, self.role, options, subject
                await self._take_attached_turn(attachment, await services.store.write(*begin))
        except Exception as error:
            attachment.leave(describe(error))
            if not isinstance(error, Refusal):
                raise
        finally:
            attachment.end()
        await self._slot.acquire()

    async def _take_attached_turn(self, attachment: Attachment, lease: Lease) -> None:
        services, report = self._services, TurnReport("attached", changed_board=True)
        try:
            await self._preparation.run(partial(self.role.prepare, lease))
            self._slot.release()
            report = structs.replace(report, spends=await attachment.run(services, lease))
            report = structs.replace(report, fingerprint=await self.role.fingerprint(lease))
            await services.host.keep_work(lease.turn, used_tools=True)
        finally:
            await services.store.write_with_retry(
                settlement.settle, self.role, lease.turn.id, report
            )

    async def _take_turn(self, lease: Lease) -> None:
        services = self._services
        run = self.run = Run(services, self.role, lease, self._slot, self._preparation)
        if services.is_stopping:
            run.stop("shutdown")
        elif not services.host.may_run:
            run.stop("disconnected")
        elif self._stop_request and self._stop_request[0] == lease.turn.id:
            run.stop(self._stop_request[1])
        try:
            report = await run.report()
        except StoreUnavailable as error:
            report = TurnReport("unavailable", Finished("cannot_start", error=str(error)))
        except Exception as error:
            log.failure("turn {turn} of {agent} broke", turn=lease.turn.id, agent=lease.turn.agent)
            report = _broken(repr(error))
        await self._end_turn(run, report)

    async def _end_turn(self, run: Run, report: TurnReport) -> None:
        services, process = self._services, run.process
        if process and not CONSEQUENCES[report.outcome].keeps_process:
            # Nothing of a turn that was cut short may work on once it has been answered.
            await process.stop()
        await services.host.keep_work(run.turn, report.used_tools)
        resumes = await services.store.write_with_retry(
            settlement.settle, self.role, run.turn.id, report
        )
        self.run = None
        is_wanted = resumes and not (services.is_stopping or self._stays_cold)
        if process and is_wanted and not process.is_dismissed:
            services.pool.keep(process)
        elif process:
            services.pool.dismiss(process)


def _broken(why: str) -> TurnReport:
    return TurnReport("crashed", Finished("crashed", error=f"internal error: {why}"))
