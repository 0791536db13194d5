"""One WebSocket, with flow control in both directions."""

from collections.abc import Callable
from typing import Any

from autobahn.twisted.resource import WebSocketResource
from autobahn.twisted.websocket import WebSocketServerFactory, WebSocketServerProtocol
from twisted.logger import Logger

from bantou_tx.api.websocket.feeds import Feeds
from bantou_tx.api.websocket.pipeline import Pipeline
from bantou_tx.api.websocket.subscriptions import Subscriptions
from bantou_tx.concurrency import timers
from bantou_tx.operations.declare import Caller
from bantou_tx.operations.dispatch import Dispatcher
from bantou_tx.times import Clock, Timer
from bantou_tx.web import limits
from bantou_tx.web.access import Lifeline

SLICE_BYTES = 8192
STALL_SECONDS = 20
PING_SECONDS = 30
SIGNED_OUT = 4001
TOO_SLOW = 4008
TOO_SLOW_REASON = f"too slow: the limit is {STALL_SECONDS} seconds; reconnect with your cursor"

log = Logger()


class WebSocket(WebSocketServerProtocol):  # type: ignore[misc]
    """Passes one client's calls to its pipeline, and drops a client that is too slow."""

    def __init__(
        self,
        clock: Clock,
        dispatcher: Dispatcher,
        feeds: Feeds,
        caller: Caller,
        lifeline: Lifeline | None,
    ) -> None:
        super().__init__()
        self.is_congested = self.has_closed = False
        self._clock = clock
        self._subscriptions = Subscriptions(feeds, caller, self)
        self._pipeline = Pipeline(dispatcher, caller, self, self._subscriptions)
        self._lifeline = lifeline
        self._cut_lifeline: Callable[[], None] = lambda: None
        self._stall: Timer | None = None
        self._is_reading = True
        self._pieces: list[bytes] = []

    def connectionMade(self) -> None:
        # The HTTP channel was the producer until now.
        self.transport.unregisterProducer()
        self.transport.registerProducer(self, True)
        super().connectionMade()

    def onOpen(self) -> None:
        if self._lifeline and not self.has_closed:
            self._cut_lifeline = self._lifeline(self._sign_out)

    def dataReceived(self, data: bytes) -> None:
        # For each frame, autobahn copies all that follows it.
        for start in range(0, len(data), SLICE_BYTES):
            super().dataReceived(data[start : start + SLICE_BYTES])
        self._pipeline.advance()

    def onMessageFrame(self, payload: list[bytes]) -> None:
        self._pieces += payload

    def onMessageEnd(self) -> None:
        """In place of `onMessage`, around which autobahn makes Deferreds that nobody waits for."""
        pieces, self._pieces = self._pieces, []
        if self.state == self.STATE_OPEN and not self.has_closed:
            self._pipeline.add(b"".join(pieces))

    def onClose(self, wasClean: bool, code: int, reason: str) -> None:
        self._release()

    def send(self, *texts: bytes) -> None:
        """`sendMessage` would hold them to the size limit, which is for what comes in."""
        if self.state == self.STATE_OPEN:
            for text in texts:
                self.sendPreparedMessage(self.factory.prepareMessage(text))

    def set_reading(self, has_room: bool) -> None:
        if has_room != self._is_reading:
            self._is_reading = has_room
            (self.transport.resumeProducing if has_room else self.transport.pauseProducing)()

    def pauseProducing(self) -> None:
        """The transport's buffer is full."""
        if not (self.is_congested or self.has_closed):
            self.is_congested = True
            self._stall = self._clock.callLater(STALL_SECONDS, self._drop_as_slow)

    def resumeProducing(self) -> None:
        self.is_congested = False
        timers.cancel(self._stall)
        self._pipeline.advance()
        self._subscriptions.resume()

    def stopProducing(self) -> None:
        self._release()

    def _drop_as_slow(self) -> None:
        log.warn("dropped the WebSocket of {peer}: {why}", peer=self.peer, why=TOO_SLOW_REASON)
        self.sendClose(TOO_SLOW, TOO_SLOW_REASON)
        self._release()

    def _sign_out(self) -> None:
        self.sendClose(SIGNED_OUT, "signed out")
        self._release()

    def _release(self) -> None:
        self.has_closed = True
        self._cut_lifeline()
        timers.cancel(self._stall)
        self._subscriptions.close()
        self._pipeline.close()


def resource(
    clock: Clock, dispatcher: Dispatcher, feeds: Feeds, caller: Caller, lifeline: Lifeline | None
) -> Any:
    """Takes over the request of a caller whom the gate has let in."""
    factory = WebSocketServerFactory(reactor=feeds.reactor, server=None)
    factory.noisy = False
    factory.protocol = lambda: WebSocket(clock, dispatcher, feeds, caller, lifeline)
    factory.setProtocolOptions(
        webStatus=False,
        failByDrop=False,
        maxFramePayloadSize=limits.MOST_BODY_BYTES,
        maxMessagePayloadSize=limits.MOST_BODY_BYTES,
        # A phone that falls asleep says no goodbye, and must not count as watching.
        autoPingInterval=PING_SECONDS,
        autoPingTimeout=PING_SECONDS,
        closeHandshakeTimeout=STALL_SECONDS,
    )
    return WebSocketResource(factory)
