"""Which cookies have been signed out. The store remembers, so every daemon on it knows."""

from collections.abc import Callable, Sequence
from functools import partial

from twisted.web.http_headers import Headers

from bantou_tx import times
from bantou_tx.concurrency import timers
from bantou_tx.dashboard.cookies import Cookies
from bantou_tx.store import Change, Store, Transaction, facts
from bantou_tx.web.access import Lifeline

FACT = "dashboard.ended"
ENDED = "browser.signed_out"
MOST_REMEMBERED = 1000
"""Past that, all sessions that began before the oldest of them end too."""


class Sessions:
    """A session is the life of one cookie, known by the millisecond in which that expires."""

    def __init__(self, clock: times.Clock, store: Store, cookies: Cookies) -> None:
        self._clock = clock
        self._store = store
        self._cookies = cookies
        self._ended: set[int] = set()
        self._ended_through = 0
        self._connections: dict[Callable[[], None], int] = {}

    async def follow(self) -> Callable[[], None]:
        """Await this before anyone is let in. Call the result to stop."""
        stop = self._store.watch(self._hear, ENDED)
        self._learn(*await self._store.read(_ended))
        return stop

    def of(self, headers: Headers) -> list[int]:
        """Those that a request has a good cookie for."""
        return [each for each in self._cookies.expiries(headers) if not self._is_over(each)]

    def admit(self, headers: Headers) -> bool:
        return bool(self.of(headers))

    async def end(self, headers: Headers) -> None:
        for session in self.of(headers):
            await self._store.write(_end, session)

    def lifeline(self, headers: Headers) -> Lifeline | None:
        """For a connection that outlasts its request, if that came with a cookie."""
        found = self.of(headers)
        return partial(self._close_with, max(found)) if found else None

    def _close_with(self, session: int, close: Callable[[], None]) -> Callable[[], None]:
        left = 0 if self._is_over(session) else session - times.now(self._clock)
        expiry = self._clock.callLater(left / times.SECOND, close)
        self._connections[close] = session

        def forget() -> None:
            timers.cancel(expiry)
            self._connections.pop(close, None)

        return forget

    def _is_over(self, session: int) -> bool:
        return session in self._ended or session <= max(self._ended_through, times.now(self._clock))

    def _hear(self, changes: Sequence[Change]) -> None:
        for change in changes:
            self._learn(change.detail["through"], [change.detail["expiry"]])

    def _learn(self, through: int, ended: list[int]) -> None:
        self._ended_through = max(self._ended_through, through)
        self._ended = {each for each in (*self._ended, *ended) if each > self._ended_through}
        for close, session in list(self._connections.items()):
            if self._is_over(session):
                close()


def _ended(tx: Transaction) -> tuple[int, list[int]]:
    """All up to the first number have ended, and so have those in the list."""
    through, ended = facts.get(tx, FACT, [0, []])
    return through, ended


def _end(tx: Transaction, session: int) -> None:
    through, ended = _ended(tx)
    ended = sorted({*ended, session})
    through = max([through, *ended[:-MOST_REMEMBERED]])
    facts.put(tx, FACT, [through, ended[-MOST_REMEMBERED:]])
    tx.record(ENDED, None, expiry=session, through=through)
