"""Posts to another broker over a connection that is kept open."""

from typing import Any

from twisted.internet.ssl import optionsForClientTLS
from twisted.web.client import Agent, HTTPConnectionPool
from twisted.web.iweb import IPolicyForHTTPS
from zope.interface import implementer

from bantou_tx.messenger.mesh import shapes
from bantou_tx.times import Clock
from bantou_tx.web.outgoing import HttpAnswer, HttpClient, RequestFailed

CONNECT_SECONDS = 3
ANSWER_SECONDS = 15


class BrokerUnreachable(Exception):
    """The text says why, for the operator."""


@implementer(IPolicyForHTTPS)
class Transport:
    """The connection to one other broker, and the certificate that is expected of it."""

    def __init__(self, reactor: Any, clock: Clock, url: str, trust: Any, name: str = "") -> None:
        """The certificate must be for `name`, or without one for the URL's host."""
        self.url, self._trust, self._name = url, trust, name
        self._pool = HTTPConnectionPool(reactor)
        agent = Agent(reactor, self, CONNECT_SECONDS, pool=self._pool)
        self._client = HttpClient(reactor, clock, ANSWER_SECONDS, agent)

    def creatorForNetloc(self, hostname: bytes, port: int) -> Any:
        return optionsForClientTLS(self._name or hostname.decode(), trustRoot=self._trust)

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
