"""The operator's answers to permission requests and questions."""

from typing import Annotated

from msgspec import Meta

from bantou_tx.agents.guards import approvals
from bantou_tx.agents.guards.approvals import Approval, Rule
from bantou_tx.operations.declare import OK, OPERATOR, Caller, Params, Result, Status, operation
from bantou_tx.operations.paging import Page, Paged
from bantou_tx.store import Transaction

Id = Annotated[int, Meta(ge=1, le=2**62)]


class ListApprovals(Page):
    status: approvals.Status = "pending"


class Approvals(Paged):
    approvals: list[Approval]


@operation("approval.list", callers=OPERATOR, reads=True)
def list_approvals(tx: Transaction, caller: Caller, params: ListApprovals) -> Approvals:
    """The requests that wait for an answer, or those that have had one, oldest first."""
    found = approvals.with_status(tx, params.status, params.count, params.after or 0)
    page, cursor = params.cut((approval.id, approval) for approval in found)
    return Approvals(approvals=page, next_cursor=cursor)


class Answer(Params):
    id: Id
    decision: approvals.Decision
    message: Annotated[str, Meta(description="Why it is denied, or a question's answer.")] = ""
    always: Annotated[
        bool, Meta(description="Answer this agent the same whenever it asks for the same.")
    ] = False


@operation("approval.answer", callers=OPERATOR)
def answer(tx: Transaction, caller: Caller, params: Answer) -> Approval:
    """Allow or deny a request."""
    return approvals.answer(tx, params.id, params.decision, params.message, params.always)


class Rules(Result):
    rules: list[Rule]


@operation("approval.rules", callers=OPERATOR, reads=True)
def list_rules(tx: Transaction, caller: Caller, params: Params) -> Rules:
    """The answers that were given with `always`."""
    return Rules(rules=approvals.rules(tx))


class Forget(Params):
    id: Annotated[Id, Meta(description="The rule's id.")]


@operation("approval.forget", callers=OPERATOR)
def forget(tx: Transaction, caller: Caller, params: Forget) -> Status:
    """Remove a rule."""
    approvals.remove_rule(tx, params.id)
    return OK
