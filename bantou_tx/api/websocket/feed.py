"""Hands what is new to its followers. Each has only a cursor, so a slow one costs no memory."""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, Protocol

from bantou_tx.concurrency.routine import Routine
from bantou_tx.concurrency.timers import sleep
from bantou_tx.errors import Refusal
from bantou_tx.web.errors import as_refusal

# A feed rests after each round, so that many followers take little of the reactor's time.
REST_PER_FOLLOWER_SECONDS = 0.002

Listen = Callable[[Callable[[], object]], Callable[[], None]]


class FeedPage(NamedTuple):
    notification: bytes | None
    """None if it would tell a follower nothing."""
    cursor: int
    has_more: bool = False
    is_last: bool = False


class Follower(Protocol):
    @property
    def is_congested(self) -> bool: ...

    def send(self, text: bytes) -> None: ...

    def feed_ended(self, feed: "Feed", refusal: Refusal | None) -> None: ...


class Feed:
    """Sends one topic to its followers. Those at the same cursor share one read."""

    def __init__(
        self,
        reactor: Any,
        read: Callable[[int], Awaitable[FeedPage]],
        listen: Listen,
        on_last_removed: Callable[[], object] = lambda: None,
    ) -> None:
        self._reactor = reactor
        self._read = read
        self._listen = listen
        self._on_last_removed = on_last_removed
        self._stop_listening: Callable[[], None] = lambda: None
        self._cursors: dict[Follower, int] = {}
        self.wake = Routine(reactor, "a feed", self._serve_all).wake

    def add(self, follower: Follower, cursor: int) -> None:
        if not self._cursors:
            self._stop_listening = self._listen(self.wake)
        self._cursors[follower] = cursor
        self.wake()

    def remove(self, follower: Follower) -> None:
        del self._cursors[follower]
        if not self._cursors:
            self._stop_listening()
            self._on_last_removed()

    async def _serve_all(self) -> None:
        groups = defaultdict(list)
        for follower, cursor in self._cursors.items():
            if not follower.is_congested:
                groups[cursor].append(follower)
        sent = 0
        for cursor, followers in groups.items():
            sent += await self._serve(cursor, followers)
        if sent > 1:
            await sleep(self._reactor, sent * REST_PER_FOLLOWER_SECONDS)

    async def _serve(self, cursor: int, followers: list[Follower]) -> int:
        refusal = None
        try:
            page = await self._read(cursor)
        except Exception as error:
            page, refusal = FeedPage(None, cursor, is_last=True), as_refusal(error)
        if page.has_more:
            self.wake()
        # While the page was read, a follower may have left, or begun again elsewhere.
        followers = [each for each in followers if self._cursors.get(each) == cursor]
        for follower in followers:
            self._cursors[follower] = page.cursor
            if page.notification:
                follower.send(page.notification)
            if page.is_last:
                follower.feed_ended(self, refusal)
        return len(followers) if page.notification else 0
