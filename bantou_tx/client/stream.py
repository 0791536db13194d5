"""Pipelined calls and subscriptions over `/ws`. With txaio, it serves Twisted and asyncio alike.

`client.twisted.connect` and `client.asyncio.connect` each give a `Stream`.
"""

from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import aclosing
from typing import Any, Self

import txaio

from bantou_tx.client.address import Address
from bantou_tx.client.errors import (
    RESTART_SECONDS,
    WHILE_STOPPING,
    ClientError,
    Missed,
    NoDaemon,
    Refused,
    may_be_restart,
)
from bantou_tx.client.link import Inbox, Json, RpcSocket, Topic

RETRY_SECONDS = 0.25


class Stream:
    """A client of `/ws` that connects again when the daemon restarts."""

    def __init__(
        self, find: Callable[[], Address], dial: Callable[[Address], Awaitable[RpcSocket]]
    ):
        self.on_lost: Callable[[], object] = lambda: None
        """Called when a subscription begins to wait for the daemon to come back."""
        self._find = find
        self._dial = dial
        self._link: RpcSocket | None = None
        self._topics: set[Topic] = set()
        self._is_closed = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def open(self) -> Self:
        await self._connected()
        return self

    async def close(self) -> None:
        """Ends every subscription's loop."""
        self._is_closed = True
        if link := self._open_link():
            link.sendClose()
            await link.closed

    def call(self, method: str, params: Mapping[str, Any] | None = None) -> Any:
        """Sends at once, and returns a Deferred or a Future: make many before awaiting any."""
        if link := self._open_link():
            return link.call(method, params or {})

        async def reconnected() -> Any:
            return await (await self._connected()).call(method, params or {})

        return txaio.as_future(reconnected)

    async def journal(self, cursor: int | None = None, tail: int = 0) -> AsyncGenerator[Json, None]:
        """Each change after `cursor`, or from `tail` changes ago, once, across restarts.

        Raises Missed where retention has removed some. Its `cursor` goes on from there.
        """
        async with aclosing(self._pages(("journal", None), cursor, tail)) as pages:
            async for page in pages:
                seen = page["cursor"] - len(page["changes"]) - page["missed"]
                for change in page["changes"]:
                    if change["seq"] > seen + 1:
                        raise Missed(change["seq"] - seen - 1, change["seq"] - 1)
                    seen = change["seq"]
                    yield change

    async def turn(self, id: int, tail: bool = False) -> AsyncGenerator[Json, None]:
        """Each of a turn's events, once, until it ends. `tail` skips to its last page so far."""
        async with aclosing(self._pages(("turn", id), None, tail)) as pages:
            async for page in pages:
                for event in page["events"]:
                    yield event
                if page["ended"]:
                    return

    async def _pages(
        self, topic: Topic, cursor: int | None, tail: int
    ) -> AsyncGenerator[Json, None]:
        if topic in self._topics:
            raise ClientError(f"this stream already follows that {topic[0]}: connect another")
        self._topics.add(topic)
        params: Json = {"cursor": cursor, "tail": tail}
        try:
            while inbox := await self._subscribe(topic, params):
                while page := await inbox.next():
                    if page.get("reason") in WHILE_STOPPING:
                        break
                    if "error" in page:
                        raise Refused(page["error"], 0, page["reason"])
                    params = {"cursor": page["cursor"]}
                    yield page
        finally:
            self._topics.remove(topic)
            if self._link:
                self._link.unsubscribe(topic)

    async def _subscribe(self, topic: Topic, params: Json) -> Inbox | None:
        """None once the stream is closed."""
        tries = 0
        while not self._is_closed:
            try:
                return await (await self._connected()).subscribe(topic, params)
            except ClientError as error:
                if not may_be_restart(error) or tries * RETRY_SECONDS > RESTART_SECONDS:
                    raise
            if not tries:
                self.on_lost()
            tries += 1
            await txaio.sleep(RETRY_SECONDS)
        return None

    def _open_link(self) -> RpcSocket | None:
        return self._link if self._link and not self._link.is_gone else None

    async def _connected(self) -> RpcSocket:
        while not self._is_closed:
            if link := self._open_link():
                return link
            # A restart may have moved the daemon to another port.
            dialled = await self._dial(self._find())
            await dialled.opened
            if not (self._is_closed or self._open_link()):
                self._link = dialled
                return dialled
            dialled.sendClose()
        raise NoDaemon("the stream is closed")
