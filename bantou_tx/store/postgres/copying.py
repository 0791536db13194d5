"""Copies every row of a SQLite store into an empty one on PostgreSQL."""

import sqlite3
from contextlib import closing
from pathlib import Path

from bantou_tx.errors import Conflict
from bantou_tx.store import Transaction
from bantou_tx.store.database import Database
from bantou_tx.store.postgres.transaction import PostgresTransaction

# The search index is built again by the first search.
_TABLES = (
    "SELECT name FROM sqlite_master WHERE type = 'table'"
    " AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'search_*' ORDER BY name"
)
_NUMBERED = (
    "SELECT table_name::text, column_name::text FROM information_schema.columns"
    " WHERE table_schema = current_schema() AND is_identity = 'YES'"
)


def copy(path: Path, tx: Transaction) -> dict[str, int]:
    """Returns how many rows each table has."""
    assert isinstance(tx, PostgresTransaction)
    Database.open(path).close()
    with closing(sqlite3.connect(path)) as source:
        tables = [name for (name,) in source.execute(_TABLES)]
        if any(tx.row(f"SELECT 1 FROM {table} LIMIT 1") for table in tables):
            raise Conflict("the store on PostgreSQL is in use already: copy into an empty database")
        counts = {table: _copy_table(source, tx, table) for table in tables}
        # A number that pruning has freed must not be given out again.
        used = dict(source.execute("SELECT name, seq FROM sqlite_sequence"))
    for table, key in tx.rows(_NUMBERED):
        last = max(tx.value(f"SELECT max({key}) FROM {table}") or 0, used.get(table, 0))
        tx.execute("SELECT setval(pg_get_serial_sequence(?, ?), ?, FALSE)", table, key, last + 1)
    tx.execute("DELETE FROM facts WHERE name LIKE 'search.%'")
    return counts


def _copy_table(source: sqlite3.Connection, tx: PostgresTransaction, table: str) -> int:
    columns = ", ".join(row[1] for row in source.execute(f"PRAGMA table_info({table})"))
    # What the triggers would derive is copied too.
    tx.execute(f"ALTER TABLE {table} DISABLE TRIGGER USER")
    count = tx.load(table, columns, source.execute(f"SELECT {columns} FROM {table}"))
    tx.execute(f"ALTER TABLE {table} ENABLE TRIGGER USER")
    tx.execute(f"ANALYZE {table}")
    return count
