"""Makes the worktree and the process for an agent's next task before that task exists."""

from contextlib import suppress

from twisted.internet.defer import CancelledError, Deferred
from twisted.logger import Logger

from bantou_tx import times
from bantou_tx.agents import directory, subjects
from bantou_tx.agents.guards import disk, holds
from bantou_tx.agents.guards.alarms import WatchedRoutine
from bantou_tx.agents.turn.supervisor import Supervisor
from bantou_tx.concurrency import timers
from bantou_tx.concurrency.routine import NotYet
from bantou_tx.config.live import LiveConfig
from bantou_tx.errors import Refusal
from bantou_tx.store import Change, Store, Transaction
from bantou_tx.work.workplaces import Workplaces, unannounced

AFTER = times.SECOND
"""A turn that has just begun gets the machine first."""
MOST = 4
TURNS_READ = 200
STOP_SECONDS = 1.5
NOBODY = ""

log = Logger()


class Spares(WatchedRoutine):
    """Keeps one for each agent that has had a task of late, or until then one for nobody."""

    def __init__(
        self,
        clock: times.Clock,
        store: Store,
        config: LiveConfig,
        workplaces: Workplaces,
        supervisor: Supervisor,
    ) -> None:
        super().__init__(clock, store, "preparing spare worktrees", self._look)
        self._store = store
        self._config = config
        self._places = workplaces
        self._trees = workplaces.tasks
        self._supervisor = supervisor
        self._due: int | None = None
        self._failed: dict[str, str] = {}
        """By agent, the commit at which its spare could not be prepared."""
        self._stopped: set[str | None] = set()
        """The operator has stopped these agents, and they have had no turn since."""
        self._trees.end_processes_in = supervisor.pool.vacate_worktree

    async def start(self) -> None:
        kinds = "turn.launched", "task.updated", "branch.moved", "config.loaded", "agent.stopped"
        self._store.watch(self._follow, *kinds)
        self._follow([])

    async def stop(self) -> None:
        """A checkout gets a moment to finish, since one that is cut off is left for the user."""
        self.is_stopped = True
        ending = Deferred.fromCoroutine(self._call_all_off())
        limit = self._places.base.git.runner.reactor.callLater(STOP_SECONDS, ending.cancel)
        with suppress(CancelledError):
            await ending
        timers.cancel(limit)
        self._background.cancel()
        await super().stop()

    async def _call_all_off(self) -> None:
        async with self._trees.lock:
            for path in list(self._trees.spares):
                await self._trees.call_off(path)

    def _follow(self, changes: list[Change]) -> None:
        for change in changes:
            if change.kind == "agent.stopped":
                self._stopped.add(change.agent)
            elif change.kind == "turn.launched":
                self._stopped.discard(change.agent)
            elif change.kind == "config.loaded":
                self._failed.clear()
        if self._due is None:
            self._due = times.now(self._clock) + AFTER
            self.wake()

    async def _look(self) -> None:
        if self._due and times.is_ahead(self._due, times.now(self._clock), AFTER):
            raise NotYet(self._due)
        self._due = None
        await self._places.at_rest()
        workers = await self._store.read(_recent_workers)
        for spare in self._trees.spares.values():
            if spare.agent and spare.agent not in workers:
                spare.agent = None
        for agent in workers or [NOBODY]:
            if await self._may_prepare(agent) and not self.is_stopped:
                await self._prepare(agent, is_latest=workers[:1] == [agent])

    async def _may_prepare(self, agent: str) -> bool:
        hold = await self._store.read(holds.on, [holds.EVERYONE, agent])
        return not (hold or agent in self._stopped or disk.shortage(self._config.current, ""))

    async def _prepare(self, agent: str, is_latest: bool) -> None:
        """A failure is left for a task to meet, and to report."""
        trees, tip = self._trees, None
        try:
            tip = await self._places.base.current()
            if tip is None or self._failed.get(agent) == tip:
                return
            path = trees.spare_of(agent)
            if agent == NOBODY:
                if not (path and trees.spares[path].commit == tip):
                    await trees.prepare_spare(agent, tip, self._places.has_served, None)
                return
            # Otherwise each landing would cost a setup for every agent.
            may_lag = path and self._config.current.worktree.setup and not is_latest
            if not may_lag or trees.ready_for(agent, tip):
                await self._start_process(agent)
        except (Refusal, OSError) as error:
            self._failed[agent] = tip or ""
            log.info("no spare worktree is ready: {why}", why=error)

    async def _start_process(self, agent: str) -> None:
        """Its launch is what prepares the worktree."""
        role = self._supervisor.role_of(agent)
        await role.next_subject()
        launch = await role.launch(subjects.SPARE, unannounced)
        if launch and await self._may_prepare(agent) and not self.is_stopped:
            path = self._trees.spare_of(agent)
            if path and self._trees.spares[path].is_set_up and launch.cwd.is_relative_to(path):
                self._supervisor.pool.start_in_spare(agent, launch)


def _recent_workers(tx: Transaction) -> list[str]:
    """The latest first."""
    rows = tx.rows("SELECT agent, subject FROM turns ORDER BY id DESC LIMIT ?", TURNS_READ)
    agents = dict.fromkeys(agent for agent, subject in rows if subjects.is_task(subject))
    return [agent for agent in agents if directory.in_team(tx, agent)][:MOST]
