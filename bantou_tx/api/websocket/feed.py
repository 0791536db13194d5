"""Hands what is new to its followers. Each has only a cursor, so a slow one costs no memory."""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, Protocol

from twisted.internet.defer import Deferred

from bantou_tx.concurrency.timers import sleep
from bantou_tx.errors import Refusal
from bantou_tx.web.errors import as_refusal

# After a round, so that a crowd takes a small and fixed share of the reactor's time.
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
    """Followers at the same cursor share one read and one encoding."""

    def __init__(
        self,
        reactor: Any,
        read: Callable[[int], Awaitable[FeedPage]],
        listen: Listen,
        deserted: Callable[[], object] = lambda: None,
    ) -> None:
        self._reactor = reactor
        self._read = read
        self._listen = listen
        self._deserted = deserted
        self._stop_listening: Callable[[], None] = lambda: None
        self._cursors: dict[Follower, int] = {}
        self._is_stirred = self._is_pumping = False

    def add(self, follower: Follower, cursor: int) -> None:
        if not self._cursors:
            self._stop_listening = self._listen(self.stir)
        self._cursors[follower] = cursor
        self.stir()

    def remove(self, follower: Follower) -> None:
        del self._cursors[follower]
        if not self._cursors:
            self._stop_listening()
            self._deserted()

    def stir(self) -> None:
        self._is_stirred = True
        if not self._is_pumping:
            self._is_pumping = True
            Deferred.fromCoroutine(self._pump())

    async def _pump(self) -> None:
        while self._is_stirred:
            self._is_stirred = False
            groups = defaultdict(list)
            for follower, cursor in self._cursors.items():
                if not follower.is_congested:
                    groups[cursor].append(follower)
            sent = 0
            for cursor, followers in groups.items():
                sent += await self._serve(cursor, followers)
            if sent > 1:
                await sleep(self._reactor, sent * REST_PER_FOLLOWER_SECONDS)
        self._is_pumping = False

    async def _serve(self, cursor: int, followers: list[Follower]) -> int:
        refusal = None
        try:
            page = await self._read(cursor)
        except Exception as error:
            page, refusal = FeedPage(None, cursor, is_last=True), as_refusal(error)
        self._is_stirred |= page.has_more
        # While the page was read, a follower may have left, or begun again elsewhere.
        followers = [each for each in followers if self._cursors.get(each) == cursor]
        for follower in followers:
            self._cursors[follower] = page.cursor
            if page.notification:
                follower.send(page.notification)
            if page.is_last:
                follower.feed_ended(self, refusal)
        return len(followers) if page.notification else 0
