"""The one routine that talks to the forge, on the host that has the merge queue."""

from functools import partial
from typing import Any

from bantou_tx import times
from bantou_tx.agents.guards import troubles
from bantou_tx.agents.guards.alarms import WatchedRoutine
from bantou_tx.agents.host import Host
from bantou_tx.board import pulls, queue
from bantou_tx.board.tasks import Task
from bantou_tx.concurrency.routine import NotYet
from bantou_tx.config.live import LiveConfig
from bantou_tx.errors import Conflict
from bantou_tx.forge import status
from bantou_tx.forge.api.contract import Unavailable
from bantou_tx.forge.attempts import Attempts
from bantou_tx.forge.link import Link
from bantou_tx.forge.polling import Polling
from bantou_tx.forge.pull_requests import PullRequests
from bantou_tx.forge.status import StatusComments
from bantou_tx.forge.taking import Taking
from bantou_tx.forge.tending import Tending
from bantou_tx.git.repository import Repository
from bantou_tx.store import Change, Store, Transaction
from bantou_tx.work.workplaces import Workplaces

FOLLOWS = ("task.", "capsule.", "issue.", "pull.", "turn.finished", "branch.moved")
SHORTEST_PAUSE = 2 * times.SECOND
"""Between polls that webhooks ask for."""
COMMENTS_AT_A_TIME = 10
"""A forge takes them slowly, and pull requests should not wait behind hundreds."""


class ForgeWork(WatchedRoutine):
    """Polls when that is due, and tells the forge of each change to the board."""

    def __init__(
        self,
        reactor: Any,
        store: Store,
        host: Host,
        config: LiveConfig,
        workplaces: Workplaces,
        users_git: Repository,
    ) -> None:
        super().__init__(users_git.runner.clock, store, "following the forge", self._work_once)
        self._store = store
        self._host = host
        self._config = config
        self._base = workplaces.base
        self._link = link = Link(reactor, config, users_git)
        self._attempts = [Attempts(self._clock, lambda: link.settings.poll_ms) for _ in range(3)]
        looks, self._tendings, self._postings = self._attempts
        self._taking = Taking(store, link)
        pull_requests = PullRequests(store, host, config, workplaces, link)
        self._tending = Tending(store, config, workplaces, link, pull_requests)
        self._polling = Polling(store, link, looks, self._taking, pull_requests, self._tending)
        self._comments = StatusComments(store, config, link)
        self._polled_at = self._poll_at = 0
        self._has_board_changed = True
        if self._base.on_forge:
            self._base.on_forge.bring = self._bring_base

    async def start(self) -> None:
        store = self._store
        if self._config.current.forge:
            store.watch(self._follow, *FOLLOWS)
            store.watch(self._reload, "config.loaded")
            store.watch(self._poll_soon, "forge.nudged")
            self._host.watch(self.wake)
        elif await store.read(_unfollowed):
            store.watch(self._follow, "capsule.updated")
        self.wake()

    async def stop(self) -> None:
        """Whatever is cut off is found again after the next start."""
        self.is_stopped = True
        for each in self._attempts:
            # A request that is cut off then ends the step, as an outage does.
            each.keep_only(())
        self._background.cancel()
        await super().stop()

    async def take(self, number: int, repo: str | None) -> Task:
        if not self._config.current.forge:
            raise Conflict('there is no forge to take it from: add "forge" to the config')
        await self._link.open()
        if repo and repo.lower() != self._link.repo:
            raise Conflict(f"that is an issue of {repo}, and the team works on {self._link.repo}")
        return await self._taking.by_hand(number)

    def _follow(self, changes: list[Change]) -> None:
        self._has_board_changed = True
        self.wake()

    def _reload(self, changes: list[Change]) -> None:
        self._link.start_afresh()
        for each in self._attempts:
            each.retry_now()
        self._poll_at = 0
        self._follow(changes)

    def _poll_soon(self, changes: list[Change]) -> None:
        self._poll_at = min(self._poll_at, self._polled_at + SHORTEST_PAUSE)
        self.wake()

    async def _bring_base(self) -> bool:
        """False if the forge is away. Work then goes on from what was fetched last."""
        if self._link.is_resting or not await self._store.read(self._host.lands):
            return False
        try:
            await self._link.open()
            await self._link.fetch_base()
        except Unavailable as error:
            self._link.failed(error)
            self._poll_at = 0
            self.wake()
            return False
        return True

    async def _work_once(self) -> int | None:
        store, link = self._store, self._link
        lands = await store.read(self._host.lands)
        if not (self._config.current.forge and lands):
            await self._report_idleness(lands)
            return None
        if not link.is_resting and self._host.may_run:
            try:
                await link.open()
                await self._catch_up()
            except Unavailable as error:
                if self.is_stopped:
                    raise NotYet(None) from None
                link.failed(error)
                self._poll_at, self._has_board_changed = 0, True
            refusals = [why for each in self._attempts for why in each.troubles]
            await troubles.note(store, "forge_refusal", "\n".join(refusals[:10]) or None)
            await troubles.note(store, "forge", link.trouble)
        elif link.trouble:
            await troubles.note(store, "forge", link.trouble)
        elif not link.is_resting:
            raise NotYet(times.now(self._clock) + link.settings.poll_ms)
        return link.retry_at if link.is_resting else self._poll_at

    async def _catch_up(self) -> None:
        store, link, now = self._store, self._link, times.now(self._clock)
        is_polling = not times.is_ahead(self._poll_at, now, link.settings.poll_ms)
        if is_polling:
            self._polled_at, self._poll_at = now, now + link.settings.poll_ms
            await link.fetch_base()
            await self._base.refresh()
            await self._polling.poll()
        open_ones = [each.capsule for each in await store.read(pulls.all_open)]
        named = {f"The pull request of capsule {id[:8]}": id for id in open_ones}
        self._tendings.keep_only(named)
        self._tending.forget_all_but(set(open_ones))
        for what, id in named.items():
            await self._tendings.make(what, partial(self._tending.tend, id, is_polling))
        if self._has_board_changed:
            await self._comment()
        if is_polling:
            link.worked()

    async def _comment(self) -> None:
        self._has_board_changed, posted = False, 0
        due = await self._store.read(status.due, self._link.repo)
        named = {f"The comment on #{each.issue.number}": each for each in due}
        self._postings.keep_only(named)
        for what, update in named.items():
            if posted == COMMENTS_AT_A_TIME:
                self._follow([])
                return
            if await self._postings.make(what, partial(self._comments.post, update)):
                posted += 1
            else:
                self._has_board_changed = True

    async def _report_idleness(self, lands: bool) -> None:
        """Without a forge, nothing moves the pull requests that were opened with one."""
        waiting = await self._store.read(_unfollowed) if lands else []
        text = (
            f"Nothing follows {', '.join(waiting)}, since the config has no forge."
            " Put it back, or set the tasks to failed."
        )
        await troubles.note(self._store, "forge", text if waiting else None)
        await troubles.note(self._store, "forge_refusal", None)


def _unfollowed(tx: Transaction) -> list[str]:
    return [each.pull_request or each.short_id for each in queue.at_stage(tx, "proposed")[:10]]
