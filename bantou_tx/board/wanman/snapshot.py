"""A private copy of a wanman database. All of it blocks.

Even a read-only connection creates or changes the -shm file beside a database, and an immutable
one misses what is in the WAL. So SQLite never sees the original.
"""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bantou_tx.board.records import LAST_CHARACTER
from bantou_tx.errors import Invalid

Fields = dict[str, Any]

ATTEMPTS = 5
SUFFIXES = ("", "-wal", "-journal")


class WanmanDatabase:
    """A temporary copy and the connection to it. `close` deletes the copy."""

    def __init__(self, path: Path, scratch: Path) -> None:
        """The copy goes in `scratch`. Raises OSError or sqlite3.Error if it cannot be read."""
        self._directory = Path(tempfile.mkdtemp(prefix="import-", dir=scratch))
        copy = self._directory / "wanman.db"
        self._connection = sqlite3.connect(":memory:", check_same_thread=False)
        try:
            _copy(path, copy)
            self._connection.execute("ATTACH ? AS wanman", (str(copy),))
            self._connection.text_factory = lambda data: data.decode(errors="replace")
            self._connection.row_factory = sqlite3.Row
            if not {"id", "from", "to", "delivered"} <= self._columns("messages"):
                raise Invalid("it is not a wanman database, as it lacks wanman's messages table")
        except Exception:
            self.close()
            raise

    def rows(self, table: str) -> Iterator[Fields]:
        """In the order that they were added. An early wanman has fewer tables and columns."""
        if self._columns(table):
            yield from map(dict, self._connection.execute(f"SELECT * FROM {table} ORDER BY rowid"))

    def resolve(self, table: str, prefix: object) -> str | None:
        """The one id that starts with `prefix`."""
        if not prefix or not isinstance(prefix, str) or not self._columns(table):
            return None
        found = self._connection.execute(
            f"SELECT id FROM {table} WHERE id >= ? AND id < ? ORDER BY id LIMIT 2",
            (prefix.lower(), prefix.lower() + LAST_CHARACTER),
        )
        ids = [row["id"] for row in found]
        return ids[0] if len(ids) == 1 or prefix in ids else None

    def close(self) -> None:
        self._connection.close()
        shutil.rmtree(self._directory)

    def _columns(self, table: str) -> set[str]:
        found = self._connection.execute("SELECT name FROM pragma_table_info(?)", (table,))
        return {row["name"] for row in found}


def _copy(path: Path, copy: Path) -> None:
    path = path.resolve()
    if not path.is_file():
        raise Invalid("it is not a file" if path.exists() else "there is no such file")
    with path.open("rb") as file:
        if file.read(16) != b"SQLite format 3\0":
            raise Invalid("it is not a wanman database, nor any SQLite database")
    for _ in range(ATTEMPTS):
        before = _stamps(path)
        for suffix in SUFFIXES:
            Path(f"{copy}{suffix}").unlink(missing_ok=True)
            if suffix in before:
                shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
        # A checkpoint between two of the copies would leave them at odds.
        if _stamps(path) == before:
            return
    raise Invalid("it keeps changing: stop wanman first")


def _stamps(path: Path) -> dict[str, tuple[int, int]]:
    files = {suffix: Path(f"{path}{suffix}") for suffix in SUFFIXES}
    stats = {suffix: file.stat() for suffix, file in files.items() if file.exists()}
    return {suffix: (stat.st_size, stat.st_mtime_ns) for suffix, stat in stats.items()}
