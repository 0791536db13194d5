"""The worktree in which merges are tried and checked. No agent works in it, so it may be reset."""

from pathlib import Path

from twisted.internet.defer import DeferredLock

from bantou_tx.landing.checking import SCRATCH, Checker
from bantou_tx.operations.core import Core
from bantou_tx.workspace.git import Git, GitFailed, confined_to
from bantou_tx.workspace.problems import NotPrepared
from bantou_tx.workspace.worktrees import Worktrees


class ScratchWorktree:
    def __init__(self, core: Core, git: Git, checker: Checker) -> None:
        self.lock = DeferredLock()
        """Held from `start_at` until the check has ended."""
        self._path = core.layout.worktree(SCRATCH)
        self._git = git
        self._checker = checker
        self._worktrees = Worktrees(core.reactor, core.clock, core.config, core.layout, git)

    async def start_at(self, commit: str) -> None:
        """Ignored files stay, so that builds are incremental."""
        if await self._worktrees.provide(SCRATCH, setup_env=None) is None:
            raise NotPrepared("gitRoot is not a git repository with a commit")
        # A power cut leaves the lock behind, and nobody else takes this one.
        Path(await self._ask("rev-parse", "--absolute-git-dir"), "index.lock").unlink(True)
        await self._ask("checkout", "--quiet", "--force", "--detach", commit)
        await self._ask("clean", "-ffdq")

    async def merge(self, commit: str, message: str) -> str:
        """Returns the merge commit. Raises GitFailed."""
        await self._ask("merge", "--quiet", "--no-ff", "--no-edit", "-m", message, commit)
        return await self._ask("rev-parse", "HEAD")

    async def conflicts(self, failed: GitFailed) -> str:
        """The clashing lines of the merge that has failed, or else git's own words."""
        clashes = await self._ask("diff", "--no-color", "--no-ext-diff", "--diff-filter=U")
        return clashes or str(failed)

    async def failure_of(self, check: str) -> str | None:
        """The setup runs each time, since the change may have added a dependency."""
        try:
            await self._worktrees.set_up(self._path, self._checker.environment())
        except NotPrepared as error:
            return str(error)
        return await self._checker.failure_of(check, self._path)

    async def _ask(self, *arguments: str) -> str:
        env = confined_to(self._path)
        answer = await self._git.run(self._path, *arguments, env=env, most_output=8000)
        return answer.removesuffix("\n")
