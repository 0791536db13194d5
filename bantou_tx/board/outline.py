"""Tasks in brief: a few of each status, or those linked by dependencies."""

from collections import deque
from collections.abc import Iterable

from msgspec import Struct, json

from bantou_tx.board import listing
from bantou_tx.store import Transaction
from bantou_tx.store.transaction import Row

COLUMNS = "id, substr(title, 1, 200), status, priority, assignee, unmet_dependencies, depends_on"
ENDED = ("done", "failed")


class Card(Struct, rename="camel"):
    id: str
    title: str
    status: str
    priority: int
    assignee: str | None
    unmet_dependencies: int
    depends_on: list[str]


def first(tx: Transaction, filters: listing.Filters, count: int) -> list[Card]:
    return list(map(_card, listing.page(tx, "tasks", COLUMNS, filters, "place", None, count)))


def last_ended(tx: Transaction, filters: listing.Filters, count: int) -> list[Card]:
    """`filters` has one of the statuses in `ENDED`."""
    given = {column: value for column, value in filters.items() if value}
    # Spelled as in the partial indexes, which serve no query that does not say so.
    where = " AND ".join([*(f"{column} = ?" for column in given), f"status IN {ENDED}"])
    return _select(
        tx, f"{where} ORDER BY updated_at DESC, seq DESC LIMIT ?", *given.values(), count
    )


def of(tx: Transaction, ids: Iterable[str]) -> list[Card]:
    return [card for id in ids for card in _select(tx, "id = ?", id)]


def waiting_for(tx: Transaction, id: str, count: int) -> list[Card]:
    return of(tx, _direct_dependants(tx, id, count))


def parts_of(tx: Transaction, id: str, count: int) -> list[Card]:
    return _select(tx, "parent_id = ? ORDER BY status DESC LIMIT ?", id, count)


def dependants(tx: Transaction, count: int) -> list[str]:
    """The unfinished tasks that depend on others, the most urgent first."""
    return tx.column(
        "SELECT id FROM tasks WHERE depends_on <> '[]' AND status <> 'done' ORDER BY place LIMIT ?",
        count,
    )


def linked_to(tx: Transaction, seeds: list[str], count: int) -> list[Card]:
    """Each seed in turn with all that it is linked to, the nearest first.

    What is done explains no wait, so it gets only the room that is left.
    """
    cards: dict[str, Card] = {}
    seen: set[str] = set()
    unfinished: deque[Card] = deque()
    done: deque[Card] = deque()
    unread = deque(seeds)
    while len(cards) < count and (unfinished or unread or done):
        if unfinished or not unread:
            card = (unfinished or done).popleft()
            cards[card.id] = card
            reached = [*card.depends_on, *_direct_dependants(tx, card.id, count)]
        else:
            reached = [unread.popleft()]
        for card in of(tx, [id for id in reached if id not in seen]):
            (done if card.status == "done" else unfinished).append(card)
        seen.update(reached)
    return list(cards.values())


def _direct_dependants(tx: Transaction, id: str, count: int) -> list[str]:
    return tx.column("SELECT dependant FROM dependencies WHERE needed = ? LIMIT ?", id, count)


def _select(tx: Transaction, where: str, *args: object) -> list[Card]:
    return list(map(_card, tx.rows(f"SELECT {COLUMNS} FROM tasks WHERE {where}", *args)))


def _card(row: Row) -> Card:
    card = Card(*row)
    card.depends_on = json.decode(row[-1])
    return card
