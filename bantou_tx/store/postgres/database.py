"""One connection to PostgreSQL, made again when it breaks. It blocks, like SQLite's."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psycopg
from psycopg import errors

from bantou_tx.errors import StartupError, StoreUnavailable
from bantou_tx.store import journal
from bantou_tx.store.postgres import ddl
from bantou_tx.store.postgres.connection import Connection, connect
from bantou_tx.store.postgres.driver import explain, parse
from bantou_tx.store.postgres.transaction import Broken, PostgresTransaction, control, translated
from bantou_tx.store.transaction import Change, Transaction

LOCK = int.from_bytes(b"bntx")
CHANNEL = "bantou_journal"
PAGE = 1000
PAUSE_SECONDS = 0.1
RETRY_SECONDS = 10
"""For this long an outage makes callers wait. After that they are refused at once."""

_BEGIN = f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({LOCK})"
# The server's own timeout misses a client that stops in the middle of a statement.
_END_STALLED = f"""
    SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND objid = {LOCK} AND granted AND datname = current_database()
    AND wait_event_type = 'Client'
    AND state_change < clock_timestamp() - current_setting('lock_timeout')::interval
"""


class StoreUnreachable(StoreUnavailable):
    """No connection could be made."""


class PostgresDatabase:
    """Runs one thread's transactions, and passes on what other daemons have committed."""

    def __init__(self, url: str, host: str = "", stall_ms: int = 60_000) -> None:
        """A writer that is silent for `stall_ms` loses its transaction, and so the lock."""
        if (parts := parse(url)) is None:
            raise StartupError(
                '"store" must look like postgresql://user:password@host:5432/database,'
                " with any @, / or % in the password percent-encoded"
            )
        self.id = secrets.token_hex(8)
        self.tell: Callable[[list[Change]], object] = lambda changes: None
        """Called with other daemons' changes, in order, before any later commit of ours."""
        self._parts = parts
        self._host = host
        self._stall_ms = stall_ms
        self._connection: Connection | None = None
        self._down_since: float | None = None
        self._commits = self._seen = 0

    def migrate(self) -> "PostgresDatabase":
        try:
            connection = self._connection = self.new_connection()
            self._lock(connection)
            connection.execute("SET LOCAL idle_in_transaction_session_timeout = '1min'")
            ddl.migrate(connection)
            self._seen = journal.head(PostgresTransaction(connection, 0, self._host))
            connection.execute("COMMIT")
        except psycopg.Error as error:
            self.close()
            raise StartupError(f'cannot open the "store": {explain(error)}') from None
        except StartupError:
            self.close()
            raise
        return self

    def new_connection(self) -> Connection:
        return connect(self._parts, self._stall_ms)

    @contextmanager
    def writing(self, now: int) -> Iterator[Transaction]:
        """One at a time across all daemons, so the journal's numbers are in commit order."""
        with self._transaction(now) as (connection, tx):
            self._lock(connection)
            self._tell_news(tx)
            yield tx
            journal.append(tx, self._seen)
            self._commit(connection, is_news=bool(tx.changes))
            self._seen += len(tx.changes)

    @contextmanager
    def reading(self, now: int) -> Iterator[Transaction]:
        with self._transaction(now) as (connection, tx):
            control(
                connection,
                "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"
                " SET LOCAL idle_in_transaction_session_timeout = '1min'",
            )
            yield tx

    def catch_up(self) -> None:
        with self._transaction(0) as (_, tx):
            self._tell_news(tx)

    def close(self) -> None:
        if self._connection:
            with suppress(psycopg.Error):
                if self._commits:
                    self._connection.execute("DELETE FROM receipts WHERE writer = $1", [self.id])
            self._connection.close()

    @contextmanager
    def _transaction(self, now: int) -> Iterator[tuple[Connection, Transaction]]:
        connection = self._connected()
        try:
            yield connection, PostgresTransaction(connection, now, self._host)
        except psycopg.Error as error:
            raise translated(connection, error) from None
        finally:
            if connection.info.transaction_status != psycopg.pq.TransactionStatus.IDLE:
                with suppress(StoreUnavailable):
                    control(connection, "ROLLBACK")

    def _connected(self) -> Connection:
        while self._connection is None or self._connection.closed:
            self._down_since = self._down_since or time.monotonic()
            try:
                self._connection = self.new_connection()
            except psycopg.Error as error:
                if time.monotonic() > self._down_since + RETRY_SECONDS:
                    raise StoreUnreachable(f"cannot reach the store: {explain(error)}") from None
                time.sleep(PAUSE_SECONDS)
        self._down_since = None
        return self._connection

    def _lock(self, connection: Connection) -> None:
        while True:
            try:
                return control(connection, _BEGIN, errors.LockNotAvailable)
            except errors.LockNotAvailable:
                control(connection, "ROLLBACK")
                # A daemon that logs in as another role cannot be ended, only waited for.
                with suppress(errors.InsufficientPrivilege):
                    connection.execute(_END_STALLED)

    def _tell_news(self, tx: Transaction) -> None:
        while changes := journal.after(tx, self._seen, PAGE):
            self._seen = changes[-1].seq
            self.tell(changes)
            if len(changes) < PAGE:
                return

    def _commit(self, connection: Connection, is_news: bool) -> None:
        self._commits += 1
        notify = f"NOTIFY {CHANNEL}, '{self.id}';" if is_news else ""
        try:
            # A transaction that wrote nothing needs no receipt, and so no flush of the log.
            control(
                connection,
                f"INSERT INTO receipts SELECT '{self.id}', {self._commits}"
                " WHERE pg_current_xact_id_if_assigned() IS NOT NULL"
                f" ON CONFLICT (writer) DO UPDATE SET number = excluded.number; {notify} COMMIT",
            )
        except Broken:
            if not self._was_committed():
                raise

    def _was_committed(self) -> bool:
        """Retries until the store is back, since only the store knows the answer."""
        while True:
            try:
                with self._transaction(0) as (connection, tx):
                    # With the lock, the transaction in question is over one way or the other.
                    self._lock(connection)
                    number = tx.value("SELECT number FROM receipts WHERE writer = ?", self.id)
                    return bool(number == self._commits)
            except StoreUnavailable:
                time.sleep(PAUSE_SECONDS)
