"""HTTP requests to other servers. treq costs memory, so nothing imports this file at start-up."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import treq
from treq.client import HTTPClient
from twisted.internet.defer import Deferred, succeed
from twisted.internet.protocol import Protocol
from twisted.web.http_headers import Headers
from twisted.web.iweb import IBodyProducer
from zope.interface import implementer

from bantou_tx.client.trust import failure_in
from bantou_tx.concurrency import timers
from bantou_tx.errors import OverLimit
from bantou_tx.times import Clock
from bantou_tx.web.limits import MOST_BODY_BYTES
from bantou_tx.web.routing import ProxyFailed, Route


class RequestFailed(Exception):
    """Its text quotes neither the URL nor a header. The text of its `cause` may."""

    def __init__(self, cause: BaseException) -> None:
        while reasons := getattr(cause, "reasons", None):
            cause = reasons[0].value
        self.cause, self.tls_failure = cause, failure_in(cause)
        text = (
            str(cause)
            if isinstance(cause, timers.NoAnswer | OverLimit | ProxyFailed)
            else type(cause).__name__
        )
        super().__init__(f"TLS failed ({self.tls_failure})" if self.tls_failure else text)


Read = bool | Callable[[bytes], object]
"""Whether the answer's body is read. A function is given each line of it as that comes."""


class HttpAnswer(NamedTuple):
    status: int
    headers: Headers
    body: bytes


class HttpClient:
    """Makes requests within limits of time and size. It follows no redirect."""

    def __init__(self, reactor: Any, clock: Clock, seconds: int, route: Route) -> None:
        self._reactor, self._clock, self._seconds = reactor, clock, seconds
        self._client: Any = HTTPClient(route)  # type: ignore[arg-type]

    async def request(
        self, method: str, url: str, headers: Mapping[str, Any], body: bytes, *, read: Read = True
    ) -> HttpAnswer:
        """Raises RequestFailed, also when cancelled."""
        asking = Deferred.fromCoroutine(self._request(method, url, headers, body, read))
        try:
            return await timers.within(self._clock, self._seconds, asking)
        except Exception as error:
            raise RequestFailed(error) from None

    async def _request(
        self, method: str, url: str, headers: Mapping[str, Any], body: bytes, read: Read
    ) -> HttpAnswer:
        parts = urlsplit(url)
        login = unquote(parts.username or ""), unquote(parts.password or "")
        response = await self._client.request(
            method,
            parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl(),
            data=_Whole(body) if body else None,
            headers=dict(headers),
            auth=login if any(login) else None,
            # A redirect would carry the body and the credentials elsewhere.
            allow_redirects=False,
            unbuffered=True,
            reactor=self._reactor,
        )
        received = bytearray()

        def take(chunk: bytes) -> None:
            received.extend(chunk)
            if len(received) > MOST_BODY_BYTES:
                raise OverLimit(f"its answer is over the limit of {MOST_BODY_BYTES >> 20} MiB")
            if callable(read) and b"\n" in chunk:
                *lines, received[:] = received.split(b"\n")
                for line in lines:
                    read(bytes(line))

        if read:
            await treq.collect(response, take)
        else:
            response.deliverBody(_HangUp())
        return HttpAnswer(response.code, response.headers, bytes(received))


class _HangUp(Protocol):
    def makeConnection(self, transport: Any) -> None:
        transport.stopProducing()


@implementer(IBodyProducer)
class _Whole:
    """Leaves in one packet with the headers. Twisted's own would wait for a delayed ACK."""

    def __init__(self, body: bytes) -> None:
        self.length = len(body)
        self._body = body

    def startProducing(self, consumer: Any) -> Deferred[None]:
        consumer.write(self._body)
        return succeed(None)

    def pauseProducing(self) -> None:
        """All is written at once."""

    resumeProducing = stopProducing = pauseProducing
