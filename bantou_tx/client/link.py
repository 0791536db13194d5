"""One WebSocket to the daemon, in terms that Twisted and asyncio share."""

import json
import re
from collections import deque
from collections.abc import Callable, Mapping
from itertools import count
from typing import Any

import txaio

from bantou_tx.client.address import Address
from bantou_tx.client.calls import outcome_of, request_of
from bantou_tx.client.errors import ClientError, Disconnected, NoDaemon, Refused

MOST_UNREAD_PAGES = 64
KEEP_ALIVE = {"autoPingInterval": 30, "autoPingTimeout": 60, "openHandshakeTimeout": 30}

Json = dict[str, Any]
Topic = tuple[str, int | None]


def factory_options(address: Address) -> Json:
    scheme = "wss" if address.is_tls else "ws"
    headers = {"Authorization": f"Bearer {address.token}"} if address.token else {}
    return {"url": f"{scheme}://{address.authority}{address.path}/ws", "headers": headers}


class Inbox:
    """One subscription's pages. Once it has ended, the reader subscribes again from its cursor."""

    def __init__(self) -> None:
        self.pages: deque[Json] = deque()
        self.has_ended = False
        self._news: Any = None

    def wake(self) -> None:
        news, self._news = self._news, None
        if news is not None:
            _settle(news)

    async def next(self) -> Json | None:
        while not (self.pages or self.has_ended):
            self._news = txaio.create_future()
            await self._news
        return self.pages.popleft() if self.pages else None


class RpcSocket:
    """One connection: mixed into autobahn's protocol for the framework in use."""

    sendMessage: Callable[[bytes], None]
    sendClose: Callable[[], None]

    def __init__(self) -> None:
        super().__init__()
        self.opened = txaio.create_future()
        self.closed = txaio.create_future()
        self.is_gone = False
        self._ids = count()
        self._answers: dict[int, tuple[Any, Callable[[Json], None] | None]] = {}
        self._inboxes: dict[Topic, Inbox] = {}

    def call(
        self, method: str, params: Mapping[str, Any], then: Callable[[Json], None] | None = None
    ) -> Any:
        """`then` is given the result before any later message is looked at."""
        if self.is_gone:
            return txaio.create_future_error(NoDaemon("the connection is closed"))
        id, answer = next(self._ids), txaio.create_future()
        self.sendMessage(json.dumps(request_of(id, method, params), ensure_ascii=False).encode())
        self._answers[id] = (answer, then)
        return answer

    async def subscribe(self, topic: Topic, params: Json) -> Inbox:
        inbox = Inbox()

        def begin(first: Json) -> None:
            inbox.pages.append(first)
            self._inboxes[topic] = inbox

        await self.call(f"{topic[0]}.subscribe", {"id": topic[1], **params}, begin)
        return inbox

    def unsubscribe(self, topic: Topic) -> None:
        if (inbox := self._inboxes.pop(topic, None)) and not self.is_gone:
            inbox.has_ended = True
            method, params = f"{topic[0]}.unsubscribe", {"id": topic[1]}
            notification = {"jsonrpc": "2.0", "method": method, "params": params}
            self.sendMessage(json.dumps(notification).encode())

    def onOpen(self) -> None:
        _settle(self.opened)

    def onMessage(self, payload: bytes, isBinary: bool) -> None:
        message = json.loads(payload)
        if "method" in message:
            self._notified((message["method"], message["params"].get("id")), message["params"])
            return
        # An answer with no id refuses a message that could not be read at all.
        if message["id"] is None:
            self._fail_calls(str(outcome_of(message)))
            return
        answer, then = self._answers.pop(message["id"], (None, None))
        if answer is None or txaio.is_called(answer):
            return
        outcome = outcome_of(message)
        if then and not isinstance(outcome, Refused):
            then(outcome)
        _settle(answer, outcome)

    def onClose(self, wasClean: bool, code: int | None, reason: str | None) -> None:
        self.is_gone = True
        reason = reason or "the connection was closed"
        _settle(self.opened, _refusal(reason))
        self._fail_calls(reason)
        for inbox in list(self._inboxes.values()):
            inbox.has_ended = True
            inbox.wake()
        _settle(self.closed)

    def _notified(self, topic: Topic, page: Json) -> None:
        if inbox := self._inboxes.get(topic):
            inbox.pages.append(page)
            if len(inbox.pages) >= MOST_UNREAD_PAGES:
                self.unsubscribe(topic)
            inbox.wake()

    def _fail_calls(self, why: str) -> None:
        answers, self._answers = self._answers, {}
        text = f"no answer ({why}): the request may or may not have been carried out"
        for answer, _ in answers.values():
            _settle(answer, Disconnected(text))


def _settle(future: Any, outcome: object = None) -> None:
    """Fires it with a result or an error, unless it has fired or was cancelled."""
    if not txaio.is_called(future):
        (txaio.reject if isinstance(outcome, ClientError) else txaio.resolve)(future, outcome)


def _refusal(reason: str) -> ClientError:
    if status := re.search(r"upgrade failed \[?\(?(40[13])", reason):
        text = "the daemon did not let this caller in: send its token"
        return Refused(text, int(status[1]), "unauthorized")
    return NoDaemon(f"no daemon answers ({reason})")
