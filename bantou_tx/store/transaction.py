"""What a rule sees of the store."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ParamSpec, TypeVar

from msgspec import Struct

P = ParamSpec("P")
T = TypeVar("T")
Row = tuple[Any, ...]


class PartlyWritten(Exception):
    """A rule has failed half way, and what it wrote is still there."""


class Change(Struct):
    """One row of the journal."""

    at: int
    kind: str
    """`<concept>.<past tense>`, such as `task.created`."""
    agent: str | None
    """The agent or mailbox that the change concerns."""
    turn: int | None
    """The turn that made the change."""
    detail: dict[str, Any]
    seq: int = 0
    """Its place in the journal, known once it is committed."""


class Transaction:
    """Runs SQL at one fixed `now`, and collects the changes for the journal."""

    dialect = "sqlite"
    host = ""
    """The daemon's name in its fleet. One that has the store to itself has none."""

    def __init__(self, connection: sqlite3.Connection, now: int) -> None:
        self._connection = connection
        self._cursor = connection.cursor()
        self.now = now
        self.changes: list[Change] = []
        self.turn: int | None = None
        """The turn on whose behalf the current rule runs."""
        self._streams: list[sqlite3.Cursor] = []
        self._last_error = ""

    def execute(self, sql: str, *args: object) -> int:
        """Returns how many rows were changed."""
        return self._cursor.execute(sql, args).rowcount

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._connection.executemany(sql, rows)

    def insert(self, sql: str, *args: object) -> int:
        """Returns the new row's integer key."""
        return self._cursor.execute(sql, args).lastrowid or 0

    def rows(self, sql: str, *args: object) -> list[Row]:
        return self._cursor.execute(sql, args).fetchall()

    def stream(self, sql: str, *args: object) -> Iterable[Row]:
        """Rows as they are read, for a rule that may stop early."""
        self._streams.append(self._connection.execute(sql, args))
        return self._streams[-1]

    def close(self) -> None:
        """An unfinished stream would keep its connection on this view of the store."""
        for stream in self._streams:
            stream.close()

    def row(self, sql: str, *args: object) -> Row | None:
        found = self.rows(sql, *args)
        return found[0] if found else None

    def column(self, sql: str, *args: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *args)]

    def value(self, sql: str, *args: object) -> Any:
        """The first column of the first row, or None."""
        found = self.rows(sql, *args)
        return found[0][0] if found else None

    def bytes_in_use(self) -> int:
        """The file itself never shrinks: freed pages are used again."""
        pages: int = self.value("PRAGMA page_count") - self.value("PRAGMA freelist_count")
        return pages * int(self.value("PRAGMA page_size"))

    def record(self, kind: str, agent: str | None = None, /, **detail: object) -> None:
        """Add a row to the journal. `detail` is small: it names records and does not copy them."""
        self.changes.append(Change(self.now, kind, agent, self.turn, detail))

    def attempt(self, rule: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a rule so that, if it raises, it has changed nothing and the transaction goes on."""
        connection, recorded, turn = self._connection, len(self.changes), self.turn
        if not connection.in_transaction:
            # Outside a transaction a savepoint would commit by itself.
            raise sqlite3.OperationalError(self._last_error)
        connection.execute("SAVEPOINT rule")
        try:
            return rule(*args, **kwargs)
        except Exception as error:
            self._last_error = str(error)
            del self.changes[recorded:]
            if connection.in_transaction:
                connection.execute("ROLLBACK TO rule")
            raise
        finally:
            self.turn = turn
            if connection.in_transaction:
                connection.execute("RELEASE rule")

    def attempt_without_savepoint(
        self, rule: Callable[P, T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """A cheaper `attempt`, for rules that mostly refuse before they write.

        One that raises after writing raises `PartlyWritten`, for an `attempt` around it to undo.
        """
        written, recorded, turn = self._connection.total_changes, len(self.changes), self.turn
        try:
            return rule(*args, **kwargs)
        except Exception as error:
            if self._connection.total_changes != written:
                raise PartlyWritten from error
            del self.changes[recorded:]
            raise
        finally:
            self.turn = turn


def placeholders(values: Sequence[object]) -> str:
    """`?, ?, ?` for an `IN (…)`."""
    return ", ".join("?" * len(values))
