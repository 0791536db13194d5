"""initiative.*"""

from typing import Annotated

from msgspec import Meta

from bantou_tx.board import initiatives
from bantou_tx.board.initiatives import INITIATIVES, Initiative, Status
from bantou_tx.board.records import edited
from bantou_tx.mail.mailbox import HUMAN, SYSTEM
from bantou_tx.operations.board_params import (
    PRIORITY,
    STATUS_FILTER,
    ById,
    Id,
    Names,
    NewTitle,
    Priority,
    Signature,
    Title,
    Unchanged,
    require_words,
)
from bantou_tx.operations.declare import ANYONE, Caller, Params, Text, operation
from bantou_tx.operations.paging import Page, Paged
from bantou_tx.store import Transaction

TITLE = Meta(description="Its name.")
GOAL = Meta(description="What it is to achieve.")


class InitiativeFields(Params, kw_only=True):
    summary: Annotated[str | None, Meta(description="Where it stands. At first, the goal.")] = None
    status: Annotated[Status | Unchanged, Meta(description="At first, active.")] = None
    priority: Annotated[Priority | None, PRIORITY] = None
    sources: Annotated[Names | None, Meta(description="Documents that it comes from.")] = None
    agent: Signature = None

    def applied_to(self, initiative: Initiative) -> Initiative:
        return edited(
            initiative,
            summary=self.summary,
            status=self.status,
            priority=self.priority,
            sources=self.sources,
        )


class CreateInitiative(InitiativeFields):
    title: Annotated[NewTitle, TITLE]
    goal: Annotated[Text, GOAL]


class UpdateInitiative(InitiativeFields):
    id: Id
    title: Annotated[Title | None, TITLE] = None
    goal: Annotated[str | None, GOAL] = None


class ListInitiatives(Page):
    status: Annotated[Status | None, STATUS_FILTER] = None


class Initiatives(Paged):
    initiatives: list[Initiative]


@operation("initiative.create", callers=ANYONE)
def create_initiative(tx: Transaction, caller: Caller, params: CreateInitiative) -> Initiative:
    """Add a long-lived goal that tasks and capsules can belong to."""
    require_words("title", params.title)
    require_words("goal", params.goal)
    blank = Initiative(
        **INITIATIVES.first_version(tx),
        status="active",
        title=params.title,
        goal=params.goal,
        summary=params.goal,
        priority=5,
        sources=[],
        created_by=caller.signed(params.agent or SYSTEM),
    )
    return initiatives.add(tx, params.applied_to(blank))


@operation("initiative.get", callers=ANYONE, reads=True)
def get_initiative(tx: Transaction, caller: Caller, params: ById) -> Initiative:
    """Read one initiative."""
    return INITIATIVES.require(tx, params.id)


@operation("initiative.list", callers=ANYONE, reads=True)
def list_initiatives(tx: Transaction, caller: Caller, params: ListInitiatives) -> Initiatives:
    """List initiatives: the largest priority first, and then the oldest."""
    filters = {"status": params.status}
    found, cursor = params.cut(INITIATIVES.page(tx, filters, params.after, params.count))
    return Initiatives(initiatives=found, next_cursor=cursor)


@operation("initiative.update", callers=ANYONE)
def update_initiative(tx: Transaction, caller: Caller, params: UpdateInitiative) -> Initiative:
    """Change an initiative. What is not given stays as it is."""
    old = INITIATIVES.require(tx, params.id)
    for name, text in (("title", params.title), ("goal", params.goal)):
        if text:
            require_words(name, text)
    new = params.applied_to(edited(old, title=params.title, goal=params.goal))
    return initiatives.update(tx, old, new, caller.signed(params.agent or HUMAN))
