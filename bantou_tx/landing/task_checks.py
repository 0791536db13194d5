"""Runs the check of each task that is said to be done."""

from bantou_tx import times
from bantou_tx.agents import subjects
from bantou_tx.agents.directory import in_team
from bantou_tx.agents.guards import troubles
from bantou_tx.agents.host import Host
from bantou_tx.board import checks
from bantou_tx.board.tasks import Task
from bantou_tx.concurrency.routine import RETRY_AFTER
from bantou_tx.errors import Refusal, StoreUnavailable
from bantou_tx.landing.checking import Checker, Failure
from bantou_tx.store import Store, Transaction
from bantou_tx.work.workplaces import Workplaces
from bantou_tx.workspace.files import make_private_directory
from bantou_tx.workspace.layout import Layout


class TaskChecks:
    """Finds the directory that holds a task's work, and checks it there."""

    def __init__(
        self, store: Store, host: Host, layout: Layout, workplaces: Workplaces, checker: Checker
    ) -> None:
        self._store = store
        self._host = host
        self._layout = layout
        self._workplaces = workplaces
        self._checker = checker

    async def step(self) -> int | None:
        store, trouble = self._store, None
        for task, worker in await store.read(self._ours):
            try:
                failure = await self._failure_of(task, worker)
            except StoreUnavailable:
                raise
            except (Refusal, OSError) as error:
                trouble = f"The check of task {task.short_id} waits: {error}"
            else:
                await store.write(checks.conclude, task, failure.text if failure else None, in_team)
        await troubles.note(store, "task_check", trouble)
        return times.now(self._workplaces.base.git.runner.clock) + RETRY_AFTER if trouble else None

    def _ours(self, tx: Transaction) -> list[tuple[Task, str | None]]:
        due = ((task, _holder_of_the_work(tx, task)) for task in checks.due(tx))
        return [(task, worker) for task, worker in due if self._host.checks_work_of(tx, worker)]

    async def _failure_of(self, task: Task, worker: str | None) -> Failure | None:
        """Work that has landed is checked on the integration branch, and other work in place."""
        command, places = str(task.check_command), self._workplaces
        if worker is None:
            if tip := await places.base.current():
                return await self._checker.of_commit(command, tip, may_recall=True)
            return await self._checker.of_directory(command, self._checker.tree.home)
        subject = await self._store.read(subjects.of_task, task)
        if here := places.existing(worker, subject) or places.existing(worker, subjects.OWN):
            return await self._checker.of_directory(
                command, await places.worktrees.folder_in(here.path)
            )
        make_private_directory(self._layout.agent_dir(worker))
        return await self._checker.of_directory(command, self._layout.agent_dir(worker))


def _holder_of_the_work(tx: Transaction, task: Task) -> str | None:
    if any(capsule.stage == "landed" for capsule in checks.capsules_of(tx, task)):
        return None
    return task.assignee if task.assignee and in_team(tx, task.assignee) else None
