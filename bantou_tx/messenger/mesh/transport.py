"""Posts to another broker over a connection that is kept open."""

from typing import Any

from twisted.web.client import HTTPConnectionPool

from bantou_tx.config.places import Environ
from bantou_tx.messenger.mesh import shapes
from bantou_tx.times import Clock
from bantou_tx.web.outgoing import HttpAnswer, HttpClient, RequestFailed
from bantou_tx.web.routing import Route

CONNECT_SECONDS = 3
ANSWER_SECONDS = 15


class BrokerUnreachable(Exception):
    """The text says why, for the operator."""


class Transport:
    """The connection to one other broker, and the certificate that is expected of it."""

    def __init__(
        self, reactor: Any, clock: Clock, url: str, trust: Any, environ: Environ, name: str = ""
    ) -> None:
        """The certificate must be for `name`, or without one for the URL's host."""
        self.url = url
        self._pool = HTTPConnectionPool(reactor)
        # Without TLS, a proxy would read the token and the mail.
        proxies = environ if url.startswith("https:") else {}
        route = Route(reactor, proxies, trust, name, CONNECT_SECONDS, self._pool)
        self._client = HttpClient(reactor, clock, ANSWER_SECONDS, route)

    async def close(self) -> None:
        await self._pool.closeCachedConnections()

    async def post(self, authorization: bytes, body: bytes) -> HttpAnswer:
        headers = {"Authorization": authorization, "Content-Type": "application/json"}
        try:
            return await self._client.request("POST", self.url + shapes.PATH, headers, body)
        except RequestFailed as error:
            why = str(error.cause)[:200].rstrip(".") or str(error)
            if error.tls_failure:
                why = f"{error}; see broker.ca and the names in its certificate"
            raise BrokerUnreachable(why) from None
