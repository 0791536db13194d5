"""What can be followed: the journal, a turn's events, and the tools in use."""

from functools import partial
from typing import Any

from msgspec import json, structs
from twisted.internet.defer import Deferred

from bantou_tx.agents.host import Host
from bantou_tx.agents.views.live import ANY_TOOL, Live
from bantou_tx.api.websocket.feed import Feed, FeedPage
from bantou_tx.operations import journal, turns
from bantou_tx.store import Store

Opening = tuple[str, turns.Events]
"""A turn's agent, and the first page."""


def notification(method: str, params: object) -> bytes:
    return json.encode({"jsonrpc": "2.0", "method": method, "params": params})


class Feeds:
    """The feeds that all sockets share."""

    def __init__(self, reactor: Any, store: Store, live: Live, host: Host) -> None:
        self.reactor = reactor
        self.store = store
        self.live = live
        self._host = host
        self._turns: dict[int, Feed] = {}
        self._opening: dict[tuple[int, int, bool], list[Deferred[Opening]]] = {}
        self.journal = Feed(reactor, self._read_journal, lambda wake: store.watch(lambda _: wake()))
        self.tools = Feed(reactor, self._read_tools, partial(live.listen, ANY_TOOL))

    def turn(self, id: int, agent: str) -> Feed:
        """Add a follower at once: the feed is forgotten only when its last follower leaves."""
        if id not in self._turns:
            listen = partial(self.live.listen, agent)
            self._turns[id] = Feed(
                self.reactor,
                partial(self._read_turn, id),
                listen,
                lambda: self._turns.pop(id),
            )
        return self._turns[id]

    def open_turn(self, id: int, cursor: int, tail: bool) -> Deferred[Opening]:
        """Viewers often open a turn at the same moment, so they share one read."""
        key = (id, cursor, tail)

        def hand_out(outcome: Any) -> None:
            for waiting in self._opening.pop(key):
                waiting.callback(outcome)

        opened: Deferred[Opening] = Deferred()
        self._opening.setdefault(key, []).append(opened)
        if len(self._opening[key]) == 1:
            Deferred.fromCoroutine(self._read_opening(*key)).addBoth(hand_out)
        return opened

    async def _read_opening(self, id: int, cursor: int, tail: bool) -> Opening:
        turn = await self.store.read(turns.require, id)
        return turn.agent, await turns.read_page(self._host, turn, cursor, tail=tail)

    def tools_in_use(self) -> dict[str, object]:
        live = self.live
        return {"tools": live.tool_names(), "cursor": live.tool_changes}

    async def _read_journal(self, cursor: int) -> FeedPage:
        page = await self.store.read(journal.page_after, cursor)
        return FeedPage(
            notification("journal", page) if page.changes else None, page.cursor, page.more
        )

    async def _read_turn(self, id: int, cursor: int) -> FeedPage:
        turn = await self.store.read(turns.require, id)
        page = await turns.read_page(self._host, turn, cursor)
        params = {"id": id, **structs.asdict(page)}
        told = notification("turn", params) if page.events or page.ended else None
        return FeedPage(told, page.cursor, page.more, is_last=page.ended)

    async def _read_tools(self, cursor: int) -> FeedPage:
        now = self.live.tool_changes
        return FeedPage(notification("tools", self.tools_in_use()) if now != cursor else None, now)
