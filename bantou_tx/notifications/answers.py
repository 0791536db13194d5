"""Follows the ntfy topic to which the buttons publish, for as long as a request waits."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

import msgspec

from bantou_tx import times
from bantou_tx.agents.guards import approvals
from bantou_tx.agents.guards.alarms import WatchedRoutine
from bantou_tx.agents.host import Host
from bantou_tx.concurrency import timers
from bantou_tx.concurrency.background import Background
from bantou_tx.concurrency.routine import Failed, NotYet
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import Notify
from bantou_tx.notifications import buttons
from bantou_tx.notifications.way_out import load_outgoing
from bantou_tx.store import Store

LISTEN_SECONDS = 60
"""A connection may die unnoticed, so each is replaced after this. ntfy keeps what came between."""
PAUSE = 5 * times.SECOND
"""ntfy.sh allows one request in this time."""
LONGEST_PAUSE = times.MINUTE


class _Line(msgspec.Struct):
    event: str
    id: str = ""
    message: str = ""


class Answers:
    """Remembers the last message that it has heard."""

    def __init__(
        self, reactor: Any, clock: times.Clock, store: Store, config: LiveConfig, host: Host
    ) -> None:
        self._reactor, self._clock = reactor, clock
        self._store, self._config, self._host = store, config, host
        self._routine = WatchedRoutine(clock, store, "following notify.answers", self._listen)
        self._writes = Background()
        self._since = "all"
        self._is_open = False
        self._failures = self._next_at = 0

    async def start(self) -> None:
        self._store.watch(lambda _: self._routine.wake(), "approval.asked", "config.loaded")
        self._host.watch(self._routine.wake)
        self._routine.wake()

    async def stop(self) -> None:
        await self._routine.cancel()
        await self._writes.finished()

    async def _listen(self) -> int | None:
        notify = self._config.current.notify
        if not (notify and notify.answers and self._host.leads):
            return None
        if not await self._store.read(approvals.count_pending):
            raise NotYet(None)
        if times.is_ahead(self._next_at, times.now(self._clock), LONGEST_PAUSE):
            raise NotYet(self._next_at)
        self._next_at = times.now(self._clock) + PAUSE
        if trouble := await self._hear_out(notify):
            self._failures += 1
            pause = timers.backoff(PAUSE, self._failures, LONGEST_PAUSE)
            self._next_at = times.now(self._clock) + pause
            raise Failed(trouble, self._next_at)
        self._failures = 0
        return self._next_at

    async def _hear_out(self, notify: Notify) -> str | None:
        """Says what went wrong, if the topic could not be opened."""
        outgoing, topic = await load_outgoing(), notify.answers_at
        query = "&".join(filter(None, (topic.query, urlencode({"since": self._since}))))
        url = topic._replace(path=f"{topic.path}/json", query=query).geturl()
        route = outgoing.Route(self._reactor, self._config.environ)
        client = outgoing.HttpClient(self._reactor, self._clock, LISTEN_SECONDS, route)
        self._is_open = False
        try:
            answer = await client.request("GET", url, {}, b"", read=self._hear)
            trouble = f"status {answer.status}"
        except outgoing.RequestFailed as error:
            trouble = str(error)
        return None if self._is_open else trouble

    def _hear(self, line: bytes) -> None:
        with suppress(msgspec.DecodeError, UnicodeError):
            said = msgspec.json.decode(line, type=_Line)
            self._is_open = True
            self._since = said.id if said.event == "message" else self._since
            notify = self._config.current.notify
            if notify and notify.answers and buttons.is_press(said.message):
                self._writes.run(self._store.write_with_retry(buttons.press, said.message))
