"""The worktree and the home in which checks run. No agent works there, so they may be reset."""

from collections.abc import Iterable
from pathlib import Path, PurePath

from twisted.internet.threads import deferToThread
from twisted.logger import Logger

from bantou_tx.config.live import LiveConfig
from bantou_tx.git import locks
from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.sandbox.untrusted import Untrusted
from bantou_tx.workspace.files import delete, make_private_directory
from bantou_tx.workspace.layout import CHECK_TREE, Layout
from bantou_tx.workspace.problems import NotPrepared, SetupFailed
from bantou_tx.workspace.progress import file_of
from bantou_tx.workspace.worktrees import Worktrees

DOWNLOAD_CACHES = (
    *(".cache", "Library/Caches", ".npm", ".bun/install", ".yarn/berry", ".pnpm-store"),
    *(".local/share/pnpm/store", "Library/pnpm/store", ".local/share/uv/python"),
    *(".cargo/registry", ".cargo/git", ".rustup", "go/pkg", ".m2/repository", ".m2/wrapper"),
    *(".gradle/caches", ".gradle/wrapper", ".ivy2/cache", ".sbt/boot", ".nuget/packages"),
    *(".bundle/cache", ".composer/cache", ".hex/packages", ".pub-cache"),
)
"""What stays in the home from one check to the next."""

log = Logger()


class CheckTree:
    """Gives each check what a fresh clone of its commit would."""

    def __init__(
        self, config: LiveConfig, layout: Layout, git: Repository, worktrees: Worktrees
    ) -> None:
        self.path = layout.check_tree(config)
        self.home = layout.home(CHECK_TREE)
        self._config = config
        self._git = git.with_settings({"core.sparseCheckout": "false"})
        self._worktrees = worktrees

    async def empty_home(self) -> None:
        make_private_directory(self.home)
        await deferToThread(_empty, self.home, [PurePath(each).parts for each in DOWNLOAD_CACHES])

    async def start_at(self, commit: str) -> None:
        """Raises SetupFailed if a submodule cannot be had, which may be the commit's fault."""
        try:
            await self._reset(commit)
        except (GitFailed, NotPrepared) as error:
            log.warn("making the checks' worktree anew: {error}", error=error)
            await self.remove()
            try:
                await self._reset(commit)
            except GitFailed as again:
                if again.command in ("submodule", "fetch"):
                    raise SetupFailed(f"A submodule cannot be checked out: {again}") from None
                raise

    async def remove(self) -> None:
        await deferToThread(delete, self.path)
        file_of(self.path).unlink(missing_ok=True)
        await self._worktrees.forget(self.path)

    async def _reset(self, commit: str) -> None:
        await self._worktrees.private.start_afresh(self.path)
        await self._worktrees.provide(self.path, None, commit, self._git)
        here = self._git.at(self.path)
        await locks.clear_stale(self.path)
        git_dir = await here.state()
        Untrusted(git_dir).remove("info/sparse-checkout")
        # A file that a check has marked as unchanged or skipped would not be restored.
        if any(
            entry[:1] not in (b"H", b"")
            for entry in (await here.run("ls-files", "-vz")).split(b"\0")
        ):
            (git_dir / "index").unlink()
        await here.run("checkout", "--quiet", "--force", "--detach", commit)
        await here.run(
            "clean", "-ffdxq", *(f"--exclude={each}" for each in self._config.current.landing.keep)
        )
        await self._worktrees.submodules.fill(here, is_ours=True)


def _empty(directory: Path, kept: Iterable[tuple[str, ...]]) -> None:
    for entry in directory.iterdir():
        below = [parts[1:] for parts in kept if parts[0] == entry.name]
        if not below or entry.is_symlink() or not entry.is_dir():
            delete(entry)
        elif all(below):
            _empty(entry, below)
