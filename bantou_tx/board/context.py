"""Named values in one namespace that every agent shares."""

import zlib
from collections.abc import Iterator

from msgspec import Struct

from bantou_tx.board import listing
from bantou_tx.store import Transaction

COLUMNS = "key, value, updated_by, updated_at, version"


class Entry(Struct, rename="camel"):
    key: str
    value: str
    updated_by: str
    updated_at: int
    version: int
    """Counts the values that the key has had."""


def get(tx: Transaction, key: str) -> Entry | None:
    row = tx.row(f"SELECT {COLUMNS} FROM context WHERE key = ?", key)
    return Entry(*row) if row else None


def page(tx: Transaction, after: int | None, count: int) -> Iterator[tuple[int, Entry]]:
    """In the order that the keys were first set."""
    rows = listing.page(tx, "context", f"seq, {COLUMNS}", {}, "seq", after, count)
    return ((row[0], Entry(*row[1:])) for row in rows)


def put(tx: Transaction, key: str, value: str, by: str, at: int | None = None) -> int:
    """Returns the entry's version."""
    old = get(tx, key)
    is_new = old is None or old.value != value
    version = (old.version if old else 0) + is_new
    tx.execute(
        f"INSERT INTO context ({COLUMNS}) VALUES (?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE SET"
        " value = excluded.value, updated_by = excluded.updated_by,"
        " updated_at = excluded.updated_at, version = excluded.version",
        *(key, value, by, tx.now if at is None else at, version),
    )
    kind, checksum = "context.set" if is_new else "context.confirmed", zlib.crc32(value.encode())
    tx.record(kind, by, key=key, version=version, checksum=checksum)
    return version
