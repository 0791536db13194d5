"""One row per change, written in the change's own transaction."""

from msgspec import json

from bantou_tx.store.transaction import Change, Transaction


def append(tx: Transaction, last: int | None = None) -> None:
    """`last` is the journal's head, if the caller knows it."""
    if not tx.changes:
        return
    for seq, change in enumerate(tx.changes, (last or head(tx)) + 1):
        change.seq = seq
    tx.execute_many(
        "INSERT INTO journal (seq, at, kind, agent, turn, detail) VALUES (?, ?, ?, ?, ?, ?)",
        [
            (c.seq, c.at, c.kind, c.agent, c.turn, json.encode(c.detail).decode())
            for c in tx.changes
        ],
    )


def head(tx: Transaction) -> int:
    """The cursor of a follower that has seen everything. Pruning keeps this row."""
    return tx.value("SELECT max(seq) FROM journal") or 0


def after(tx: Transaction, cursor: int, limit: int) -> list[Change]:
    rows = tx.rows(
        "SELECT at, kind, agent, turn, detail, seq FROM journal WHERE seq > ? ORDER BY seq LIMIT ?",
        cursor,
        limit,
    )
    return [
        Change(at, kind, agent, turn, json.decode(detail), seq)
        for at, kind, agent, turn, detail, seq in rows
    ]
