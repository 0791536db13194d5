"""Which worktree serves which task. One that holds nothing any more serves the next."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from msgspec import structs
from twisted.internet.defer import CancelledError, Deferred, DeferredLock, succeed

from bantou_tx.git.repository import CheckedOut, GitFailed, Repository
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.private.directory import Position
from bantou_tx.workspace.progress import SetupProgress, progress_of, record, uncommitted
from bantou_tx.workspace.surroundings import Surroundings
from bantou_tx.workspace.worktrees import Worktrees

HasServed = Callable[[str], Awaitable[bool]]
"""Says whether a task is over, and its worktree holds nothing that has not landed."""


@dataclass
class Spare:
    """A worktree that serves no task, and is on no branch."""

    agent: str | None = None
    """Whose setup and process it has. Empty for nobody's, and None if that is not known."""
    commit: str = ""
    is_set_up: bool = False
    is_called_off: bool = False
    setup: Deferred[None] | None = None
    preparing: DeferredLock = field(default_factory=DeferredLock)


class TaskTrees:
    """They are `worktree/task.1` and so on, and never move: a virtualenv would break."""

    def __init__(self, layout: Layout, git: Repository, worktrees: Worktrees) -> None:
        self.lock = DeferredLock()
        """Held while one changes hands, or is removed."""
        self.end_processes_in: Callable[[Path], Awaitable[None]] = lambda path: succeed(None)
        self._layout = layout
        self._git = git
        self._worktrees = worktrees
        self._private = worktrees.private
        folder = layout.worktrees
        paths = (file.with_name(file.stem[1:]) for file in sorted(folder.glob(".task.[0-9]*.json")))
        tasks = {path: found.task for path in paths if (found := progress_of(path))}
        self.paths = {task: path for path, task in tasks.items() if task}
        """By task."""
        self.spares = {path: Spare() for path, task in tasks.items() if not task}

    def spare_of(self, agent: str) -> Path | None:
        return next((path for path, spare in self.spares.items() if spare.agent == agent), None)

    def ready_for(self, agent: str, commit: str) -> Path | None:
        """The agent's spare, if that is set up at this commit."""
        path = self.spare_of(agent)
        spare = self.spares[path] if path else Spare()
        return path if spare.is_set_up and spare.commit == commit else None

    async def assign(
        self, agent: str, task: str, branch: str, start: str, has_served: HasServed
    ) -> Path:
        """Unless its progress says that it is ready, it is then to be provided and set up."""
        async with self.lock:
            if task in self.paths:
                return self.paths[task]
            ready = self.ready_for(agent, start)
            is_at_hand = ready and await self._is_at(ready, start)
            if ready and is_at_hand and await self._begin_branch(ready, task, branch, start):
                return ready
            for path in self._spares_for(agent, start, of_others=True):
                await self.call_off(path)
                if await self._is_at(path, start):
                    await self._private.start_afresh(path)
                    if await self._begin_branch(path, task, branch, start):
                        return path
                if await self.is_untouched(path):
                    await self._check_out(path, task, branch, start)
                    return path
            path = await self._served(has_served) or self._unused()
            await self._check_out(path, task, branch, start)
            return path

    async def prepare_spare(
        self, agent: str, start: str, has_served: HasServed, where: Surroundings | None
    ) -> Path | None:
        """Without `where`, it is only checked out. None if a task has taken it meanwhile."""
        if ready := self.ready_for(agent, start):
            return ready
        async with self.lock:
            path = await self._next_spare(agent, start, has_served)
            if path is None:
                return None
            is_unused = self.spares.get(path, Spare()).agent == ""
            if not (is_unused and await self._is_at(path, start)):
                await self._check_out(path, "", None, start)
            spare = self.spares[path] = Spare(agent, start)
            await spare.preparing.acquire()
        try:
            await self._worktrees.provide(path, None, start)
            if where and not spare.is_called_off:
                spare.setup = Deferred.fromCoroutine(self._worktrees.set_up_once(path, where))
                with suppress(CancelledError):
                    await spare.setup
                    spare.is_set_up = not spare.is_called_off
        finally:
            spare.setup = None
            spare.preparing.release()
        return self.ready_for(agent, start)

    async def call_off(self, path: Path) -> None:
        """Ends what runs in a spare, but lets a checkout finish. Call it with the lock held."""
        spare = self.spares[path]
        setup, spare.setup = spare.setup, None
        spare.is_set_up, spare.is_called_off = False, True
        if setup:
            setup.cancel()
        await spare.preparing.run(lambda: None)
        await self.end_processes_in(path)

    async def is_untouched(self, path: Path) -> bool:
        """Whether a spare holds nothing that anybody has made."""
        progress = progress_of(path)
        if not (progress and _is_checked_out(path)):
            return True
        try:
            return await self._is_at(path, progress.base) and not await uncommitted(
                self._git.at(path)
            )
        except GitFailed:
            return False

    def _spares_for(self, agent: str, start: str, of_others: bool) -> list[Path]:
        """Its own first, then nobody's, and of those the ones that need no checkout."""
        ranks = {
            path: (spare.agent != agent, bool(spare.agent), spare.commit != start)
            for path, spare in self.spares.items()
            if of_others or spare.agent in (agent, "", None)
        }
        return sorted(ranks, key=ranks.__getitem__)

    async def _next_spare(self, agent: str, start: str, has_served: HasServed) -> Path | None:
        paths = self._spares_for(agent, start, of_others=False)
        for path in paths:
            await self.call_off(path)
            if await self.is_untouched(path):
                return path
            self.spares[path] = Spare()
        # While one is spoiled none is added, or a setup that commits would fill the disk.
        return await self._served(has_served) or (None if paths else self._unused())

    async def _served(self, has_served: HasServed) -> Path | None:
        for task, path in list(self.paths.items()):
            if await has_served(task):
                return path
        return None

    def _unused(self) -> Path:
        names = (self._layout.worktree(f"task.{number}") for number in count(1))
        taken = {*self.paths.values(), *self.spares}
        return next(path for path in names if path not in taken and not path.exists())

    async def _is_at(self, path: Path, commit: str) -> bool:
        if not _is_checked_out(path):
            return False
        exchange = await self._private.exchange(path)
        if exchange and exchange.trouble:
            return False
        return await self._private.position(path) == Position("", commit)

    async def _hand_over(self, path: Path, task: str, start: str) -> SetupProgress:
        """If what follows fails or is cut off, the worktree is set aside and made anew."""
        earlier = progress_of(path) if _is_checked_out(path) else None
        self.paths = {each: at for each, at in self.paths.items() if at != path}
        if task:
            self.spares.pop(path, None)
            self.paths[task] = path
        else:
            self.spares[path] = Spare()
        made = earlier.made if earlier else {}
        return await record(path, SetupProgress("adding", start, task, made))

    async def _begin_branch(self, path: Path, task: str, branch: str, start: str) -> bool:
        """For a spare that is at `start`. It looks at no file, and says no if the branch exists."""
        ref, is_set_up = f"refs/heads/{branch}", self.spares[path].is_set_up
        try:
            await self._git.run("update-ref", "-m", "bantou", ref, start, "")
        except GitFailed:
            return False
        begun = await self._hand_over(path, task, start)
        with suppress(GitFailed):
            await self._git.at(path).run("symbolic-ref", "HEAD", ref)
            await record(path, structs.replace(begun, stage="ready" if is_set_up else "added"))
        return True

    async def _check_out(self, path: Path, task: str, branch: str | None, start: str) -> None:
        has_files = _is_checked_out(path)
        begun = await self._hand_over(path, task, start)
        await self.end_processes_in(path)
        if not has_files:
            return
        # The last agent's hooks and settings are not the next one's.
        await self._private.start_afresh(path)
        to = ["--detach", start]
        with suppress(GitFailed, CheckedOut):
            if branch:
                is_new = not await self._git.tip_of(branch)
                to = ["--no-track", "-b", branch, start] if is_new else [branch]
                await self._git.require_not_checked_out(branch)
            await self._git.at(path).run("checkout", "--quiet", "--no-overwrite-ignore", *to, "--")
            await record(path, structs.replace(begun, stage="added"))


def _is_checked_out(path: Path) -> bool:
    progress = progress_of(path)
    return bool(progress and progress.stage != "adding" and (path / ".git").exists())
