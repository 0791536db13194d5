"""The methods that only a socket has. A subscription ends when its socket closes."""

from collections.abc import Callable
from typing import Any, Protocol

from msgspec import Raw, json
from twisted.internet.defer import DeferredLock

from bantou_tx.api import rpc
from bantou_tx.api.websocket.feed import Feed
from bantou_tx.api.websocket.feeds import Feeds, notification
from bantou_tx.errors import Forbidden, OverLimit, Refusal
from bantou_tx.operations import journal, turns
from bantou_tx.operations.declare import OK, Caller, Params
from bantou_tx.operations.parameters import Parameters
from bantou_tx.web import jsonrpc
from bantou_tx.web.errors import as_refusal

MOST_SUBSCRIPTIONS = 64

Topic = tuple[str, int | None]
"""A notification's method, and the turn if it is about one."""


class Outlet(Protocol):
    is_congested: bool
    has_closed: bool

    def send(self, *texts: bytes) -> None: ...

    def set_reading(self, has_room: bool) -> None: ...


class FollowTurn(turns.GetTurn):
    cursor: turns.Offset = 0
    tail: bool = False


class Subscriptions:
    """What one socket follows, and whether it attends to approvals."""

    def __init__(self, feeds: Feeds, caller: Caller, outlet: Outlet) -> None:
        self._feeds = feeds
        self._caller = caller
        self._outlet = outlet
        self._followed: dict[Topic, Feed] = {}
        self._leave: Callable[[], None] | None = None
        self._in_order = DeferredLock()

    @property
    def is_congested(self) -> bool:
        return self._outlet.is_congested

    def send(self, text: bytes) -> None:
        self._outlet.send(text)

    async def answer(self, call: jsonrpc.Call) -> None:
        """A subscription's answer is its first page, and goes out before any later one."""

        def reply(outcome: object) -> None:
            if answer := jsonrpc.replies(jsonrpc.RpcMessage([call]), [outcome]):
                self.send(json.encode(answer))

        async with self._in_order:
            try:
                await self._run(call.method, call.params, reply)
            except Exception as error:
                reply(rpc.fault_of(as_refusal(error)))

    def resume(self) -> None:
        for feed in list(self._followed.values()):
            feed.wake()

    def close(self) -> None:
        for topic in list(self._followed):
            self._drop(topic)
        if self._leave:
            self._leave()
            self._leave = None

    def feed_ended(self, feed: Feed, refusal: Refusal | None) -> None:
        topic = next(topic for topic, each in self._followed.items() if each is feed)
        self._drop(topic)
        if refusal:
            told = {"id": topic[1], "error": str(refusal), "reason": refusal.reason}
            self.send(notification(topic[0], told))

    async def _run(self, method: str, raw: Raw, reply: Callable[[object], None]) -> None:
        if self._caller.agent is not None:
            raise Forbidden(f"{method} is for the operator, not an agent")
        params = METHODS[method].decode(raw)
        name, _, verb = method.partition(".")
        topic: Topic = (name, getattr(params, "id", None))
        self._drop(topic)
        if verb == "subscribe":
            await self._subscribe(topic, params, reply)
            return
        if verb == "attend" and not (self._leave or self._outlet.has_closed):
            self._leave = self._feeds.live.attend()
        reply(OK)

    async def _subscribe(self, topic: Topic, params: Any, reply: Callable[[object], None]) -> None:
        feeds = self._feeds
        if len(self._followed) >= MOST_SUBSCRIPTIONS:
            raise OverLimit(f"too many subscriptions: the limit is {MOST_SUBSCRIPTIONS} a socket")
        if topic[0] == "journal":
            changes = await feeds.store.read(journal.read_journal.handler, self._caller, params)
            reply(changes)
            self._follow(topic, lambda: feeds.journal, changes.cursor)
        elif topic[0] == "turn":
            agent, events = await feeds.open_turn(params.id, params.cursor, params.tail)
            reply(events)
            if not events.ended:
                self._follow(topic, lambda: feeds.turn(params.id, agent), events.cursor)
        else:
            reply(feeds.tools_in_use())
            self._follow(topic, lambda: feeds.tools, feeds.live.tool_changes)

    def _follow(self, topic: Topic, feed: Callable[[], Feed], cursor: int) -> None:
        if not self._outlet.has_closed:
            self._followed[topic] = feed()
            self._followed[topic].add(self, cursor)

    def _drop(self, topic: Topic) -> None:
        if feed := self._followed.pop(topic, None):
            feed.remove(self)


METHODS: dict[str, Parameters[Any]] = {
    "journal.subscribe": Parameters(journal.ReadJournal),
    "journal.unsubscribe": Parameters(Params),
    "turn.subscribe": Parameters(FollowTurn),
    "turn.unsubscribe": Parameters(turns.GetTurn),
    "tools.subscribe": Parameters(Params),
    "tools.unsubscribe": Parameters(Params),
    "approval.attend": Parameters(Params),
}
