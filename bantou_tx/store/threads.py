"""Runs rules off the reactor: writes in order on one thread, reads beside it."""

import sqlite3
from collections.abc import Callable
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any, Concatenate, NamedTuple, NoReturn, ParamSpec, TypeVar

from twisted.internet.defer import Deferred, fail
from twisted.logger import Logger
from twisted.python.failure import Failure

from bantou_tx import times
from bantou_tx.concurrency import timers
from bantou_tx.errors import StoreUnavailable
from bantou_tx.store.database import Database
from bantou_tx.store.held_files import HeldFiles, is_emptied
from bantou_tx.store.transaction import Change, Transaction

P = ParamSpec("P")
T = TypeVar("T")
Watcher = Callable[[list[Change]], object]

READERS = 2
MOST_PER_COMMIT = 500
LONGEST_PAUSE_SECONDS = 30

log = Logger()


class Job(NamedTuple):
    rule: Callable[[Transaction], object]
    result: Deferred[Any]


class Watch(NamedTuple):
    watcher: Watcher
    kinds: tuple[str, ...]
    only_own: bool


class Store:
    """Queues rules for its threads, and hands each commit's changes to its watchers."""

    is_a_file = True
    fails_whole_commit: tuple[type[Exception], ...] = ()
    """Errors that no rule is to blame for."""

    def __init__(self, path: Path, reactor: Any, clock: times.Clock) -> None:
        self.path = path
        self.keeps_retrying = True
        """A daemon that is stopping clears this."""
        self.held_files = HeldFiles()
        """Once one of these is removed or replaced, every write fails."""
        self.lost: Deferred[str] = Deferred()
        """Then this fires, with what to tell the operator."""
        self.write_failure = ""
        """Why the last write was refused, until a change has been committed."""
        self._loss = ""
        self._reactor = reactor
        self._clock = clock
        self._watches: list[Watch] = []
        self._gathered: list[Job] = []
        self._writes: SimpleQueue[Job | None] = SimpleQueue()
        self._reads: SimpleQueue[Job | None] = SimpleQueue()
        self._closed = False
        writer = self._open_writer()
        self._writer = Thread(target=self._write_all, args=(writer,), name="writer", daemon=True)
        self._readers = [
            Thread(target=self._read_all, args=(self._open_reader(),), name="reader", daemon=True)
            for _ in range(READERS)
        ]
        self._stopped: Deferred[None] = Deferred()
        for thread in (self._writer, *self._readers):
            thread.start()

    def write(
        self, rule: Callable[Concatenate[Transaction, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> Deferred[T]:
        """Fires once the rule's changes are on disk. A rule that raises changes nothing."""
        if not (self._gathered or self._closed):
            # Requests that arrived together then share a commit, and the two threads take turns
            # instead of fighting over the interpreter's lock.
            self._reactor.callLater(0, self._hand_in)
        return self._submit(self._gathered.append, lambda tx: rule(tx, *args, **kwargs))

    async def write_with_retry(
        self, rule: Callable[Concatenate[Transaction, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """For what must not be lost, however long the disk stays full."""
        failures = 0
        while True:
            try:
                return await self.write(rule, *args, **kwargs)
            except StoreUnavailable as error:
                if not self.keeps_retrying:
                    raise
                failures += 1
                pause = timers.backoff(1, failures, LONGEST_PAUSE_SECONDS)
                log.error("{error}; trying again in {pause} s", error=error, pause=pause)
            await timers.sleep(self._clock, pause)

    def read(
        self, rule: Callable[Concatenate[Transaction, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> Deferred[T]:
        """The rule sees every write that has fired, and waits for no other."""
        return self._submit(self._reads.put, lambda tx: rule(tx, *args, **kwargs))

    def watch(self, watcher: Watcher, *kinds: str, own: bool = False) -> Callable[[], None]:
        """Hand each commit's changes to `watcher`, in order. Call the result to stop.

        `kinds` keeps only the kinds that start so. `own` leaves out a fleet's other daemons.
        """
        watch = Watch(watcher, kinds, own)
        self._watches.append(watch)
        return lambda: self._watches.remove(watch)

    def close(self) -> Deferred[None]:
        """Finishes the rules that were handed in, and refuses later ones."""
        self._closed = True
        self._hand_in()
        for _ in self._readers:
            self._reads.put(None)
        self._writes.put(None)
        return self._stopped

    def _open_writer(self) -> Database:
        database = Database.open(self.path)
        self.held_files.add(self.path, Path(f"{self.path}-wal"))
        return database

    def _open_reader(self) -> Database:
        return Database(self.path, read_only=True)

    def _submit(self, put: Callable[[Job], None], rule: Callable[[Transaction], T]) -> Deferred[T]:
        if self._closed:
            return fail(StoreUnavailable("the daemon is stopping"))
        result: Deferred[T] = Deferred()
        put(Job(rule, result))
        return result

    def _hand_in(self) -> None:
        for job in self._gathered:
            self._writes.put(job)
        self._gathered.clear()

    def _write_all(self, database: Database) -> None:
        while job := self._writes.get():
            jobs = [job]
            while len(jobs) < MOST_PER_COMMIT and not self._writes.empty():
                if (job := self._writes.get()) is None:
                    self._writes.put(None)
                    break
                jobs.append(job)
            self._commit(database, jobs)
        for reader in self._readers:
            reader.join()
        database.close()
        self._reactor.callFromThread(self._stopped.callback, None)

    def _commit(self, database: Database, jobs: list[Job]) -> None:
        try:
            outcomes, changes = self._write(database, jobs)
        except Exception as error:
            if len(jobs) == 1 or self._loss or isinstance(error, self.fails_whole_commit):
                failures = [_failure(error) for _ in jobs]
                self._reactor.callFromThread(self._written, jobs, failures, [])
            else:
                # One write too large for the disk must not fail the small ones beside it.
                for job in jobs:
                    self._commit(database, [job])
        else:
            self._reactor.callFromThread(self._written, jobs, outcomes, changes)

    def _write(self, database: Database, jobs: list[Job]) -> tuple[list[object], list[Change]]:
        if self._loss:
            raise StoreUnavailable(self._loss)
        # Before the commit, whose checkpoint could make the file long again.
        if self.is_a_file and is_emptied(self.path):
            self._lose(f"{self.path} was emptied", "restore a backup, and start it again")
        with database.writing(times.now(self._clock)) as tx:
            outcomes = [_outcome(tx.attempt, job.rule, tx) for job in jobs]
        # After the commit: a file that has its name now had it while it was written.
        if lost := self.held_files.lost():
            self._lose(f"{lost[0]} was removed or replaced", self._salvage(database, lost))
        return outcomes, tx.changes

    def _lose(self, what: str, advice: str) -> NoReturn:
        self._loss = f"{what} while the daemon ran, so it accepts nothing more; {advice}"
        self._reactor.callFromThread(self.lost.callback, self._loss)
        raise StoreUnavailable(self._loss)

    def _salvage(self, database: Database, lost: list[Path]) -> str:
        """Keep what was accepted before the loss, and say how to carry on with it."""
        try:
            if self.is_a_file:
                # A WAL that stayed behind would be played into the store that replaced ours.
                database.empty_wal()
            if self.path not in lost:
                return "start it again"
            saved = self.path.with_name(f"bantou-saved-{times.now(self._clock)}.db")
            database.save_as(saved)
        except (OSError, sqlite3.Error) as error:
            return f"its store could not be saved: {error}"
        return f"to carry on, rename {saved} to {self.path.name} and start it again"

    def _read_all(self, database: Database) -> None:
        while job := self._reads.get():
            outcome = _outcome(self._read, database, job)
            self._reactor.callFromThread(self._deliver, [job], [outcome], [])
        database.close()

    def _read(self, database: Database, job: Job) -> object:
        with database.reading(times.now(self._clock)) as tx:
            return job.rule(tx)

    def _tell(self, changes: list[Change], is_own: bool = True) -> None:
        present = {change.kind for change in changes}
        for watcher, kinds, only_own in list(self._watches):
            wanted = {kind for kind in present if kind.startswith(kinds)} if kinds else present
            if wanted and (is_own or not only_own):
                with log.failuresHandled("a follower of the journal failed"):
                    watcher([c for c in changes if c.kind in wanted] if kinds else changes)

    def _written(self, jobs: list[Job], outcomes: list[object], changes: list[Change]) -> None:
        # A commit that changes nothing succeeds on a full disk too.
        if changes:
            self.write_failure = ""
        for outcome in outcomes:
            if isinstance(outcome, Failure) and isinstance(outcome.value, StoreUnavailable):
                self.write_failure = str(outcome.value)
        self._deliver(jobs, outcomes, changes)

    def _deliver(self, jobs: list[Job], outcomes: list[object], changes: list[Change]) -> None:
        if changes:
            self._tell(changes)
        for job, outcome in zip(jobs, outcomes, strict=True):
            # A Failure goes to the errbacks.
            job.result.callback(outcome)


def _outcome(function: Callable[..., object], *args: object) -> object:
    try:
        return function(*args)
    except Exception as error:
        return _failure(error)


def _failure(error: Exception) -> Failure:
    # A damaged file raises the base class. Its other subclasses are bugs of ours.
    if type(error) in (sqlite3.OperationalError, sqlite3.DatabaseError):
        return Failure(StoreUnavailable(f"the store failed: {error}"))
    return Failure()
