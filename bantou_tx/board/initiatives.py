"""Long-lived goals that group tasks and capsules."""

from typing import Literal

from bantou_tx.board.records import Record, Table, transition
from bantou_tx.store import Transaction

Status = Literal["active", "paused", "completed", "abandoned"]


class Initiative(Record, frozen=True):
    title: str
    goal: str
    summary: str
    priority: int
    sources: list[str]
    created_by: str


INITIATIVES = Table("initiatives", "initiative", Initiative, key="place")


def add(tx: Transaction, initiative: Initiative) -> Initiative:
    INITIATIVES.insert(tx, initiative)
    tx.record(
        "initiative.created",
        initiative.created_by,
        initiative=initiative.id,
        status=initiative.status,
    )
    return initiative


def update(tx: Transaction, old: Initiative, new: Initiative, by: str) -> Initiative:
    if new == old:
        return old
    tx.record("initiative.updated", by, initiative=old.id, **transition(old, new))
    return INITIATIVES.update(tx, old, new)
