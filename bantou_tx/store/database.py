"""One SQLite connection. It blocks, so only the store's threads and tools use it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from bantou_tx.errors import StartupError
from bantou_tx.store import journal, schema, sqlite_version
from bantou_tx.store.transaction import Transaction


class Database:
    """Begins and ends the transactions of one thread."""

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self._connection = sqlite3.connect(
            path, isolation_level=None, check_same_thread=False, cached_statements=512
        )
        self._connection.execute("PRAGMA synchronous = FULL")
        # Plain fsync leaves the data in the drive's cache on macOS.
        self._connection.execute("PRAGMA fullfsync = ON")
        self._connection.execute("PRAGMA temp_store = MEMORY")
        if read_only:
            self._connection.execute("PRAGMA query_only = ON")

    @classmethod
    def open(cls, path: Path) -> "Database":
        """Create or migrate the store at `path`."""
        if lack := sqlite_version.lack():
            raise StartupError(f"{lack}; {sqlite_version.ADVICE}")
        try:
            # SQLite gives the WAL the same mode as the file.
            path.touch(0o600)
            with closing(cls(path)) as database:
                schema.migrate(database._connection, path)
            return cls(path)
        except (OSError, sqlite3.Error) as error:
            raise StartupError(f"cannot open the store {path}: {error}") from error

    @contextmanager
    def writing(self, now: int) -> Iterator[Transaction]:
        """On leaving, the changes and their journal rows are on disk, or none of them is."""
        self._connection.execute("BEGIN IMMEDIATE")
        try:
            with closing(Transaction(self._connection, now)) as tx:
                yield tx
            tx.attempt(journal.append, tx)
            self._connection.execute("COMMIT")
        finally:
            self._connection.rollback()

    @contextmanager
    def reading(self, now: int) -> Iterator[Transaction]:
        """A consistent view of the last commit."""
        self._connection.execute("BEGIN")
        try:
            with closing(Transaction(self._connection, now)) as tx:
                yield tx
        finally:
            self._connection.rollback()

    def empty_wal(self) -> None:
        """Move what the WAL holds into the file that is open, whatever their names now lead to."""
        self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def save_as(self, path: Path) -> None:
        """It reads the file that is open, so it also saves one that has been removed."""
        path.parent.mkdir(0o700, exist_ok=True)
        path.touch(0o600, exist_ok=False)
        with closing(sqlite3.connect(path)) as copy:
            self._connection.backup(copy)

    def close(self) -> None:
        self._connection.close()
