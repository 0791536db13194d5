"""Commits the agents' `output/` when a task is done, on a branch of its own.

It uses an index of its own too, so the user's checkout is not involved.
"""

import tempfile
from pathlib import Path

from twisted.internet.threads import deferToThread
from twisted.logger import Logger

from bantou_tx.board.tasks import TASKS, Task
from bantou_tx.errors import Conflict
from bantou_tx.mail.mailbox import SYSTEM
from bantou_tx.operations.core import Core
from bantou_tx.workspace.git import GitFailed
from bantou_tx.workspace.repository import Repository

MOST_WAITING = 100

log = Logger()


class Outputs:
    def __init__(self, core: Core, repository: Repository) -> None:
        self._core = core
        self._repository = repository
        self._done: list[str] = []

    def note_done(self, task: str) -> None:
        # Each commit takes all that is there, so one that is skipped or cut off loses no file.
        if len(self._done) < MOST_WAITING:
            self._done.append(task)

    async def step(self) -> None:
        while self._done:
            task = await self._core.store.read(TASKS.get, self._done.pop(0))
            try:
                if outputs := await deferToThread(self._filled):
                    await self._commit(await self._destination(), outputs, task)
            except (GitFailed, Conflict, OSError) as error:
                log.warn("output/ is not committed: {error}", error=error)

    def _filled(self) -> list[str]:
        found = self._core.layout.agents.glob("*/output/")
        return [f"{path.parent.name}/output" for path in found if any(path.iterdir())]

    async def _destination(self) -> Repository:
        """A gitRoot that is no repository is not made one: the workspace gets its own."""
        if await self._repository.head():
            return self._repository
        own = self._core.layout.root / "output.git"
        await self._repository.git.run(own.parent, "init", "--quiet", "--bare", str(own))
        return Repository(self._repository.git, own)

    async def _commit(self, repository: Repository, outputs: list[str], task: Task) -> None:
        branch, agents = self._core.config.landing.output_branch, self._core.layout.agents
        with tempfile.TemporaryDirectory(prefix="bantou-output-") as scratch:
            env = {
                "GIT_DIR": await repository.ask("rev-parse", "--absolute-git-dir"),
                "GIT_WORK_TREE": str(agents),
                "GIT_INDEX_FILE": str(Path(scratch, "index")),
                "GIT_LITERAL_PATHSPECS": "1",
            }
            await repository.git.run(agents, "add", "--", *outputs, env=env)
            tree = (await repository.git.run(agents, "write-tree", env=env)).strip()
        tip = await repository.tip_of(branch)
        if tip and await repository.ask("rev-parse", f"{tip}^{{tree}}") == tree:
            return
        who, title = (_plain(text) for text in (task.assignee or SYSTEM, task.title))
        author = {"GIT_AUTHOR_NAME": f"{who}-agent", "GIT_AUTHOR_EMAIL": f"{who}@bantou.invalid"}
        parents = ("-p", tip) if tip else ()
        subject = f"{who}: {title[:72]}"
        commit = await repository.ask("commit-tree", *parents, "-m", subject, tree, env=author)
        await repository.move(branch, tip, commit)


def _plain(text: str) -> str:
    return " ".join(text.replace("\0", " ").split())
