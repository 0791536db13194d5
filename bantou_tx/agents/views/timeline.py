"""Which turns ran in a window of time, found without reading those outside it."""

from msgspec import Struct

from bantou_tx.store import Transaction
from bantou_tx.times import MINUTE

LONG = 60 * MINUTE
"""The few turns that took longer are in the index `turns_that_were_long`."""


class Span(Struct, rename="camel"):
    id: int
    agent: str
    started_at: int
    finished_at: int | None
    outcome: str | None


def narrowed(tx: Transaction, since: int, until: int, most: int) -> int:
    """A start from which about `most` turns end in the window, unless fewer do from `since`."""
    one_too_many = tx.value(
        "SELECT finished_at FROM turns WHERE finished_at > ? AND finished_at <= ?"
        " ORDER BY finished_at DESC LIMIT 1 OFFSET ?",
        *(since, until, most),
    )
    return since if one_too_many is None else int(min(one_too_many, until - 1))


def spans(tx: Transaction, since: int, until: int) -> list[Span]:
    """Those that ran at any moment of the window, whenever they began or ended. Oldest first."""
    found = [
        *_begun_by(tx, until, "finished_at > ? AND finished_at <= ?", since, until + LONG),
        *_begun_by(
            tx, until, f"finished_at > ? AND finished_at - started_at > {LONG}", until + LONG
        ),
        *_begun_by(tx, until, "finished_at IS NULL"),
    ]
    return sorted(found, key=lambda span: span.id)


def last_activity(tx: Transaction, until: int) -> int | None:
    """When the last turn ended that was over by then."""
    found: int | None = tx.value(
        "SELECT finished_at FROM turns WHERE finished_at <= ? ORDER BY finished_at DESC LIMIT 1",
        until,
    )
    return found


def _begun_by(tx: Transaction, until: int, where: str, *args: int) -> list[Span]:
    rows = tx.rows(
        "SELECT id, agent, started_at, finished_at, outcome FROM turns"
        f" WHERE {where} AND started_at <= ?",
        *(*args, until),
    )
    return [Span(*row) for row in rows]
