"""Single values that the daemon remembers: counters, cursors, and what was done once."""

from typing import Any

from msgspec import json

from bantou_tx.store.transaction import Transaction


def get(tx: Transaction, name: str, default: Any = None) -> Any:
    text = tx.value("SELECT value FROM facts WHERE name = ?", name)
    return default if text is None else json.decode(text)


def here(tx: Transaction, name: str) -> str:
    """This host's name for a fact that each host of a fleet keeps separately."""
    return f"{name}@{tx.host}" if tx.host else name


def put(tx: Transaction, name: str, value: object) -> None:
    tx.execute(
        "INSERT INTO facts (name, value) VALUES (?, ?)"
        " ON CONFLICT (name) DO UPDATE SET value = excluded.value",
        name,
        json.encode(value).decode(),
    )
