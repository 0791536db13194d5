"""Runs transactions in the brain, one at a time and each within a time limit."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from twisted.internet.defer import Deferred, DeferredLock
from twisted.internet.threads import deferToThread

from bantou_tx.brain.connection import BrainConnection
from bantou_tx.brain.problems import BrainUnavailable
from bantou_tx.concurrency import timers
from bantou_tx.config.places import Environ
from bantou_tx.config.schema import Brain
from bantou_tx.times import Clock

if TYPE_CHECKING:
    from bantou_tx.brain.tables import Cursor

P = ParamSpec("P")
T = TypeVar("T")


class BrainClient:
    """Keeps one connection between calls, and connects again if it has broken."""

    def __init__(
        self, reactor: Any, clock: Clock, seconds: int, locating: DeferredLock, environ: Environ
    ) -> None:
        """Clients share the lock `locating`, so that only one of them creates db9's database."""
        self._reactor = reactor
        self._clock = clock
        self._seconds = seconds
        self._locating = locating
        self._environ = environ
        self._one_at_a_time = DeferredLock()
        self._calls: set[Deferred[Any]] = set()
        self._idle: tuple[Brain, BrainConnection] | None = None

    async def run(
        self,
        brain: Brain,
        work: Callable[Concatenate["Cursor", P], T],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """`work` may run twice. Raises BrainUnavailable."""
        call = Deferred.fromCoroutine(self._run(brain, lambda sql: work(sql, *args, **kwargs)))
        self._calls.add(call)
        try:
            return await timers.within(self._clock, self._seconds, call)
        except timers.NoAnswer as error:
            raise BrainUnavailable(str(error)) from None
        finally:
            self._calls.discard(call)

    def hang_up(self) -> None:
        """Cancels what is running. A later call connects again."""
        for call in list(self._calls):
            call.cancel()
        if self._idle:
            self._idle[1].close()
            self._idle = None

    async def _run(self, brain: Brain, work: Callable[["Cursor"], T]) -> T:
        async with self._one_at_a_time:
            idle, self._idle = self._idle, None
            if idle and idle[0] == brain:
                try:
                    return await self._use(brain, idle[1], work)
                except BrainUnavailable:
                    # The server may merely have restarted since the last call.
                    pass
            elif idle:
                idle[1].close()
            return await self._use(brain, await self._connect(brain), work)

    async def _connect(self, brain: Brain) -> BrainConnection:
        reactor = self._reactor
        where = {"conninfo": brain.url}
        if not brain.url:
            db9 = await deferToThread(import_module, "bantou_tx.brain.db9")
            async with self._locating:
                where = await db9.locate(reactor, self._clock, self._seconds, brain, self._environ)
        connection = BrainConnection(reactor)
        try:
            await connection.open(where)
        except BaseException:
            connection.close()
            raise
        return connection

    async def _use(
        self, brain: Brain, connection: BrainConnection, work: Callable[["Cursor"], T]
    ) -> T:
        try:
            result = await connection.transact(self._seconds, work)
        except BaseException:
            connection.close()
            raise
        self._idle = brain, connection
        return result
