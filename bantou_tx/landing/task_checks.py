"""Runs the check of each task that is said to be done."""

from pathlib import Path

from bantou_tx.agents.directory import in_team
from bantou_tx.agents.host import Host
from bantou_tx.board import checks
from bantou_tx.board.tasks import Task
from bantou_tx.config.live import LiveConfig
from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.landing.checking import SCRATCH, Checker
from bantou_tx.landing.scratch import ScratchWorktree
from bantou_tx.store import Store, Transaction
from bantou_tx.workspace.files import make_private_directory
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.problems import NotPrepared


class TaskChecks:
    """Finds the directory that holds a task's work, and checks it there."""

    def __init__(
        self,
        store: Store,
        host: Host,
        config: LiveConfig,
        layout: Layout,
        repository: Repository,
        checker: Checker,
        scratch: ScratchWorktree,
    ) -> None:
        self._store = store
        self._host = host
        self._config = config
        self._layout = layout
        self._checker = checker
        self._repository = repository
        self._scratch = scratch

    async def step(self) -> None:
        store = self._store
        for task, worker in await store.read(self._ours):
            try:
                failure = await self._failure_of(task, worker)
            except (GitFailed, NotPrepared, OSError) as error:
                failure = f"The check could not run: {error}"
            await store.write(checks.conclude, task, failure, in_team)

    def _ours(self, tx: Transaction) -> list[tuple[Task, str | None]]:
        due = ((task, _holder_of_the_work(tx, task)) for task in checks.due(tx))
        return [(task, worker) for task, worker in due if self._host.checks_work_of(tx, worker)]

    async def _failure_of(self, task: Task, worker: str | None) -> str | None:
        """Work that has landed is checked on the integration branch, and other work in place."""
        assert task.check_command
        config, repository = self._config.current, self._repository
        if worker is None and config.git_root:
            tip = await repository.tip_of(config.landing.branch) or await repository.head()
            if tip:
                async with self._scratch.lock:
                    await self._scratch.start_at(tip)
                    return await self._scratch.failure_of(task.check_command)
        return await self._checker.failure_of(task.check_command, self._place_of(worker))

    def _place_of(self, worker: str | None) -> Path:
        layout = self._layout
        if worker and (layout.worktree(worker) / ".git").exists():
            return layout.worktree(worker)
        place = layout.agent_dir(worker) if worker else layout.home(SCRATCH)
        make_private_directory(place)
        return place


def _holder_of_the_work(tx: Transaction, task: Task) -> str | None:
    if any(capsule.stage == "landed" for capsule in checks.capsules_of(tx, task)):
        return None
    return task.assignee if task.assignee and in_team(tx, task.assignee) else None
