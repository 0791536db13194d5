"""Takes a running turn's permission requests to the operator, and the answers back."""

from twisted.internet.defer import Deferred

from bantou_tx import times
from bantou_tx.agents import turns
from bantou_tx.agents.guards import approvals
from bantou_tx.agents.guards.deadline import Deadline
from bantou_tx.agents.turn.services import Services
from bantou_tx.agents.turn.slot import Slot
from bantou_tx.agents.turns import Turn
from bantou_tx.concurrency import timers
from bantou_tx.runtimes.contract import Session
from bantou_tx.runtimes.events import PermissionRequest
from bantou_tx.store import Transaction

Answer = tuple[approvals.Status, str]


class Permissions:
    def __init__(
        self, services: Services, turn: Turn, session: Session, deadline: Deadline, slot: Slot
    ) -> None:
        self._services = services
        self._turn = turn
        self._session = session
        self._deadline = deadline
        self._slot = slot
        self._waiting: dict[int, Deferred[Answer]] = {}
        self._is_closed = False

    async def ask(self, request: PermissionRequest) -> None:
        services, turn = self._services, self._turn
        config = services.config
        can_wait = (
            config.approvals.unattended == "wait"
            or config.notify is not None
            or services.live.is_attended(turn.agent)
        )

        def record(tx: Transaction) -> approvals.Approval:
            is_heard = can_wait or services.host.is_attended_elsewhere(tx, turn.agent)
            # Nothing would withdraw the request of a turn that another host has closed.
            waits = is_heard and turns.unfinished(tx, turn.id)
            wait_ms = config.approvals.timeout_ms if waits else None
            return approvals.ask(tx, turn.agent, turn.id, request, wait_ms)

        approval = await services.insist(record)
        status, message = approval.status, approval.message
        if status == "pending" and not self._is_closed:
            status, message = await self._wait(approval)
        if not self._is_closed:
            self._session.answer(request.id, status == "allowed", message)

    def answered(self, approval: int, answer: Answer) -> None:
        if approval in self._waiting:
            self._waiting.pop(approval).callback(answer)

    def close(self) -> None:
        self._is_closed = True
        for approval in list(self._waiting):
            self.answered(approval, ("withdrawn", ""))

    async def _wait(self, approval: approvals.Approval) -> Answer:
        services = self._services
        answer = self._waiting[approval.id] = Deferred()
        expiry = services.clock.callLater(
            (approval.expires_at - approval.asked_at) / times.SECOND,
            lambda: services.background.run(services.insist(approvals.expire, approval.id)),
        )
        self._deadline.pause()
        self._slot.release()
        result = await answer
        timers.cancel(expiry)
        if not self._is_closed:
            await self._slot.acquire()
        if self._is_closed:
            return result
        if self._waiting:
            self._slot.release()
        else:
            self._deadline.pause()
            self._deadline.run()
        return result
