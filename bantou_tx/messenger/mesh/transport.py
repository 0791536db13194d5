"""Posts to another broker over a connection that is kept open."""

from typing import Any

from bantou_tx.messenger.mesh import shapes
from bantou_tx.times import Clock
from bantou_tx.web.outgoing import HttpAnswer, HttpClient, RequestFailed

CONNECT_SECONDS = 3
ANSWER_SECONDS = 15


class BrokerUnreachable(Exception):
    """The text says why, for the operator."""


class Transport(HttpClient):
    """The HTTP client for one other broker."""

    def __init__(self, reactor: Any, clock: Clock, url: str, trust: Any, name: str = "") -> None:
        options = {"connect_seconds": CONNECT_SECONDS, "trust": trust, "name": name}
        super().__init__(reactor, clock, ANSWER_SECONDS, keep_open=True, **options)
        self.url = url

    async def post(self, authorization: bytes, body: bytes) -> HttpAnswer:
        headers = {"Authorization": authorization, "Content-Type": "application/json"}
        try:
            return await self.request("POST", self.url + shapes.PATH, headers, body)
        except RequestFailed as error:
            why = str(error.cause)[:200].rstrip(".") or str(error)
            if error.tls_failure:
                why = f"{error}; see broker.ca and the names in its certificate"
            raise BrokerUnreachable(why) from None
