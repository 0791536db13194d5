"""Runs the rules' SQL, which is written for both databases, on PostgreSQL."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import count
from typing import Any, ParamSpec, TypeVar

import psycopg
from psycopg import errors

from bantou_tx.errors import OverLimit, StoreUnavailable
from bantou_tx.store.postgres.connection import Connection
from bantou_tx.store.postgres.driver import explain
from bantou_tx.store.transaction import Row, Transaction

P = ParamSpec("P")
T = TypeVar("T")

FIRST_FETCH, LARGEST_FETCH = 16, 256


class Broken(StoreUnavailable):
    """The connection has broken, and nothing of the transaction was committed."""


def translated(connection: Connection, error: psycopg.Error) -> Exception:
    # A fatal error can arrive before libpq has seen its socket close.
    if error.diag.severity_nonlocalized in ("FATAL", "PANIC"):
        connection.close()
    if connection.closed:
        return Broken(f"the connection to the store broke: {explain(error)}")
    if isinstance(error, errors.ProgramLimitExceeded):
        return OverLimit("a name or key is too long: on PostgreSQL the limit is about 2,700 bytes")
    if isinstance(error, psycopg.DataError) and "out of range" in str(error):
        return OverflowError(explain(error))
    if isinstance(error, psycopg.OperationalError | errors.ReadOnlySqlTransaction):
        return StoreUnavailable(f"the store failed: {explain(error)}")
    return error


@lru_cache(1024)
def numbered(sql: str) -> str:
    """`?` becomes `$1`, `$2` and so on, outside quotes."""
    numbers = count(1)
    return re.sub(r"'[^']*'|\?", lambda m: f"${next(numbers)}" if m[0] == "?" else m[0], sql)


class PostgresTransaction(Transaction):
    """What a rule sees of a store on PostgreSQL."""

    dialect = "postgresql"
    _cursor: psycopg.Cursor[Row]  # type: ignore[assignment]

    def __init__(self, connection: Connection, now: int, host: str) -> None:
        super().__init__(connection, now)  # type: ignore[arg-type]
        self.host = host
        self._postgres = connection
        self._names = count()

    def _run(self, sql: str, args: Sequence[object] = (), **options: Any) -> psycopg.Cursor[Row]:
        try:
            return self._cursor.execute(numbered(sql), args, **options)
        except psycopg.Error as error:
            raise translated(self._postgres, error) from None

    def execute(self, sql: str, *args: object) -> int:
        return self._run(sql, args).rowcount

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        rows = list(rows)
        try:
            # A pipeline saves round trips, but costs more to set up than a few of them.
            if len(rows) > 3:
                self._cursor.executemany(numbered(sql), rows)
            else:
                for row in rows:
                    self._run(sql, row)
        except psycopg.Error as error:
            raise translated(self._postgres, error) from None

    def load(self, table: str, columns: str, rows: Iterable[Row]) -> int:
        """Adds rows in bulk, and says how many."""
        with self._cursor.copy(f"COPY {table} ({columns}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
        return self._cursor.rowcount

    def insert(self, sql: str, *args: object) -> int:
        return self.value(f"{sql} RETURNING lastval()", *args) or 0

    def rows(self, sql: str, *args: object) -> list[Row]:
        return self._run(sql, args).fetchall()

    def stream(self, sql: str, *args: object) -> Iterator[Row]:
        name, size = f"stream_{next(self._names)}", FIRST_FETCH
        self._run(f"DECLARE {name} NO SCROLL CURSOR FOR {sql}", args, prepare=False)
        while True:
            rows = self._run(f"FETCH {size} FROM {name}", prepare=False).fetchall()
            yield from rows
            if len(rows) < size:
                return
            size = min(size * 2, LARGEST_FETCH)

    def bytes_in_use(self) -> int:
        return int(self.value("SELECT pg_database_size(current_database())"))

    def attempt(self, rule: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        recorded, turn = len(self.changes), self.turn
        control(self._postgres, "SAVEPOINT rule")
        ending = "RELEASE rule"
        try:
            return rule(*args, **kwargs)
        except Exception:
            del self.changes[recorded:]
            ending = "ROLLBACK TO rule; RELEASE rule"
            raise
        finally:
            self.turn = turn
            if not self._postgres.closed:
                control(self._postgres, ending)

    def attempt_without_savepoint(
        self, rule: Callable[P, T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Here any statement that fails spoils the transaction, unless it has a savepoint."""
        return self.attempt(rule, *args, **kwargs)


def control(connection: Connection, sql: str, *expected: type[Exception]) -> None:
    """Goes past psycopg, which forgets its prepared statements at each rollback that it sees."""
    try:
        result = connection.pgconn.exec_(sql.encode())
        if result.status == psycopg.pq.ExecStatus.FATAL_ERROR:
            raise errors.error_from_result(result)
    except expected:
        raise
    except psycopg.Error as error:
        raise translated(connection, error) from None
