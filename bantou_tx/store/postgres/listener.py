"""Hears that another daemon has committed. What it committed is read from the journal."""

import selectors
import socket
from collections.abc import Callable
from contextlib import closing, suppress
from threading import Event, Thread

import psycopg

from bantou_tx.store.postgres.database import CHANNEL, PostgresDatabase

PAUSE_SECONDS = 0.25


class CommitListener:
    """A thread that calls `nudge` whenever another daemon may have committed."""

    def __init__(self, writer: PostgresDatabase, nudge: Callable[[], None]) -> None:
        self._writer = writer
        self._nudge = nudge
        self._stopped = Event()
        self._stop_reader, self._stop_writer = socket.socketpair()
        Thread(target=self._run, name="listener", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._stop_writer.close()

    def _run(self) -> None:
        with self._stop_reader:
            while not self._stopped.is_set():
                with suppress(psycopg.Error):
                    self._listen()
                self._stopped.wait(PAUSE_SECONDS)

    def _listen(self) -> None:
        with closing(self._writer.new_connection()) as connection, selectors.DefaultSelector() as s:
            connection.execute(f"LISTEN {CHANNEL}")
            s.register(connection, selectors.EVENT_READ)
            s.register(self._stop_reader, selectors.EVENT_READ)
            # Commits made while nobody listened were announced to nobody.
            self._nudge()
            while s.select() and not self._stopped.is_set():
                connection.pgconn.consume_input()
                writers = {notice.extra for notice in iter(connection.pgconn.notifies, None)}
                if writers - {self._writer.id.encode()}:
                    self._nudge()
