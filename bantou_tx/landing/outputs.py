"""Commits the agents' `output/` when a task is done, on a branch of its own.

It uses an index of its own too, so the user's checkout is not involved.
"""

import tempfile
from pathlib import Path

from twisted.internet.threads import deferToThread
from twisted.logger import Logger

from bantou_tx import times
from bantou_tx.board.tasks import TASKS, Task
from bantou_tx.concurrency import timers
from bantou_tx.concurrency.routine import RETRY_AFTER, Failed
from bantou_tx.errors import Conflict
from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.mail.mailbox import SYSTEM
from bantou_tx.store import Store
from bantou_tx.workspace.layout import Layout

MOST_WAITING = 100

log = Logger()


class Outputs:
    """The tasks that are done and have no such commit yet."""

    def __init__(self, store: Store, layout: Layout, repository: Repository, branch: str) -> None:
        self._store = store
        self._layout = layout
        self._branch = branch
        self._repository = repository
        self._done: list[str] = []
        self._failures = 0

    def note_done(self, task: str) -> None:
        # Each commit takes all that is there, so one that is skipped or cut off loses no file.
        if len(self._done) < MOST_WAITING:
            self._done.append(task)

    async def note_last_done(self) -> None:
        """For the commit that an earlier daemon failed to make."""
        last = "status = 'done' ORDER BY updated_at DESC LIMIT 1"
        self._done += [task.id for task in await self._store.read(TASKS.select, last)]

    async def step(self) -> None:
        while self._done:
            task = await self._store.read(TASKS.get, self._done[0])
            try:
                if outputs := await deferToThread(self._filled):
                    await self._commit(await self._destination(), outputs, task)
            except (GitFailed, Conflict, OSError) as error:
                log.warn("output/ is not committed: {error}", error=error)
                self._failures += 1
                pause = timers.backoff(RETRY_AFTER, self._failures)
                raise Failed(str(error), times.now(self._repository.runner.clock) + pause) from None
            self._failures = 0
            del self._done[0]

    def _filled(self) -> list[str]:
        found = self._layout.agents.glob("*/output/")
        return [f"{path.parent.name}/output" for path in found if any(path.iterdir())]

    async def _destination(self) -> Repository:
        """A gitRoot that is no repository is not made one: the workspace gets its own."""
        if await self._repository.head():
            return self._repository
        own = self._layout.root / "output.git"
        await self._repository.at(own.parent).run("init", "--quiet", "--bare", str(own))
        return self._repository.at(own)

    async def _commit(self, repository: Repository, outputs: list[str], task: Task) -> None:
        branch, agents = self._branch, self._layout.agents
        with tempfile.TemporaryDirectory(prefix="bantou-output-") as scratch:
            git = repository.at(agents).with_variables(
                GIT_DIR=await repository.place("--git-dir"),
                GIT_WORK_TREE=agents,
                GIT_INDEX_FILE=Path(scratch, "index"),
                GIT_LITERAL_PATHSPECS=1,
            )
            await git.run("add", "--", *outputs)
            tree = await git.ask("write-tree")
        tip = await repository.tip_of(branch)
        if tip and await repository.tree_of(tip) == tree:
            return
        who, title = (_plain(text) for text in (task.assignee or SYSTEM, task.title))
        author = repository.committing_as(f"{who}-agent", f"{who}@bantou.invalid", "AUTHOR")
        parents = ("-p", tip) if tip else ()
        subject = f"{who}: {title[:72]}"
        commit = await author.ask("commit-tree", *parents, "-m", subject, tree)
        await repository.move(branch, tip, commit)


def _plain(text: str) -> str:
    return " ".join(text.replace("\0", " ").split())
