"""Tasks in brief: a few of each status, or those linked by dependencies."""

from collections import deque

from msgspec import Struct, json

from bantou_tx.board import listing
from bantou_tx.store import Transaction
from bantou_tx.store.transaction import Row

COLUMNS = "id, substr(title, 1, 200), status, priority, assignee, unmet_dependencies, depends_on"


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


def dependants(tx: Transaction, count: int) -> list[str]:
    """The unfinished tasks that depend on others, the most urgent first."""
    return tx.column(
        "SELECT id FROM tasks WHERE depends_on <> '[]' AND status <> 'done' ORDER BY place LIMIT ?",
        count,
    )


def linked_to(tx: Transaction, seeds: list[str], count: int) -> list[Card]:
    """Each seed in turn with all that it is linked to, the nearest first."""
    cards: dict[str, Card] = {}
    for seed in seeds:
        reached = deque([seed])
        while reached and len(cards) < count:
            id = reached.popleft()
            if id not in cards and (row := tx.row(f"SELECT {COLUMNS} FROM tasks WHERE id = ?", id)):
                cards[id] = _card(row)
                reached += cards[id].depends_on
                sql = "SELECT dependant FROM dependencies WHERE needed = ? LIMIT ?"
                reached += tx.column(sql, id, count)
    return list(cards.values())


def _card(row: Row) -> Card:
    card = Card(*row)
    card.depends_on = json.decode(row[-1])
    return card
