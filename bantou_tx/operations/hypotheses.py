"""hypothesis.*: each result is a bare array of rows, which is what wanman's CLI reads."""

from typing import Annotated

from msgspec import Meta

from bantou_tx.board import hypotheses
from bantou_tx.board.hypotheses import Hypothesis, Status
from bantou_tx.mail.mailbox import HUMAN
from bantou_tx.operations.board_params import (
    MOST_PER_LIST,
    STATUS_FILTER,
    Author,
    NewTitle,
    Number,
    Signature,
    require_words,
)
from bantou_tx.operations.declare import ANYONE, Caller, Params, operation
from bantou_tx.operations.paging import EVERYTHING, Rows
from bantou_tx.store import Transaction

# wanman's clients rely on this default.
AUTHOR = "ceo"

Numbers = Annotated[list[Number], Meta(max_length=MOST_PER_LIST)]


class CreateHypothesis(Params):
    title: Annotated[NewTitle, Meta(description="The idea, in a line.")]
    rationale: Annotated[str | None, Meta(description="Why it may hold.")] = None
    expected_value: Annotated[str | None, Meta(description="What it would gain.")] = None
    estimated_cost: Annotated[str | None, Meta(description="What trying it takes.")] = None
    parent_id: Annotated[Number | None, Meta(description="The hypothesis that led to it.")] = None
    agent: Author = None


class UpdateHypothesis(Params):
    id: Annotated[Number, Meta(description="The hypothesis's number.")]
    status: Annotated[Status, Meta(description="The new status.")]
    outcome: Annotated[str | None, Meta(description="What was found.")] = None
    evidence: Annotated[Numbers | None, Meta(description="Artifacts that show it.")] = None
    agent: Signature = None


class ListHypotheses(Rows):
    status: Annotated[Status | None, STATUS_FILTER] = None
    tree_root: Annotated[
        Number | None, Meta(description="Instead: this one and all below it, parents first.")
    ] = None


@operation("hypothesis.create", callers=ANYONE)
def create_hypothesis(
    tx: Transaction, caller: Caller, params: CreateHypothesis
) -> list[Hypothesis]:
    """Propose an idea to try."""
    require_words("title", params.title)
    key = hypotheses.add(
        tx,
        caller.signed(params.agent or AUTHOR),
        params.title,
        params.parent_id,
        params.rationale,
        params.expected_value,
        params.estimated_cost,
    )
    return _rows(tx, key)


@operation("hypothesis.list", callers=ANYONE, reads=True)
def list_hypotheses(tx: Transaction, caller: Caller, params: ListHypotheses) -> list[Hypothesis]:
    """List hypotheses, the newest first, or one tree of them."""
    if params.tree_root is not None:
        found = hypotheses.tree(tx, params.tree_root, params.after, params.limit or EVERYTHING)
        return params.fit(found) if params.limit else list(found)
    return params.fit(hypotheses.newest(tx, params.status, params.after, params.count))


@operation("hypothesis.update", callers=ANYONE)
def update_hypothesis(
    tx: Transaction, caller: Caller, params: UpdateHypothesis
) -> list[Hypothesis]:
    """Record how a hypothesis stands. The result is empty if there is none with that number."""
    if old := hypotheses.get(tx, params.id):
        by = caller.signed(params.agent or HUMAN)
        hypotheses.update(tx, old, params.status, params.outcome, params.evidence, by)
    return _rows(tx, params.id)


def _rows(tx: Transaction, key: int) -> list[Hypothesis]:
    hypothesis = hypotheses.get(tx, key)
    return [hypothesis] if hypothesis else []
