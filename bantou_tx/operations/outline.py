"""Tasks as a board and as a graph, and initiatives in the order that a board has."""

from typing import Annotated, get_args

from msgspec import Meta

from bantou_tx.board import initiatives, outline, tasks
from bantou_tx.board.initiatives import INITIATIVES, Initiative
from bantou_tx.board.outline import Card
from bantou_tx.operations.board_params import STATUS_FILTER
from bantou_tx.operations.declare import OPERATOR, Caller, Params, Result, operation
from bantou_tx.operations.work import see_what_has_landed
from bantou_tx.store import Transaction

Count = Annotated[int, Meta(ge=1, le=1000)]


class ShowBoard(Params):
    limit: Annotated[Count, Meta(description="The most of each status.")] = 10
    assignee: str = ""
    initiative_id: str = ""


class Column(Result):
    status: str
    tasks: list[Card]
    more: bool
    total: int | None = None
    """Left out under a filter."""


class Board(Result):
    columns: list[Column]


@operation("task.board", callers=OPERATOR, reads=True, first=see_what_has_landed)
def board(tx: Transaction, caller: Caller, params: ShowBoard) -> Board:
    """The most urgent tasks of each status, in brief. Of the done and the failed, the latest."""
    initiative = INITIATIVES.completed(tx, params.initiative_id)
    filters = {"assignee": params.assignee, "initiative_id": initiative}
    totals = tasks.TASKS.counts(tx)
    columns = []
    for status in get_args(tasks.Status):
        select = outline.last_ended if status in outline.ENDED else outline.first
        cards = select(tx, {**filters, "status": status}, params.limit + 1)
        total = None if any(filters.values()) else totals.get(status, 0)
        more = len(cards) > params.limit
        columns.append(Column(status=status, tasks=cards[: params.limit], more=more, total=total))
    return Board(columns=columns)


class ShowGraph(Params):
    id: Annotated[str, Meta(description="Start from this task, not the unfinished ones.")] = ""
    limit: Count = 40


class Graph(Result):
    tasks: list[Card]
    more: bool


@operation("task.graph", callers=OPERATOR, reads=True, first=see_what_has_landed)
def graph(tx: Transaction, caller: Caller, params: ShowGraph) -> Graph:
    """Tasks that are linked by their dependencies, in brief."""
    count = params.limit + 1
    seeds = [tasks.TASKS.require(tx, params.id).id] if params.id else outline.dependants(tx, count)
    cards = outline.linked_to(tx, seeds, count)
    return Graph(tasks=cards[: params.limit], more=len(cards) > params.limit)


class ShowInitiatives(Params):
    status: Annotated[initiatives.Status | None, STATUS_FILTER] = None
    limit: Count = 20


class InitiativeBoard(Result):
    initiatives: list[Initiative]
    more: bool


@operation("initiative.board", callers=OPERATOR, reads=True)
def initiative_board(tx: Transaction, caller: Caller, params: ShowInitiatives) -> InitiativeBoard:
    """Initiatives by status: the most urgent of those that go on, and the latest of the rest."""
    found: list[Initiative] = []
    for status in [params.status] if params.status else get_args(initiatives.Status):
        order = "place" if status in ("active", "paused") else "updated_at DESC, seq DESC"
        room = params.limit + 1 - len(found)
        found += INITIATIVES.select(tx, f"status = ? ORDER BY {order} LIMIT ?", status, room)
    return InitiativeBoard(initiatives=found[: params.limit], more=len(found) > params.limit)
