"""One connection to the brain. It blocks only threads of its own, which no shutdown waits for."""

import os
import socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from threading import Thread
from typing import TYPE_CHECKING, Any, TypeVar

from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from bantou_tx import times
from bantou_tx.brain import tables
from bantou_tx.brain.problems import BrainUnavailable
from bantou_tx.errors import NO_PSYCOPG
from bantou_tx.store.postgres import driver

if TYPE_CHECKING:
    from bantou_tx.brain.tables import Cursor

T = TypeVar("T")

OPTIONS: dict[str, Any] = {
    "connect_timeout": 10,
    "fallback_application_name": "bantou",
    # A router that forgets an idle connection would cost the next read its whole timeout.
    "keepalives_idle": 60,
    # Connection poolers lose prepared statements.
    "prepare_threshold": None,
}


class BrainConnection:
    """A psycopg connection that `close` can cut even while a thread waits on it."""

    def __init__(self, reactor: Any) -> None:
        self._reactor = reactor
        self._connection: Any = None
        self._socket: socket.socket | None = None
        self._is_busy = self._is_closed = False

    def open(self, where: Mapping[str, Any]) -> Deferred[None]:
        """`where` holds arguments of `psycopg.connect`."""
        return self._in_thread(self._connect, where)

    def transact(self, seconds: int, work: Callable[["Cursor"], T]) -> Deferred[T]:
        return self._in_thread(self._transact, seconds, work)

    def close(self) -> None:
        self._is_closed = True
        if self._socket:
            # This wakes a thread that waits for a server that will never answer.
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RD)
        if not self._is_busy:
            for each in filter(None, (self._connection, self._socket)):
                each.close()

    def _connect(self, where: Mapping[str, Any]) -> None:
        with _explained() as psycopg:
            # The text of these errors would quote the URL.
            with suppress(psycopg.ProgrammingError, UnicodeError):
                if (parts := driver.parse(**where)) is not None:
                    self._connection = driver.connect(parts, **OPTIONS)
            if self._connection is None:
                raise BrainUnavailable("its URL is not one that PostgreSQL can read")
            self._socket = socket.socket(fileno=os.dup(self._connection.fileno()))

    def _transact(self, seconds: int, work: Callable[["Cursor"], T]) -> T:
        with _explained(), self._connection.transaction(), self._connection.cursor() as sql:
            # A daemon that is cut off must not leave its locks behind.
            for timeout in ("statement_timeout", "idle_in_transaction_session_timeout"):
                sql.execute(f"SET LOCAL {timeout} = {seconds * times.SECOND:d}")
            tables.create(sql)
            return work(sql)

    def _in_thread(self, work: Callable[..., T], *args: object) -> Deferred[T]:
        result: Deferred[Any] = Deferred()

        def run() -> None:
            outcome: object
            try:
                outcome = work(*args)
            except Exception:
                outcome = Failure()
            self._reactor.callFromThread(finish, outcome)

        def finish(outcome: object) -> None:
            self._is_busy = False
            if self._is_closed:
                self.close()
            else:
                result.callback(outcome)

        self._is_busy = True
        Thread(target=run, name="brain", daemon=True).start()
        return result


@contextmanager
def _explained() -> Iterator[Any]:
    try:
        import psycopg
    except ImportError:
        raise BrainUnavailable(NO_PSYCOPG) from None
    try:
        yield psycopg
    except psycopg.Error as error:
        raise BrainUnavailable(driver.explain(error)) from None
