"""Takes a running turn's permission requests to the operator, and the answers back."""

from collections.abc import Callable, Iterable

from twisted.internet.defer import Deferred

from bantou_tx import times
from bantou_tx.agents import turns
from bantou_tx.agents.guards import approvals
from bantou_tx.agents.guards.approvals import Approval
from bantou_tx.agents.turn.services import Services
from bantou_tx.agents.turns import Turn
from bantou_tx.concurrency import timers
from bantou_tx.runtimes.events import PermissionRequest, ToolCall
from bantou_tx.store import Transaction

Resolution = tuple[approvals.Status, str]
WITHDRAWN: Resolution = ("withdrawn", "")
LEFT_OPEN: Resolution = ("withdrawn", "The turn was interrupted before an answer came.")
"""The end of the turn decides what becomes of its record."""


class Permissions:
    """The requests of one turn that have no answer yet."""

    def __init__(self, services: Services, turn: Turn, on_wait: Callable[[], object]) -> None:
        """`on_wait` is called when a request begins to wait for the operator."""
        self.waiting = 0
        self._unanswered: dict[str, PermissionRequest] = {}
        self._services = services
        self._turn = turn
        self._on_wait = on_wait
        self._open: dict[str | int, Deferred[Resolution]] = {}
        """By the CLI's id for the request, and by the approval's."""

    async def decide(self, request: PermissionRequest) -> Resolution:
        self._unanswered[request.id] = request
        resolution = await self._decide(request)
        if resolution is not LEFT_OPEN:
            self._unanswered.pop(request.id, None)
        return resolution

    def really_denied(self, denied: Iterable[ToolCall]) -> tuple[ToolCall, ...]:
        """A CLI also lists what it was asking for when it was interrupted."""
        cut_off = [(each.tool, each.input) for each in self._unanswered.values()]
        return tuple(call for call in denied if (call.tool, call.input) not in cut_off)

    async def _decide(self, request: PermissionRequest) -> Resolution:
        services, write = self._services, self._services.store.write_with_retry
        answer = self._open[request.id] = Deferred()
        approval = await write(self._record, request, services.live.is_attended(self._turn.agent))
        if approval.status != "pending":
            return approval.status, approval.message
        self._open[approval.id] = answer
        # An answer that shared the request's commit was announced before anyone listened.
        if (now := await services.store.read(approvals.require, approval.id)).status != "pending":
            self.resolve(approval.id, (now.status, now.message))
        expiry = services.running_time.callLater(
            services.config.current.approvals.timeout_ms / times.SECOND,
            lambda: services.background.run(write(approvals.expire, approval.id, self._turn)),
        )
        self.waiting += 1
        self._on_wait()
        resolution = await answer
        self.waiting -= 1
        timers.cancel(expiry)
        if resolution is WITHDRAWN:
            services.background.run(write(approvals.withdraw, approval.id))
        return resolution

    def resolve(self, id: str | int, resolution: Resolution) -> None:
        if (answer := self._open.pop(id, None)) and not answer.called:
            answer.callback(resolution)

    def withdraw(self, id: str | int, for_good: bool) -> None:
        self.resolve(id, WITHDRAWN if for_good else LEFT_OPEN)

    def withdraw_all(self) -> None:
        for id in list(self._open):
            self.withdraw(id, for_good=False)

    def _record(self, tx: Transaction, request: PermissionRequest, is_attended: bool) -> Approval:
        config, turn = self._services.config.current, self._turn
        is_heard = (
            is_attended
            or config.approvals.unattended == "wait"
            or config.notify is not None
            or self._services.host.is_attended_elsewhere(tx, turn.agent)
        )
        is_heard = is_heard and turns.unfinished(tx, turn.id) is not None
        return approvals.ask(tx, turn, request, config.approvals.timeout_ms, is_heard)
