"""Posts what needs the operator to their webhook, at least once and never in a flood."""

from typing import Any

from twisted.logger import Logger

from bantou_tx import times
from bantou_tx.agents.guards.alarms import WatchedRoutine
from bantou_tx.agents.host import Host
from bantou_tx.agents.views.live import Live
from bantou_tx.concurrency import timers
from bantou_tx.concurrency.routine import Failed, NotYet
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import Notify
from bantou_tx.notifications import buttons, daily, formats, notices
from bantou_tx.notifications.notices import Backlog, Notification
from bantou_tx.notifications.way_out import load_outgoing
from bantou_tx.store import Change, Store, Transaction, facts

AT_ONCE = 5
THEN_ONE_PER = times.MINUTE
FIRST_RETRY = 5 * times.SECOND
TIMEOUT_SECONDS = 10

log = Logger()


class Notifier:
    """Keeps its place in the journal, and the time at which it may post again."""

    def __init__(
        self,
        reactor: Any,
        clock: times.Clock,
        store: Store,
        config: LiveConfig,
        host: Host,
        live: Live,
    ) -> None:
        self._live = live
        self._reactor = reactor
        self._clock = clock
        self._store = store
        self._config = config
        self._host = host
        self.routine = WatchedRoutine(clock, store, "posting to notify.url", self._step)
        self._notify: Notify | None = None
        self._cursor: int | None = None
        """Ahead of the stored one while the disk is full, so that nothing is posted twice."""
        self._unrecorded: list[Notification] = []
        self._failures = self._retry_at = self._allowance_full_at = 0

    async def start(self) -> None:
        await self._follow_config()
        self._store.watch(self._follow)
        self._host.watch(self.routine.wake)
        self.routine.wake()

    async def stop(self) -> None:
        await self.routine.cancel()

    def alert(self, reason: str, text: str) -> None:
        """For trouble that keeps the store from recording an alert."""
        if self._notify:
            now = times.now(self._clock)
            self._unrecorded.append(Notification(0, now, "alert", None, text, reason))
            self.routine.wake()

    def _follow(self, changes: list[Change]) -> None:
        if self._notify != self._config.current.notify or (
            self._notify and any(map(notices.concerns_operator, changes))
        ):
            self.routine.wake()

    async def _follow_config(self) -> None:
        notify = self._config.current.notify
        if notify or self._host.is_alone:
            self._cursor = await self._store.write(_switch, notify)
        self._notify, self._failures, self._retry_at = notify, 0, 0

    async def _step(self) -> int | None:
        store, clock = self._store, self._clock
        if self._notify != self._config.current.notify:
            await self._follow_config()
        if self._notify is None or self._cursor is None or not self._host.leads:
            return None
        # Another daemon may have led since.
        self._cursor = max(self._cursor, await store.read(facts.get, notices.CURSOR) or 0)
        self._bound_waits(times.now(clock))
        allowed_at = max(self._retry_at, self._allowance_full_at - (AT_ONCE - 1) * THEN_ONE_PER)
        if times.now(clock) < allowed_at:
            raise NotYet(allowed_at)
        backlog = await store.read(notices.after, self._cursor, self._live.attended())
        unrecorded = len(self._unrecorded)
        backlog.notices[:0] = self._unrecorded
        backlog.count += unrecorded
        notify = self._notify
        for post in await store.read(_posts, notify, backlog):
            await self._post(notify, post)
        del self._unrecorded[:unrecorded]
        self._cursor = backlog.cursor
        await store.write(facts.put, notices.CURSOR, self._cursor)
        return await self._report(notify, notify.report_at) if notify.report_at else None

    async def _report(self, notify: Notify, at: str) -> int:
        """Returns when the next is due."""
        if await self._store.read(daily.due, at) <= times.now(self._clock):
            made = await self._store.read(daily.make)
            await self._post(notify, formats.compose(notify, Backlog([made], 1, 0)))
            await self._store.write_with_retry(daily.note_posted, made)
        return await self._store.read(daily.due, at)

    def _bound_waits(self, now: int) -> None:
        """The clock may have been set back."""
        self._retry_at = min(self._retry_at, now + timers.backoff(FIRST_RETRY, self._failures))
        self._allowance_full_at = min(self._allowance_full_at, now + AT_ONCE * THEN_ONE_PER)

    async def _post(self, notify: Notify, post: formats.Post) -> None:
        trouble = await self._send(notify.url, post)
        now = times.now(self._clock)
        if trouble is None:
            self._failures = 0
            self._allowance_full_at = max(self._allowance_full_at, now) + THEN_ONE_PER
        elif not self.routine.is_stopped:
            self._failures += 1
            self._retry_at = now + timers.backoff(FIRST_RETRY, self._failures)
            log.warn(
                "cannot post to notify.url: {trouble}; trying again in {seconds} s",
                trouble=trouble,
                seconds=(self._retry_at - now) // times.SECOND,
            )
        if trouble:
            raise Failed(trouble, self._retry_at)

    async def _send(self, url: str, post: formats.Post) -> str | None:
        """Says what went wrong, if anything did."""
        outgoing = await load_outgoing()
        route = outgoing.Route(self._reactor, self._config.environ)
        client = outgoing.HttpClient(self._reactor, self._clock, TIMEOUT_SECONDS, route)
        try:
            # The status says all, and a body may have no end.
            answer = await client.request("POST", url, post.headers, post.body, read=False)
        except outgoing.RequestFailed as error:
            return str(error)
        return None if 200 <= answer.status < 300 else f"status {answer.status}"


def _switch(tx: Transaction, notify: Notify | None) -> int | None:
    daily.switch(tx, bool(notify and notify.report_at))
    if notify and notify.answers:
        buttons.make_key(tx)
    return notices.switch(tx, notify is not None)


def _posts(tx: Transaction, notify: Notify, backlog: Backlog) -> list[formats.Post]:
    """A request that is to have buttons needs a post of its own."""
    posts: list[formats.Post] = []
    rest = []
    for notice in backlog.notices:
        has_room = notify.answers and len(posts) < AT_ONCE
        if has_room and notice.approval and (its := buttons.of(tx, notice.approval)):
            posts.append(formats.with_buttons(notify, notice.approval, its))
        else:
            rest.append(notice)
    if count := backlog.count - len(posts):
        posts.append(formats.compose(notify, Backlog(rest, count, backlog.cursor)))
    return posts
