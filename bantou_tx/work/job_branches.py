"""Removes the branches of jobs' earlier tasks, of which each night would leave one more."""

from bantou_tx.agents.guards.alarms import WatchedRoutine
from bantou_tx.store import Change, Store
from bantou_tx.times import Clock
from bantou_tx.work.cleaning import Cleaning
from bantou_tx.work.workplaces import Workplaces
from bantou_tx.workspace.layout import Layout


class JobBranches(WatchedRoutine):
    """Looks whenever a job has made a task, and keeps what `bantou clean` would keep."""

    def __init__(self, clock: Clock, store: Store, layout: Layout, workplaces: Workplaces) -> None:
        async def step() -> None:
            await Cleaning(store, layout, workplaces, True, False).remove_branches_of_jobs()

        super().__init__(clock, store, "removing jobs' branches", step)
        self._store = store

    async def start(self) -> None:
        self._store.watch(self._follow, "job.decided")
        if await self.alarm.is_raised():
            self.wake()

    def _follow(self, changes: list[Change]) -> None:
        if any(change.detail["outcome"] == "task" for change in changes):
            self.wake()
