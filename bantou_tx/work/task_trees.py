"""Which worktree serves which task. One that holds nothing any more serves the next."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

from msgspec import structs
from twisted.internet.defer import DeferredLock

from bantou_tx.git.repository import CheckedOut, GitFailed, Repository
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.private.repositories import PrivateRepositories
from bantou_tx.workspace.progress import SetupProgress, progress_of, record


class TaskTrees:
    """They are `worktree/task.1` and so on, and never move: a virtualenv would break."""

    def __init__(self, layout: Layout, git: Repository, private: PrivateRepositories) -> None:
        self.lock = DeferredLock()
        """Held while one changes hands, or is removed."""
        self._layout = layout
        self._git = git
        self._private = private
        folder = layout.worktree("any").parent
        paths = (file.with_name(file.stem[1:]) for file in sorted(folder.glob(".task.*.json")))
        self.paths = {
            found.task: path for path in paths if (found := progress_of(path)) and found.task
        }
        """By task."""

    async def assign(
        self, task: str, branch: str, start: str, is_spare: Callable[[str], Awaitable[bool]]
    ) -> Path:
        """The worktree is then still to be provided and set up."""
        async with self.lock:
            if task in self.paths:
                return self.paths[task]
            for earlier, path in list(self.paths.items()):
                if await is_spare(earlier):
                    self.paths[task] = self.paths.pop(earlier)
                    await self._switch(path, task, branch, start)
                    return path
            names = (self._layout.worktree(f"task.{number}") for number in count(1))
            path = next(p for p in names if p not in self.paths.values() and not p.exists())
            await record(path, SetupProgress("adding", start, task))
            self.paths[task] = path
            return path

    async def _switch(self, path: Path, task: str, branch: str, start: str) -> None:
        """If this fails or is cut off, the worktree is set aside and made anew."""
        earlier = progress_of(path)
        # The last agent's hooks and settings are not the next one's.
        await self._private.start_afresh(path)
        begun = await record(
            path, SetupProgress("adding", start, task, earlier.made if earlier else {})
        )
        to = (branch,) if await self._git.tip_of(branch) else ("--no-track", "-b", branch, start)
        with suppress(GitFailed, CheckedOut):
            await self._git.require_not_checked_out(branch)
            await self._git.at(path).run("checkout", "--quiet", "--no-overwrite-ignore", *to, "--")
            await record(path, structs.replace(begun, stage="added"))
