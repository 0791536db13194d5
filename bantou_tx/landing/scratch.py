"""The worktree in which merges are tried and checked. No agent works in it, so it may be reset."""

from twisted.internet.defer import DeferredLock

from bantou_tx.config.live import LiveConfig
from bantou_tx.git import locks
from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.landing.checking import MOST_OUTPUT, SCRATCH, Checker
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.problems import NotPrepared
from bantou_tx.workspace.worktrees import Worktrees


class ScratchWorktree:
    """Serves one merge or check at a time."""

    def __init__(
        self, config: LiveConfig, layout: Layout, git: Repository, checker: Checker
    ) -> None:
        self.lock = DeferredLock()
        """Held from `start_at` until the check has ended."""
        self._git = git.at(layout.worktree(SCRATCH))
        self._checker = checker
        self._worktrees = Worktrees(config, layout, git)

    async def start_at(self, commit: str) -> None:
        """Ignored files stay, so that builds are incremental."""
        if await self._worktrees.provide(SCRATCH, setup_env=None) is None:
            raise NotPrepared("gitRoot is not a git repository with a commit")
        await locks.clear_stale(self._git.path)
        await self._git.run("checkout", "--quiet", "--force", "--detach", commit)
        await self._git.run("clean", "-ffdq")

    async def merge(self, commit: str, message: str) -> str:
        """Returns the merge commit. Raises GitFailed."""
        await self._git.run("merge", "--quiet", "--no-ff", "--no-edit", "-m", message, commit)
        return str(await self._git.head())

    async def conflicts(self, failed: GitFailed) -> str:
        """The clashing lines of the merge that has failed, or else git's own words."""
        options = ("--no-color", "--no-ext-diff", "--diff-filter=U")
        clashes = await self._git.ask("diff", *options, most_output=MOST_OUTPUT)
        return clashes or str(failed)

    async def failure_of(self, check: str) -> str | None:
        """The setup runs each time, since the change may have added a dependency."""
        try:
            await self._worktrees.set_up(self._git.path, self._checker.environment())
        except NotPrepared as error:
            return str(error)
        return await self._checker.failure_of(check, self._git.path)
