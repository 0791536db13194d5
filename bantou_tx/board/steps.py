"""What has happened to each task besides its turns: reviews, checks, landings and endings.

The journal has much the same, but it is pruned, cannot be read by task, and keeps no text.
"""

from typing import Literal

from msgspec import Struct

from bantou_tx.mail.mailbox import SYSTEM
from bantou_tx.store import Transaction
from bantou_tx.text.quoting import clipped

LONGEST_TEXT = 20_000
"""Enough for all that is kept of a check's output."""

Kind = Literal[
    "assigned",
    "released",
    "edited",
    "submitted",
    "approved",
    "rejected",
    "returned",
    "check_passed",
    "check_failed",
    "proposed",
    "landed",
    "dropped",
    "abandoned",
    "blocked",
    "failed",
    "done",
    "reopened",
]


class Step(Struct, omit_defaults=True):
    kind: Kind
    by: str
    at: int | None = None
    """Left out of those that an earlier release recorded."""
    turn: int | None = None
    """The turn that took it."""
    capsule: str | None = None
    commit: str | None = None
    text: str = ""
    """The reason, the check or its output, the new assignee, or the fields that were edited."""


def add(
    tx: Transaction,
    task: str | None,
    kind: Kind,
    text: str = "",
    *,
    by: str = SYSTEM,
    capsule: str | None = None,
    commit: str | None = None,
) -> None:
    """Nothing is kept of a capsule that has no task."""
    if task:
        tx.execute(
            "INSERT INTO task_steps (task, kind, actor, at, turn, capsule, head, text)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            *(task, kind, by, tx.now, tx.turn, capsule, commit, clipped(text, LONGEST_TEXT)),
        )


def newest(tx: Transaction, task: str, count: int) -> list[Step]:
    rows = tx.rows(
        "SELECT kind, actor, at, turn, capsule, head, text FROM task_steps WHERE task = ?"
        " ORDER BY seq DESC LIMIT ?",
        *(task, count),
    )
    return [Step(*row) for row in rows]
