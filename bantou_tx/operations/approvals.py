"""The operator's answers to permission requests and questions."""

from typing import Annotated

from msgspec import Meta

from bantou_tx.agents.guards import approvals, questions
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


class GetApproval(Params):
    id: Id


@operation("approval.get", callers=OPERATOR, reads=True)
def get_approval(tx: Transaction, caller: Caller, params: GetApproval) -> Approval:
    """One request, whatever has become of it."""
    return approvals.require(tx, params.id)


class Answer(GetApproval):
    decision: approvals.Decision
    message: Annotated[str, Meta(description="Why it is denied, or a question's answer.")] = ""
    answers: Annotated[
        tuple[str, ...], Meta(description="In place of `message`: one for each of its questions.")
    ] = ()
    always: Annotated[
        bool, Meta(description="Answer this agent the same for all that its `covers` says.")
    ] = False


@operation("approval.answer", callers=OPERATOR)
def answer(tx: Transaction, caller: Caller, params: Answer) -> Approval:
    """Allow or deny a request."""
    message = params.message
    if params.answers:
        message = questions.answered(approvals.require(tx, params.id).input, params.answers)
    return approvals.answer(tx, params.id, params.decision, message, params.always)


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
