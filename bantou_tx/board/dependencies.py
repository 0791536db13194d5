"""Which task waits for which, and which capsule. The graph never has a cycle."""

from collections.abc import Sequence

from bantou_tx.board.records import short
from bantou_tx.errors import Invalid
from bantou_tx.store import Transaction


def relink(tx: Transaction, dependant: str, old: Sequence[str], new: Sequence[str]) -> None:
    added = set(new) - set(old)
    if circular := closing_a_cycle(tx, dependant, added):
        raise Invalid(
            f"{short([dependant])} cannot wait for {short(circular)}: that would make a cycle,"
            " in which it waits for itself"
        )
    tx.execute_many(
        "DELETE FROM dependencies WHERE needed = ? AND dependant = ?",
        [(needed, dependant) for needed in set(old) - set(new)],
    )
    tx.execute_many(
        "INSERT INTO dependencies (needed, dependant) VALUES (?, ?)",
        [(needed, dependant) for needed in added],
    )


def closing_a_cycle(tx: Transaction, dependant: str, needed: set[str]) -> list[str]:
    """Those of `needed` that are `dependant` itself, or wait for it however indirectly."""
    if not needed:
        return []
    return sorted(needed.intersection([dependant, *all_dependants(tx, dependant)]))


def all_dependants(tx: Transaction, needed: str) -> list[str]:
    return tx.column(
        "WITH RECURSIVE waiting (id) AS (SELECT dependant FROM dependencies WHERE needed = ? UNION"
        " SELECT dependant FROM waiting JOIN dependencies ON needed = waiting.id)"
        " SELECT id FROM waiting",
        needed,
    )


def dependants(tx: Transaction, needed: str) -> list[str]:
    return tx.column("SELECT dependant FROM dependencies WHERE needed = ?", needed)
