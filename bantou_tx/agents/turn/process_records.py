"""The children that are alive, so that the next daemon can end them if this one dies."""

from msgspec import json

from bantou_tx.processes.families import ProcessId
from bantou_tx.store import Transaction


def remember(tx: Transaction, agent: str, process: ProcessId) -> None:
    tx.execute(
        "INSERT INTO processes (mark, agent, identity, host) VALUES (?, ?, ?, ?)",
        *(process.mark, agent, json.encode(process).decode(), tx.host),
    )


def forget(tx: Transaction, process: ProcessId) -> None:
    tx.execute("DELETE FROM processes WHERE mark = ?", process.mark)


def has_any(tx: Transaction, agent: str) -> bool:
    return bool(tx.row("SELECT 1 FROM processes WHERE agent = ?", agent))


def remembered(tx: Transaction) -> list[tuple[str, ProcessId]]:
    rows = tx.rows("SELECT agent, identity FROM processes WHERE host = ?", tx.host)
    return [(agent, json.decode(identity, type=ProcessId)) for agent, identity in rows]
