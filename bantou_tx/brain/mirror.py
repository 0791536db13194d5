"""Follows the journal into the brain. Nothing else in the daemon waits for it."""

import socket
from typing import Any

from twisted.internet.defer import Deferred, DeferredLock
from twisted.logger import Logger

from bantou_tx import times
from bantou_tx.agents.guards.alarms import WatchedRoutine
from bantou_tx.brain import backlog, tables
from bantou_tx.brain.link import BrainClient
from bantou_tx.brain.problems import BrainUnavailable
from bantou_tx.concurrency import timers
from bantou_tx.concurrency.routine import Failed, NotYet
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import Brain
from bantou_tx.store import Change, Store
from bantou_tx.text.escaping import one_line

READ_SECONDS = 5
WRITE_SECONDS = 120
FIRST_RETRY = times.SECOND
LONGEST_RETRY = times.MINUTE

log = Logger()


class Mirror:
    """Copies new records to the brain, and knows whether it is behind or failing."""

    def __init__(self, reactor: Any, clock: times.Clock, store: Store, config: LiveConfig) -> None:
        self._clock = clock
        self._store = store
        self._config = config
        locating = DeferredLock()
        self.reader = BrainClient(reactor, clock, READ_SECONDS, locating, config.environ)
        """Reads have a connection of their own, so that they wait for no batch."""
        self._writer = BrainClient(reactor, clock, WRITE_SECONDS, locating, config.environ)
        self.routine = WatchedRoutine(clock, store, "the brain's mirror", self._step)
        self.origin = one_line(f"{socket.gethostname()}:{config.current.workspace}")
        self.is_behind = False
        self.trouble: str | None = None
        self.brain: Brain | None = None
        self._source = ""
        self._seen = self._failures = self._retry_at = 0
        self._catching_up: Deferred[None] | None = None
        """A reload that names another brain cancels this, and the routine goes on."""

    async def start(self) -> None:
        self._store.watch(self._follow)
        self._follow_config()

    async def stop(self) -> None:
        await self.routine.cancel()
        self._hang_up()

    def _follow(self, changes: list[Change]) -> None:
        if self.brain != self._config.current.brain:
            self._follow_config()
        elif self.brain and (
            any(map(backlog.is_mirrored, changes))
            # If the journal were pruned past our position, everything would be copied again.
            or changes[-1].seq - self._seen >= backlog.WINDOW
        ):
            self.is_behind = True
            self.routine.wake()

    def _follow_config(self) -> None:
        self.brain, self.trouble = self._config.current.brain, None
        self._failures = self._retry_at = 0
        self.is_behind = self.brain is not None
        self._hang_up()
        self.routine.wake()

    def _hang_up(self) -> None:
        if self._catching_up:
            self._catching_up.cancel()
        self._writer.hang_up()
        self.reader.hang_up()

    async def _step(self) -> int | None:
        brain, clock = self.brain, self._clock
        if brain is None:
            return None
        if times.is_ahead(self._retry_at, times.now(clock), LONGEST_RETRY):
            raise NotYet(self._retry_at)
        self._catching_up = Deferred.fromCoroutine(self._catch_up(brain))
        try:
            await self._catching_up
        except BrainUnavailable as error:
            if brain is not self.brain or self.routine.is_stopped:
                raise NotYet(None) from None
            raise Failed(str(error), self._back_off(str(error))) from None
        if self.trouble:
            log.info("the brain is back, and has caught up")
        self.trouble, self._failures = None, 0
        return None

    async def _catch_up(self, brain: Brain) -> None:
        store, writer = self._store, self._writer
        source = self._source = self._source or await store.write(backlog.source)
        position = await writer.run(brain, tables.position, source)
        while True:
            self.is_behind = True
            batch = await store.read(backlog.after, position)
            self._seen = batch.position.seq
            if batch.position == position:
                self.is_behind = False
                return
            if await writer.run(brain, tables.add, source, self.origin, position, batch):
                position = batch.position
            else:
                position = await writer.run(brain, tables.position, source)

    def _back_off(self, trouble: str) -> int:
        if trouble != self.trouble:
            log.warn(
                "the brain is unavailable, and will be caught up later: {trouble}", trouble=trouble
            )
        self.trouble, self.is_behind = trouble, True
        self._failures += 1
        wait = timers.backoff(FIRST_RETRY, self._failures, LONGEST_RETRY)
        self._retry_at = times.now(self._clock) + wait
        return self._retry_at
