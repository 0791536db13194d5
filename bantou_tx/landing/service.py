"""Wakes the parts of landing as the journal tells it to."""

from twisted.internet.defer import Deferred, gatherResults

from bantou_tx import times
from bantou_tx.agents.guards import troubles
from bantou_tx.agents.guards.alarms import WatchedRoutine
from bantou_tx.agents.host import Host
from bantou_tx.concurrency.routine import Routine, Step
from bantou_tx.config.live import LiveConfig
from bantou_tx.git.repository import Repository
from bantou_tx.landing.checking import Checker
from bantou_tx.landing.intake import Intake
from bantou_tx.landing.merging import Merger
from bantou_tx.landing.outputs import Outputs
from bantou_tx.landing.publishing import Publisher
from bantou_tx.landing.task_checks import TaskChecks
from bantou_tx.store import Change, Store
from bantou_tx.work.workplaces import Workplaces
from bantou_tx.workspace.layout import Layout

FOLLOWS = (
    "config.loaded",
    "task.",
    "capsule.",
    "turn.finished",
    "agent.placed",
    "agent.removed",
    "branch.moved",
)


class Landing:
    """One routine for each step of landing."""

    def __init__(
        self,
        store: Store,
        host: Host,
        config: LiveConfig,
        layout: Layout,
        workplaces: Workplaces,
        users_git: Repository,
    ) -> None:
        self._store = store
        self._host = host
        self._config = config
        self._clock = clock = users_git.runner.clock
        self._base = base = workplaces.base
        self.checker = checker = Checker(store, config, layout, workplaces)
        self._outputs = Outputs(store, layout, base.git, config.current.landing.output_branch)
        self._intake = self._in_the_queue("intake", Intake(store, host, workplaces).step, "intake")
        merger = Merger(store, host, config, workplaces, checker)
        self._merging = self._in_the_queue("merging", merger.step, "landing")
        publisher = Publisher(store, config, base, users_git)
        self._publishing = self._in_the_queue("publishing", publisher.step, "publishing")
        self._following = self._in_the_queue("following the base", self._look_at_the_base, "base")
        checks = TaskChecks(store, host, layout, workplaces, checker)
        self._checking = WatchedRoutine(clock, store, "checking tasks", checks.step)
        self._committing = WatchedRoutine(clock, store, "committing output/", self._outputs.step)
        self._slow = (
            self._following,
            self._intake,
            self._merging,
            self._publishing,
            self._checking,
        )

    async def start(self) -> None:
        await self._store.write(self._host.take_queue, self._config.current)
        config = self._config.current
        if not (config.git_root and "/" in (config.landing.base or "")):
            await troubles.note(self._store, "base_fetch", None)
        self._base.doubt()
        self._store.watch(self._follow, *FOLLOWS)
        self._host.watch(self._wake)
        self._wake()
        if await self._committing.alarm.is_raised():
            if self._config.current.git_root:
                await self._outputs.note_last_done()
            self._committing.wake()

    async def stop(self) -> None:
        """A check that is cut off runs again after the next start."""
        endings = [self._committing.stop(), *(routine.cancel() for routine in self._slow)]
        await gatherResults([Deferred.fromCoroutine(ending) for ending in endings])

    async def at_rest(self) -> None:
        for routine in (*self._slow, self._committing):
            await routine.at_rest()

    async def finish(self) -> None:
        """Wait for what follows a landing or a finished task."""
        await self._publishing.at_rest()
        await self._committing.at_rest()

    async def _look_at_the_base(self) -> int:
        """Git tells nobody when the user moves a branch. Until they do, a look is four `stat`s."""
        await self._base.refresh()
        return times.now(self._clock) + times.MINUTE

    def _wake(self) -> None:
        for routine in self._slow:
            routine.wake()

    def _in_the_queue(self, name: str, step: Step, trouble: str) -> Routine:
        """`trouble` is the one that the step reports, which ends if the queue goes elsewhere."""

        async def if_lander() -> int | None:
            if await self._store.read(self._host.lands):
                return await step()
            await troubles.note(self._store, trouble, None)
            return None

        return WatchedRoutine(self._clock, self._store, name, if_lander)

    def _follow(self, changes: list[Change]) -> None:
        has_root = bool(self._config.current.git_root)
        for change in changes:
            if change.kind == "task.updated":
                if "checking" in change.detail["fields"]:
                    self._checking.wake()
                if has_root and change.detail["from"] != change.detail["to"] == "done":
                    self._outputs.note_done(change.detail["task"])
                    self._committing.wake()
            elif has_root and change.kind in ("turn.finished", "agent.removed"):
                # A submission that was in transit has arrived, or a reviewer has left.
                self._intake.wake()
            elif change.kind == "agent.placed":
                self._checking.wake()
            elif has_root and change.kind in ("capsule.created", "capsule.updated"):
                self._intake.wake()
                self._merging.wake()
            elif has_root and change.kind in ("capsule.landed", "branch.moved", "config.loaded"):
                self._publishing.wake()
                self._merging.wake()
