"""Tells when a reply has left the daemon, which `Request.finish` does not."""

from typing import Any

from twisted.internet.defer import Deferred
from twisted.web.server import Request

from bantou_tx.concurrency import timers
from bantou_tx.times import Clock
from bantou_tx.web.channel import write_and_pause

FLUSH_SECONDS = 30


class _Backlog:
    """A transport pauses its producer while much is unsent, and resumes it once nothing is."""

    sent: Deferred[None] | None = None

    def pauseProducing(self) -> None:
        self.sent = self.sent or Deferred()

    def resumeProducing(self) -> None:
        if self.sent and not self.sent.called:
            self.sent.callback(None)

    def stopProducing(self) -> None:
        """Klein cancels the handler of a request whose connection is lost."""


async def write_and_flush(request: Request, body: bytes, clock: Clock) -> None:
    """Hangs up on a client that will not read."""
    backlog = _Backlog()
    request.registerProducer(backlog, True)
    write_and_pause(request, body)
    if backlog.sent:
        transport: Any = request.transport
        timer = clock.callLater(FLUSH_SECONDS, transport.abortConnection)
        try:
            await backlog.sent
        finally:
            timers.cancel(timer)
    request.unregisterProducer()
