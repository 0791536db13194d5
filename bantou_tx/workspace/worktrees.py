"""Makes worktrees and sets them up. Nothing here resets, cleans or deletes a file."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from msgspec import structs
from twisted.internet.defer import DeferredLock, DeferredSemaphore
from twisted.internet.threads import deferToThread
from twisted.logger import Logger

from bantou_tx.config.live import LiveConfig
from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.text.escaping import mask_credentials
from bantou_tx.times import MINUTE
from bantou_tx.workspace import untracked
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.problems import NotPrepared, SetupFailed
from bantou_tx.workspace.progress import SetupProgress, progress_of, record, uncommitted
from bantou_tx.workspace.submodules import Submodules

SETUP_MS = 30 * MINUTE
MOST_SETUP_OUTPUT = 4000

log = Logger()


class Worktrees:
    """The worktrees of `gitRoot`, which it sets up a few at a time."""

    def __init__(self, config: LiveConfig, layout: Layout, git: Repository) -> None:
        self.submodules = Submodules(git, layout)
        self._config = config
        self._layout = layout
        self._git = git
        self._prefix: str | None = None
        # Two `git worktree add` in one repository trip over each other's half-made records.
        self._adding = DeferredLock()
        self._setting_up = DeferredSemaphore(config.current.session.max_concurrent)

    async def provide(
        self, path: Path, branch: str | None, start: str, git: Repository | None = None
    ) -> None:
        """A branch that is new begins at `start`. `git` is the one to check the files out with."""
        git, progress = git or self._git, progress_of(path)
        if progress and progress.stage == "adding":
            await deferToThread(set_aside, path, "cut-off")
        if path.exists() and any(path.iterdir()):
            await self._check_is_ours(path)
            return
        begun = await record(
            path, SetupProgress("adding", start, progress.task if progress else "")
        )
        async with self._adding:
            await self._add(git, path, branch, start)
        await deferToThread(_equip, path, await git.at(path).place("--git-dir"))
        await git.at(path).run("checkout", "--quiet", "--force", "--no-recurse-submodules")
        await record(path, structs.replace(begun, stage="added"))

    async def folder_in(self, path: Path) -> Path:
        """Where the work is done: `gitRoot` may be one folder of its repository."""
        if self._prefix is None:
            self._prefix = os.fsdecode(await self._git.run("rev-parse", "--show-prefix"))[:-1]
        if not (path / self._prefix).is_dir():
            raise SetupFailed(f"{path} lacks the folder {self._prefix} that gitRoot names")
        return path / self._prefix

    async def set_up_once(self, path: Path, env: Mapping[str, str]) -> None:
        here = self._git.at(path)
        progress = progress_of(path) or SetupProgress("added", str(await here.head()))
        if progress.stage == "ready":
            return
        await self.submodules.fill(here)
        settings = self._config.current.worktree
        if settings.copy or settings.setup:
            before = await uncommitted(here, ignored=True)
            try:
                async with self._setting_up:
                    await self.set_up(path, env)
            finally:
                after = await uncommitted(here, ignored=True)
                made = {name: stamp for name, stamp in after.items() if name not in before}
                progress = await record(path, structs.replace(progress, made=progress.made | made))
        await record(path, structs.replace(progress, stage="ready"))

    async def set_up(self, path: Path, env: Mapping[str, str]) -> None:
        git, settings = self._git, self._config.current.worktree
        if settings.copy:
            checkout = await git.place("--show-toplevel")
            await deferToThread(untracked.copy, settings.copy, checkout, path, self._layout.root)
        cwd = await self.folder_in(path)
        for line in (settings.setup,) if isinstance(settings.setup, str) else settings.setup:
            if failure := await git.runner.failure_of(line, cwd, env, SETUP_MS, MOST_SETUP_OUTPUT):
                ending, output = failure
                # The line may hold a secret from `${NAME}`, so only its program is named.
                program = next((word for word in line.split() if "=" not in word), "")
                raise SetupFailed(
                    mask_credentials(f"worktree.setup ({program}) {ending} in {cwd}: {output}")
                )

    async def forget(self, path: Path) -> None:
        """Has git forget a worktree whose directory is gone, but for its submodules' commits."""
        if not path.exists():
            shared = await self._git.place("--git-common-dir")
            await deferToThread(_keep_submodules, path, shared)
            # `prune` would forget the user's worktrees too.
            with contextlib.suppress(GitFailed):
                await self._git.run("worktree", "remove", "-f", "-f", str(path.resolve()))

    async def _add(self, git: Repository, path: Path, branch: str | None, start: str) -> None:
        if path.exists():
            path.rmdir()
        await self.forget(path)
        if branch and await git.tip_of(branch):
            await git.require_not_checked_out(branch)
        elif branch:
            await git.move(branch, None, start)
        at = (str(path), branch) if branch else ("--detach", str(path), start)
        await git.run("worktree", "add", "--quiet", "--no-checkout", *at)

    async def _check_is_ours(self, path: Path) -> None:
        git, option = self._git, "--git-common-dir"
        with contextlib.suppress(GitFailed):
            if await git.at(path).place(option) == await git.place(option):
                return
        raise NotPrepared(
            f"{path} holds files but is not a worktree of {git.path}; move it away or, if the"
            " repository has moved, run `git worktree repair` there with that path"
        )


def kept_submodules(worktree: Path) -> Path:
    return worktree.with_name(f".{worktree.name}.modules")


def _keep_submodules(worktree: Path, shared: Path) -> None:
    """Git keeps them with its record of the worktree, and would delete them with it."""
    for pointer in shared.glob("worktrees/*/gitdir"):
        named = pointer.parent / os.fsdecode(pointer.read_bytes()).rstrip("\n")
        modules = pointer.with_name("modules")
        if named.resolve().parent != worktree.resolve():
            continue
        logs = [log for log in modules.rglob("logs/HEAD") if b"\tcommit" in log.read_bytes()]
        for head in (log.parent.with_name("HEAD") for log in logs):
            # A commit that only a detached HEAD names would be left behind by the next update.
            if not (commit := head.read_text()).startswith("ref:"):
                (head.parent / "refs/heads" / f"kept-{commit[:12]}").write_text(commit)
        if logs:
            set_aside(kept_submodules(worktree), "left")
            shutil.move(modules, kept_submodules(worktree))


def _equip(worktree: Path, git_dir: Path) -> None:
    # git-crypt looks for its key in the worktree's own part of the repository.
    if (keys := git_dir.parent.with_name("git-crypt")).exists():
        (git_dir / keys.name).symlink_to(keys)
    if kept_submodules(worktree).exists():
        shutil.move(kept_submodules(worktree), git_dir / "modules")


def set_aside(path: Path, why: str) -> None:
    """For a directory that is in the way, and in which someone may have worked."""
    if path.exists():
        aside = tempfile.mkdtemp(prefix=f"{path.name}.{why}-", dir=path.parent)
        os.replace(path, aside)
        # Through this pointer, git would act on the worktree that replaces it.
        if (pointer := Path(aside, ".git")).is_file():
            pointer.rename(pointer.with_name(".git-before"))
        log.warn("moved {path} to {aside}", path=path, aside=aside)
