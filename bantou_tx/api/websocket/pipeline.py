"""Runs a socket's calls: many at once, and never more than a bounded number."""

from collections import deque
from contextlib import suppress
from typing import NamedTuple

from twisted.internet.defer import CancelledError, Deferred
from twisted.logger import Logger

from bantou_tx.api import rpc
from bantou_tx.api.websocket.subscriptions import METHODS, Outlet, Subscriptions
from bantou_tx.operations.declare import Caller
from bantou_tx.operations.dispatch import Dispatcher
from bantou_tx.web import jsonrpc, limits

MOST_RUNNING = 32
MOST_UNANSWERED = 4 * limits.MOST_PER_BATCH

log = Logger()


class _Arrival(NamedTuple):
    message: jsonrpc.RpcMessage
    size: int
    call: jsonrpc.Call | None
    """Unless it is a batch, or malformed."""


class Pipeline:
    """Queues one socket's calls, and stops reading from it while too many are unanswered."""

    def __init__(
        self, dispatcher: Dispatcher, caller: Caller, outlet: Outlet, subscriptions: Subscriptions
    ) -> None:
        self._dispatcher = dispatcher
        self._caller = caller
        self._outlet = outlet
        self._subscriptions = subscriptions
        self._writes = {n for n, op in dispatcher.operations.items() if op.is_rule and not op.reads}
        self._waiting: deque[_Arrival] = deque()
        self._running: set[Deferred[None]] = set()
        self._unanswered = self._bytes = 0
        self._is_advancing = False

    def add(self, text: bytes) -> None:
        message = jsonrpc.parse(text)
        call = None if message.is_batch else next(iter(message.calls), None)
        self._waiting.append(_Arrival(message, len(text), call))
        self._unanswered += 1
        self._bytes += len(text)

    def advance(self) -> None:
        """Starts nothing while the client is not reading its answers."""
        if self._is_advancing:
            return
        self._is_advancing = True
        while self._waiting and len(self._running) < MOST_RUNNING and not self._outlet.is_congested:
            self._start(self._next())
        self._is_advancing = False
        has_room = self._unanswered < MOST_UNANSWERED and self._bytes < limits.MOST_BODY_BYTES
        self._outlet.set_reading(has_room)

    def close(self) -> None:
        """Ends the long polls. A write that has begun runs on."""
        self._waiting.clear()
        for job in list(self._running):
            job.cancel()

    def _next(self) -> list[_Arrival]:
        """Writes that came together go to the store as one job, like a batch."""
        arrivals = [self._waiting.popleft()]
        if self._is_write(arrivals[0]):
            waiting, most = self._waiting, limits.MOST_PER_BATCH
            while waiting and len(arrivals) < most and self._is_write(waiting[0]):
                arrivals.append(waiting.popleft())
        return arrivals

    def _is_write(self, arrival: _Arrival) -> bool:
        return arrival.call is not None and arrival.call.method in self._writes

    def _start(self, arrivals: list[_Arrival]) -> None:
        def finished(_: object) -> None:
            self._running.discard(job)
            self._unanswered -= len(arrivals)
            self._bytes -= sum(arrival.size for arrival in arrivals)
            self.advance()

        job = Deferred.fromCoroutine(self._run(arrivals))
        self._running.add(job)
        job.addBoth(finished)

    async def _run(self, arrivals: list[_Arrival]) -> None:
        call = arrivals[0].call
        with log.failuresHandled("a call on a WebSocket failed"), suppress(CancelledError):
            if call and call.method in METHODS:
                await self._subscriptions.answer(call)
                return
            messages = [arrival.message for arrival in arrivals]
            replies = await rpc.answer_each(self._dispatcher, self._caller, messages)
            self._outlet.send(*filter(None, replies))
