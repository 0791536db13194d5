"""One agent's loop: lease, run, settle, and wait when there is nothing to do."""

from pathlib import Path

from twisted.logger import Logger

from bantou_tx import times
from bantou_tx.agents import directory
from bantou_tx.agents.guards import disk, holds, setbacks
from bantou_tx.agents.outcomes import CONSEQUENCES, StopReason
from bantou_tx.agents.role import Choice, Lease, Role, choices
from bantou_tx.agents.turn import leases, settlement
from bantou_tx.agents.turn.leases import Wait
from bantou_tx.agents.turn.run import Run
from bantou_tx.agents.turn.services import Services
from bantou_tx.agents.turn.settlement import TurnReport
from bantou_tx.agents.turn.slot import Slot
from bantou_tx.concurrency import timers
from bantou_tx.errors import Refusal, StoreUnavailable
from bantou_tx.runtimes.events import Finished
from bantou_tx.store import Transaction
from bantou_tx.times import Timer

log = Logger()


class AgentLoop:
    def __init__(self, services: Services, role: Role) -> None:
        self.role = role
        self.run: Run | None = None
        self._is_held = False
        self._services = services
        self._slot = Slot(services.slots)
        self._is_woken = self._is_working = False
        self._errors_in_a_row = 0
        self._timer: Timer | None = None
        self._stop_request: tuple[int, StopReason] | None = None

    def wake(self) -> None:
        self._is_woken = True
        if not self._is_working and not self._services.is_stopping:
            self._is_working = True
            self._services.background.run(self._work())

    def mail_came(self) -> None:
        # Mail lifts no hold, so a flood of it need not be looked at.
        if not self._is_held:
            self.wake()

    def hold_lifted(self) -> None:
        # The release may share a commit with the look that found the hold.
        if self._is_held or self._is_working:
            self.wake()

    def interrupt(self, turn: int, reason: StopReason) -> None:
        # The request may share a commit with the lease, and so arrive before the run exists.
        self._stop_request = turn, reason
        if self.run and self.run.turn.id == turn:
            self.run.stop(reason)

    def shut_down(self, reason: StopReason) -> None:
        self._wake_at(None)
        if self.run:
            self.run.stop(reason)

    async def _work(self) -> None:
        try:
            while self._is_woken and not self._services.is_stopping:
                await self._slot.acquire()
                self._is_woken = False
                try:
                    await self._step()
                    self._errors_in_a_row = 0
                except Exception:
                    if self._services.is_stopping:
                        raise
                    self._try_later()
                finally:
                    self._slot.release()
        finally:
            self._is_working = False

    def _try_later(self) -> None:
        """The pause is kept in memory, since the store may be what failed."""
        log.failure("{agent} broke, and will try again", agent=self.role.address)
        self._errors_in_a_row += 1
        self._is_woken = False
        pause = timers.backoff(times.SECOND, self._errors_in_a_row)
        self._wait(Wait(times.now(self._services.clock) + pause, held=True))

    async def _step(self) -> None:
        services = self._services
        self._is_held = False
        if services.is_stopping:
            return
        if self.run:
            await self._end_turn(self.run, _broken("its result could not be recorded"))
        try:
            launch = await services.host.launch(self.role)
        except Refusal as refusal:
            self._wait(await services.insist(self._back_off, str(refusal)))
            return
        if launch is None or services.is_stopping:
            return
        begun = await services.insist(self._begin, choices(launch, services.host.name))
        if isinstance(begun, Lease):
            self._wait(Wait())
            await self._take_turn(begun)
            self._is_woken = True
            return
        self._wait(begun)
        if begun.wants_fresh and not services.is_stopping:
            services.pool.start_ahead(self.role.address, launch)

    def _begin(self, tx: Transaction, options: list[Choice]) -> Lease | Wait:
        config = self._services.config
        disk.guard(tx, Path(config.workspace), config.retention.min_free_disk_mb)
        return leases.begin(tx, self.role, options)

    def _back_off(self, tx: Transaction, why: str) -> Wait:
        if entry := directory.get(tx, self.role.address):
            setbacks.back_off(tx, entry, why)
            directory.save(tx, entry)
        hold = holds.on(tx, [self.role.address])
        return Wait(hold.until if hold else None, held=True)

    async def _take_turn(self, lease: Lease) -> None:
        services = self._services
        run = self.run = Run(services, self.role, lease, self._slot)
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
        services, child = self._services, run.child
        if child and not CONSEQUENCES[report.outcome].keeps_process:
            # Nothing of a turn that was cut short may work on once it has been answered.
            await child.stop()
        await services.host.keep_work(run.turn, report.used_tools)
        resumes = await services.insist(settlement.settle, self.role, run.turn.id, report)
        self.run = None
        if child and resumes and not child.is_dismissed and not services.is_stopping:
            services.pool.keep(child)
        elif child:
            services.pool.dismiss(child)

    def _wait(self, wait: Wait) -> None:
        self._is_held = wait.held
        self._wake_at(None if self._services.is_stopping else wait.until)

    def _wake_at(self, when: int | None) -> None:
        clock = self._services.clock
        timers.cancel(self._timer)
        if when is not None:
            self._timer = clock.callLater(max(when - times.now(clock), 0) / times.SECOND, self.wake)


def _broken(why: str) -> TurnReport:
    return TurnReport("crashed", Finished("crashed", error=f"internal error: {why}"))
