"""Sends one post. Loading treq and TLS costs memory, so nothing imports this file at start-up."""

from typing import Any
from urllib.parse import unquote, urlsplit

from treq.client import HTTPClient
from twisted.internet.protocol import Protocol
from twisted.web.client import Agent
from twisted.web.http_headers import Headers

from bantou_tx.notifications.posts import Post


async def send(reactor: Any, url: str, post: Post) -> int:
    """Returns the status. A redirect is not followed, since it would carry the post elsewhere."""
    parts = urlsplit(url)
    login = unquote(parts.username or ""), unquote(parts.password or "")
    response: Any = await HTTPClient(Agent(reactor)).post(  # type: ignore[arg-type]
        parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl(),
        data=post.body,
        headers=Headers({name: [value] for name, value in post.headers.items()}),
        auth=login if any(login) else None,
        allow_redirects=False,
        unbuffered=True,
        reactor=reactor,
    )
    response.original.deliverBody(_HangUp())
    return int(response.code)


class _HangUp(Protocol):
    """The status says all, and a body may have no end."""

    def makeConnection(self, transport: Any) -> None:
        transport.stopProducing()
