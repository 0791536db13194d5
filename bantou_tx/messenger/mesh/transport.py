"""Posts to another broker over a connection that is kept open."""

from typing import Any, NamedTuple

import treq
from treq.client import HTTPClient
from twisted.internet.defer import Deferred, succeed
from twisted.internet.ssl import optionsForClientTLS
from twisted.web.client import Agent, HTTPConnectionPool
from twisted.web.http_headers import Headers
from twisted.web.iweb import IBodyProducer, IPolicyForHTTPS
from zope.interface import implementer

from bantou_tx.client.trust import failure_in
from bantou_tx.concurrency import timers
from bantou_tx.messenger.mesh import shapes
from bantou_tx.times import Clock
from bantou_tx.web.limits import MOST_BODY_BYTES

CONNECT_SECONDS = 3
ANSWER_SECONDS = 15


class BrokerUnreachable(Exception):
    """The text says why, for the operator."""


class HttpAnswer(NamedTuple):
    status: int
    headers: Headers
    body: bytes


class Transport:
    def __init__(self, reactor: Any, clock: Clock, url: str, trust: Any, name: str = "") -> None:
        """The certificate must be for `name`, or without one for the URL's host."""
        self.url = url
        self._reactor, self._clock = reactor, clock
        self._pool = HTTPConnectionPool(reactor)
        agent = Agent(reactor, _Policy(trust, name), CONNECT_SECONDS, pool=self._pool)
        self._client = HTTPClient(agent)  # type: ignore[arg-type]

    async def post(self, authorization: bytes, body: bytes) -> HttpAnswer:
        posting = Deferred.fromCoroutine(self._post(authorization, body))
        try:
            return await timers.within(self._clock, ANSWER_SECONDS, posting)
        except timers.NoAnswer as error:
            raise BrokerUnreachable(str(error)) from None
        except Exception as error:
            raise BrokerUnreachable(_cause(error)) from None

    async def close(self) -> None:
        await self._pool.closeCachedConnections()

    async def _post(self, authorization: bytes, body: bytes) -> HttpAnswer:
        headers = {b"Authorization": [authorization], b"Content-Type": [b"application/json"]}
        response: Any = await self._client.post(
            self.url + shapes.PATH,
            data=_Whole(body),  # type: ignore[arg-type]
            headers=Headers(headers),
            # A redirect would carry the mail elsewhere.
            allow_redirects=False,
            unbuffered=True,
            reactor=self._reactor,
        )
        received = bytearray()

        def take(chunk: bytes) -> None:
            received.extend(chunk)
            if len(received) > MOST_BODY_BYTES:
                raise BrokerUnreachable(
                    f"its answer is over the limit of {MOST_BODY_BYTES >> 20} MiB"
                )

        await treq.collect(response, take)
        return HttpAnswer(response.code, response.headers, bytes(received))


@implementer(IPolicyForHTTPS)
class _Policy:
    def __init__(self, trust: Any, name: str) -> None:
        self._trust, self._name = trust, name

    def creatorForNetloc(self, hostname: bytes, port: int) -> Any:
        return optionsForClientTLS(self._name or hostname.decode(), trustRoot=self._trust)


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


def _cause(error: BaseException) -> str:
    while reasons := getattr(error, "reasons", None):
        error = reasons[0].value
    if why := failure_in(error):
        return f"TLS failed ({why}); see broker.ca and the names in its certificate"
    return str(error)[:200].rstrip(".") or type(error).__name__
