"""What the tasks that have landed cost: all their turns and reviews, whenever those ran."""

from msgspec import Struct

from bantou_tx.agents.guards import spend_sums
from bantou_tx.agents.guards.holds import EVERYONE
from bantou_tx.agents.guards.spend_sums import COLUMNS, Line
from bantou_tx.store import Transaction

# A task may be open still after one of its capsules has landed, and the user may drop its change.
_LANDED = (
    "FROM task_landings LEFT JOIN spend_sums"
    f" ON dimension = 'task' AND scope = '{EVERYONE}' AND key = task AND day = (SELECT max(day)"
    f" FROM spend_sums WHERE dimension = 'task' AND scope = '{EVERYONE}' AND key = task)"
    " WHERE landed_at >= ? AND (SELECT status FROM tasks WHERE id = task) = 'done'"
    " AND 'landed' IN (SELECT stage FROM capsules WHERE task_id = task)"
)


class LandedTask(Struct, rename="camel"):
    id: str
    title: str
    landed_at: int
    spent: Line


def total(tx: Transaction, since: int) -> tuple[int, Line]:
    """How many tasks have landed since a time, and what they cost together."""
    sums = ", ".join(f"coalesce(sum({name}), 0)" for name in COLUMNS)
    [(count, *spent)] = tx.rows(f"SELECT count(*), {sums} {_LANDED}", since)
    return count, spend_sums.line(None, *spent)


def latest(tx: Transaction, since: int, limit: int) -> list[LandedTask]:
    rows = tx.rows(
        "SELECT task, (SELECT title FROM tasks WHERE id = task), landed_at,"
        f" {', '.join(f'coalesce({name}, 0)' for name in COLUMNS)}"
        f" {_LANDED} ORDER BY landed_at DESC, task DESC LIMIT ?",
        *(since, limit),
    )
    return [LandedTask(id, title, at, spend_sums.line(id, *sums)) for id, title, at, *sums in rows]
