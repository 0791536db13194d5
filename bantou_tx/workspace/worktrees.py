"""A worktree and a branch per agent. Nothing here resets, cleans or deletes a file."""

import contextlib
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import msgspec
from twisted.internet.defer import DeferredLock, DeferredSemaphore
from twisted.internet.threads import deferToThread
from twisted.logger import Logger

from bantou_tx.config.live import LiveConfig
from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.text.escaping import mask_credentials
from bantou_tx.times import MINUTE
from bantou_tx.workspace import submodules, untracked
from bantou_tx.workspace.files import make_private_directory, write_atomically
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.problems import NotPrepared

SETUP_MS = 30 * MINUTE
MOST_SETUP_OUTPUT = 4000

log = Logger()


class SetupProgress(msgspec.Struct):
    """Kept beside the worktree, so that work on it goes on from there after a crash."""

    stage: Literal["adding", "added", "ready"]
    base: str
    """The commit that the branch started from."""


def progress_of(worktree: Path) -> SetupProgress | None:
    try:
        return msgspec.json.decode(_progress_file(worktree).read_bytes(), type=SetupProgress)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


class Worktrees:
    """Makes the worktrees of `gitRoot` and sets them up, a few at a time."""

    def __init__(self, config: LiveConfig, layout: Layout, git: Repository) -> None:
        self._config = config
        self._layout = layout
        self._git = git
        # Two `git worktree add` in one repository trip over each other's half-made records.
        self._adding = DeferredLock()
        self._setting_up = DeferredSemaphore(config.current.session.max_concurrent)

    def branch_of(self, name: str) -> str:
        return self._config.current.worktree.branch_prefix + name

    async def provide(self, name: str, setup_env: Mapping[str, str] | None) -> Path | None:
        """None if `gitRoot` has no commit to branch from. With no `setup_env` it is not set up."""
        path = self._layout.worktree(name)
        progress = progress_of(path)
        if progress and progress.stage == "adding":
            await deferToThread(set_aside, path, "cut-off")
        if path.exists() and any(path.iterdir()):
            await self._check_is_ours(path)
            progress = progress or SetupProgress("added", await self._fork_point(name))
        elif await self._git.head():
            async with self._adding:
                progress = await self._add(name, path, progress)
        else:
            log.warn(
                "gitRoot {root} is not a git repository with a commit, so {agent} gets no worktree"
                " and works in its own directory",
                root=self._git.path,
                agent=name,
            )
            return None
        if progress.stage != "ready" and setup_env is not None:
            async with self._setting_up:
                await self.set_up(path, setup_env)
            await record(path, SetupProgress("ready", progress.base))
        return path

    async def _fork_point(self, name: str) -> str:
        """A new branch starts from what has landed, or else from HEAD."""
        git = self._git
        start = await git.tip_of(self._config.current.landing.branch) or await git.head()
        if start is None:
            raise NotPrepared(f"gitRoot {git.path} has no commit")
        with contextlib.suppress(GitFailed):
            return await git.ask("merge-base", start, f"refs/heads/{self.branch_of(name)}")
        return start

    async def _add(self, name: str, path: Path, earlier: SetupProgress | None) -> SetupProgress:
        git, branch = self._git, self.branch_of(name)
        exists = await git.tip_of(branch)
        if exists and earlier and earlier.stage != "adding":
            base = earlier.base
        else:
            base = await self._fork_point(name)
        await record(path, SetupProgress("adding", base))
        if path.exists():
            path.rmdir()
        await git.forget_worktree(path)
        if not exists:
            await git.run("branch", "--no-track", branch, base)
        await git.run("worktree", "add", "--quiet", str(path), branch)
        return await record(path, SetupProgress("added", base))

    async def _check_is_ours(self, path: Path) -> None:
        git, option = self._git, "--git-common-dir"
        with contextlib.suppress(GitFailed):
            if await git.at(path).place(option) == await git.place(option):
                return
        raise NotPrepared(
            f"{path} holds files but is not a worktree of {git.path}; move it away or, if the"
            " repository has moved, run `git worktree repair` there with that path"
        )

    async def set_up(self, path: Path, env: Mapping[str, str]) -> None:
        git, settings = self._git, self._config.current.worktree
        if settings.copy or (path / ".gitmodules").exists():
            checkout = await git.place("--show-toplevel")
            await submodules.fill(git.at(path), checkout)
        if settings.copy:
            await deferToThread(untracked.copy, settings.copy, checkout, path, self._layout.root)
        for line in (settings.setup,) if isinstance(settings.setup, str) else settings.setup:
            if failure := await git.runner.failure_of(line, path, env, SETUP_MS, MOST_SETUP_OUTPUT):
                ending, output = failure
                # The line may hold a secret from `${NAME}`, so only its program is named.
                program = next((word for word in line.split() if "=" not in word), "")
                raise NotPrepared(
                    mask_credentials(f"worktree.setup ({program}) {ending} in {path}: {output}")
                )


async def record(worktree: Path, progress: SetupProgress) -> SetupProgress:
    make_private_directory(worktree.parent)
    await deferToThread(write_atomically, _progress_file(worktree), msgspec.json.encode(progress))
    return progress


def _progress_file(worktree: Path) -> Path:
    return worktree.with_name(f".{worktree.name}.json")


def set_aside(path: Path, why: str) -> None:
    """For a directory that is in the way, and in which someone may have worked."""
    if path.exists():
        aside = tempfile.mkdtemp(prefix=f"{path.name}.{why}-", dir=path.parent)
        os.replace(path, aside)
        # Through this pointer, git would act on the worktree that replaces it.
        if (pointer := Path(aside, ".git")).is_file():
            pointer.rename(pointer.with_name(".git-before"))
        log.warn("moved {path} to {aside}", path=path, aside=aside)
