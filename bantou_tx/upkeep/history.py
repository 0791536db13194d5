"""The rows that may be pruned. A reader finds them, so the writer is held only to delete a few."""

from typing import NamedTuple

from bantou_tx.board.search.sources import SOURCES
from bantou_tx.mail import mailbox
from bantou_tx.notifications import notices
from bantou_tx.peers import roster
from bantou_tx.store import Transaction, journal
from bantou_tx.store.transaction import placeholders

STEP_ROWS = 200
STEP_CHARACTERS = 100_000
"""Taking a text out of the search index costs as much as putting it in."""
STEP_PAGES = 100
WINDOW = 5000
# Keys follow time, unless the clock was wrong for a while.
YOUNG_IN_A_ROW = 200

_OPEN_MAIL = f"SELECT 1 FROM messages WHERE {mailbox.OPEN}"


class PrunedTable(NamedTuple):
    """Each field is a piece of SQL. Rows are numbered in the order of their time."""

    name: str
    key: str
    at: str
    is_needed: str
    size: str = "0"
    dependents: tuple[tuple[str, str], ...] = ()
    """Tables whose rows go too, each with the column that holds the key."""


TABLES = (
    PrunedTable(
        "messages",
        "seq",
        # Mail that waited long is as young as the turn that had it.
        "coalesce((SELECT finished_at FROM turns WHERE id = messages.turn), sent_at)",
        mailbox.OPEN,
        "length(body)",
    ),
    PrunedTable(
        "turns",
        "id",
        "coalesce(finished_at, started_at)",
        "finished_at IS NULL"
        " OR id = (SELECT max(id) FROM turns AS others WHERE others.agent = turns.agent)"
        f" OR EXISTS ({_OPEN_MAIL} AND cause = turns.id)"
        f" OR EXISTS ({_OPEN_MAIL} AND turn = turns.id)"
        " OR EXISTS (SELECT 1 FROM deliveries JOIN messages ON seq = message"
        f" WHERE deliveries.turn = turns.id AND {mailbox.OPEN})",
        "length(result) + length(error)",
        (("deliveries", "turn"),),
    ),
    PrunedTable("approvals", "id", "asked_at", "status = 'pending'", "length(input)"),
    PrunedTable(
        "bursts",
        "id",
        "due",
        "message IS NULL OR EXISTS (SELECT 1 FROM messages WHERE seq = message)",
        dependents=(("burst_deliveries", "burst"),),
    ),
    PrunedTable(
        "hook_deliveries",
        "id",
        "received_at",
        "EXISTS (SELECT 1 FROM burst_deliveries WHERE delivery = id)",
        "length(body)",
    ),
    PrunedTable(
        "journal",
        "seq",
        "at",
        "seq = (SELECT max(seq) FROM journal)"
        f" OR ({notices.FOR_OPERATOR} AND EXISTS (SELECT 1 FROM facts"
        f" WHERE name = '{notices.CURSOR}' AND seq > CAST(nullif(value, 'null') AS BIGINT)))",
    ),
)


def find(
    tx: Transaction, table: PrunedTable, before: int, after: int
) -> tuple[list[int], int | None]:
    """One step's keys, and the key to go on from unless there are no more."""
    keys, room, young, seen = [], STEP_CHARACTERS, 0, 0
    for key, is_old, size in tx.stream(
        f"SELECT {table.key}, {table.at} < ?,"
        f" CASE WHEN {table.at} < ? AND NOT ({table.is_needed}) THEN {table.size} END"
        f" FROM {table.name} WHERE {table.key} > ? ORDER BY {table.key}",
        *(before, before, after),
    ):
        seen, young = seen + 1, 0 if is_old else young + 1
        if size is not None:
            keys.append(key)
            room -= size
        if young >= YOUNG_IN_A_ROW:
            break
        if len(keys) >= STEP_ROWS or room <= 0 or seen >= WINDOW:
            return keys, key
    return keys, None


def delete(tx: Transaction, table: PrunedTable, keys: list[int]) -> None:
    """Triggers take the rows out of the search index."""
    gone = tx.column(
        f"DELETE FROM {table.name} WHERE {table.key} IN ({placeholders(keys)})"
        f" AND NOT ({table.is_needed}) RETURNING {table.key}",
        *keys,
    )
    for name, column in table.dependents:
        tx.execute_many(f"DELETE FROM {name} WHERE {column} = ?", [(key,) for key in gone])


def forget_requests(tx: Transaction, before: int) -> bool:
    """Says whether there may be more."""
    return (
        tx.execute(
            "DELETE FROM requests WHERE (scope, key) IN"
            " (SELECT scope, key FROM requests WHERE at < ? LIMIT ?)",
            *(before, STEP_ROWS),
        )
        == STEP_ROWS
    )


def date_former_peers(tx: Transaction) -> bool:
    """Says whether there may be more."""
    return (
        tx.execute(
            "UPDATE former_peers SET noticed_at = ? WHERE id IN"
            " (SELECT id FROM former_peers WHERE noticed_at IS NULL LIMIT ?)",
            *(tx.now, STEP_ROWS),
        )
        == STEP_ROWS
    )


def forgettable_peers(tx: Transaction, before: int) -> list[str]:
    """One is still needed while mail waits for its heir, or its own mail may yet be answered."""
    old = tx.column(
        "SELECT id FROM former_peers WHERE noticed_at < ?"
        " AND NOT EXISTS (SELECT 1 FROM unclaimed WHERE unclaimed.name = former_peers.name)",
        before,
    )
    if not old:
        return []
    senders = set(
        tx.column(f"SELECT DISTINCT {mailbox.REPLY_TO} FROM messages WHERE {mailbox.OPEN}")
    )
    return [id for id in old if roster.address(id) not in senders]


def forget_peers(tx: Transaction, ids: list[str]) -> None:
    tx.execute_many("DELETE FROM former_peers WHERE id = ?", [(id,) for id in ids])


def forget_empty_mailboxes(tx: Transaction) -> bool:
    """Every peer that ever had mail leaves a counter behind. Says whether there may be more."""
    return (
        tx.execute(
            "DELETE FROM mailboxes WHERE address IN"
            " (SELECT address FROM mailboxes WHERE waiting = 0 AND address LIKE 'peer:%' LIMIT ?)",
            STEP_ROWS,
        )
        == STEP_ROWS
    )


def tenths(tx: Transaction) -> list[int]:
    """The times by which a tenth of the history had happened, two tenths, and so on."""
    first, last = tx.value("SELECT min(seq) FROM journal") or 0, journal.head(tx)
    at = "SELECT at + 1 FROM journal WHERE seq >= ? ORDER BY seq LIMIT 1"
    found = (tx.value(at, first + (last - first) * n // 10) for n in range(1, 11))
    return sorted(set(filter(None, found)))


def compact_search(tx: Transaction) -> bool:
    """A deleted text leaves the index only when that is merged. Says whether there may be more."""
    before = tx.value("SELECT total_changes()")
    for source in SOURCES:
        index = f"search_{source.table}"
        tx.execute(f"INSERT INTO {index} ({index}, rank) VALUES ('merge', ?)", -STEP_PAGES)
    # An idle merge counts as one change.
    return bool(tx.value("SELECT total_changes()") - before > len(SOURCES))
