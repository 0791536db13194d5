"""The store's threads on a database that other daemons write to as well."""

import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IReactorFromThreads

from bantou_tx import times
from bantou_tx.errors import StoreUnavailable
from bantou_tx.store.postgres.database import PAUSE_SECONDS, PostgresDatabase, StoreUnreachable
from bantou_tx.store.postgres.listener import CommitListener
from bantou_tx.store.postgres.transaction import Broken
from bantou_tx.store.threads import Job, Store
from bantou_tx.store.transaction import Change

TRIES = 3
NUDGE = Job(lambda tx: None, Deferred())
"""Makes the writer read the journal. That one thread reports all commits, so they stay in order."""


class SharedStore(Store):
    """A store that also follows others' commits, and retries on a broken connection."""

    is_a_file = False
    fails_whole_commit = (StoreUnreachable,)

    def __init__(
        self,
        path: Path,
        reactor: IReactorFromThreads,
        clock: times.Clock,
        url: str,
        host: str,
        stall_ms: int,
    ) -> None:
        """Nothing is written to `path`, but scratch files go beside it."""
        self._new_database = partial(PostgresDatabase, url, host, stall_ms)
        self._database = self._new_database().migrate()
        self._database.tell = partial(reactor.callFromThread, self._tell, is_own=False)
        self._is_nudged = False
        super().__init__(path, reactor, clock)
        self._listener = CommitListener(self._database, self._nudge)

    def close(self) -> Deferred[None]:
        self._listener.stop()
        return super().close()

    def _open_writer(self) -> Any:
        return self._database

    def _open_reader(self) -> Any:
        return self._new_database()

    def _nudge(self) -> None:
        if not (self._is_nudged or self._closed):
            self._is_nudged = True
            self._writes.put(NUDGE)

    def _commit(self, database: Any, jobs: list[Job]) -> None:
        rules = [job for job in jobs if job is not NUDGE]
        if len(rules) < len(jobs):
            self._is_nudged = False
            try:
                database.catch_up()
            except StoreUnavailable:
                time.sleep(PAUSE_SECONDS)
                self._nudge()
        if rules:
            super()._commit(database, rules)

    def _write(self, database: Any, jobs: list[Job]) -> tuple[list[object], list[Change]]:
        for _ in range(TRIES - 1):
            with suppress(Broken):
                return super()._write(database, jobs)
        return super()._write(database, jobs)

    def _read(self, database: Any, job: Job) -> object:
        for _ in range(TRIES - 1):
            with suppress(Broken):
                return super()._read(database, job)
        return super()._read(database, job)
