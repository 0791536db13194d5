"""A worktree and a branch per agent. Nothing here resets, cleans or deletes a file."""

import contextlib
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec
from twisted.internet.defer import DeferredLock
from twisted.internet.threads import deferToThread
from twisted.logger import Logger

from bantou_tx.config.schema import Config
from bantou_tx.text.escaping import mask_credentials
from bantou_tx.times import MINUTE, Clock
from bantou_tx.workspace import commands, submodules, untracked
from bantou_tx.workspace.files import make_private_directory, write_atomically
from bantou_tx.workspace.git import Git, GitFailed, confined_to
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.problems import NotPrepared

SETUP_TIMEOUT_MS = 30 * MINUTE
MOST_SETUP_OUTPUT = 4000

log = Logger()


class SetupProgress(msgspec.Struct):
    """Kept beside the worktree, so that work on it goes on from there after a crash."""

    stage: Literal["adding", "added", "ready"]
    base: str
    """The commit that the branch started from."""


def progress_of(worktree: Path) -> SetupProgress | None:
    try:
        return msgspec.json.decode(progress_file(worktree).read_bytes(), type=SetupProgress)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


class Worktrees:
    def __init__(
        self, reactor: Any, clock: Clock, config: Config, layout: Layout, git: Git
    ) -> None:
        self._reactor = reactor
        self._clock = clock
        self._settings = config.worktree
        self._integration = config.landing.branch
        self._root = Path(config.git_root)
        self._layout = layout
        self._git = git
        # Two `git worktree add` in one repository trip over each other's half-made records.
        self._adding = DeferredLock()

    def branch_of(self, name: str) -> str:
        return self._settings.branch_prefix + name

    async def provide(self, name: str, setup_env: Mapping[str, str] | None) -> Path | None:
        """None if `gitRoot` has no commit to branch from. With no `setup_env` it is not set up."""
        path = self._layout.worktree(name)
        progress = progress_of(path)
        if progress and progress.stage == "adding":
            await deferToThread(set_aside, path, "cut-off")
        if path.exists() and any(path.iterdir()):
            await self._check_is_ours(path)
            progress = progress or SetupProgress("added", await self._fork_point(name))
        elif await self._has_commit():
            async with self._adding:
                progress = await self._add(name, path, progress)
        else:
            log.warn(
                "gitRoot {root} is not a git repository with a commit, so {agent} gets no worktree"
                " and works in its own directory",
                root=self._root,
                agent=name,
            )
            return None
        if progress.stage != "ready" and setup_env is not None:
            await self.set_up(path, setup_env)
            await self._record(path, SetupProgress("ready", progress.base))
        return path

    async def _has_commit(self) -> bool:
        if not self._root.is_dir():
            return False
        try:
            return await self._resolve("HEAD") is not None
        except GitFailed as error:
            if "not a git repository" in error.stderr:
                return False
            raise

    async def _resolve(self, revision: str) -> str | None:
        try:
            arguments = ("--quiet", "--verify", f"{revision}^{{commit}}")
            return await self._ask("rev-parse", *arguments)
        except GitFailed as error:
            if error.kind == "failed" and not error.stderr:
                return None
            raise

    async def _fork_point(self, name: str) -> str:
        """A new branch starts from what has landed, or else from HEAD."""
        start = await self._resolve(f"refs/heads/{self._integration}") or "HEAD"
        try:
            return await self._ask("merge-base", start, self._ref(name))
        except GitFailed:
            return await self._ask("rev-parse", start)

    def _ref(self, name: str) -> str:
        return f"refs/heads/{self.branch_of(name)}"

    async def _add(self, name: str, path: Path, earlier: SetupProgress | None) -> SetupProgress:
        exists = await self._resolve(self._ref(name))
        if exists and earlier and earlier.stage != "adding":
            base = earlier.base
        else:
            base = await self._fork_point(name)
        await self._record(path, SetupProgress("adding", base))
        if path.exists():
            path.rmdir()
        # Git remembers a worktree whose directory is gone. `prune` would forget the user's too.
        with contextlib.suppress(GitFailed):
            await self._ask("worktree", "remove", "-f", "-f", str(path.resolve()))
        if not exists:
            await self._ask("branch", "--no-track", self.branch_of(name), base)
        await self._ask("worktree", "add", "--quiet", str(path), self.branch_of(name))
        return await self._record(path, SetupProgress("added", base))

    async def _check_is_ours(self, path: Path) -> None:
        question = ("rev-parse", "--git-common-dir")
        with contextlib.suppress(GitFailed):
            found = await self._git.run(path, *question, env=confined_to(path))
            ours = await self._ask(*question)
            if (path / found.removesuffix("\n")).resolve() == (self._root / ours).resolve():
                return
        raise NotPrepared(
            f"{path} holds files but is not a worktree of {self._root}; move it away or, if the"
            " repository has moved, run `git worktree repair` there with that path"
        )

    async def set_up(self, path: Path, env: Mapping[str, str]) -> None:
        if (patterns := self._settings.copy) or (path / ".gitmodules").exists():
            checkout = Path(await self._ask("rev-parse", "--show-toplevel"))
            await submodules.fill(self._git, checkout, path)
        if patterns:
            workspace = self._layout.root
            await deferToThread(untracked.copy, patterns, checkout, path, workspace)
        setup = self._settings.setup
        for line in (setup,) if isinstance(setup, str) else setup:
            argv = ("/bin/sh", "-c", f"exec 2>&1; {line}")
            done = await commands.run(
                self._reactor, self._clock, argv, path, env, SETUP_TIMEOUT_MS, MOST_SETUP_OUTPUT
            )
            if done.code or done.timed_out:
                late = f"took longer than {SETUP_TIMEOUT_MS // MINUTE} minutes"
                ending = late if done.timed_out else f"exited with {done.code}"
                output = (done.stdout + done.stderr).strip()
                # The line may hold a secret from `${NAME}`, so only its program is named.
                program = next((word for word in line.split() if "=" not in word), "")
                raise NotPrepared(
                    mask_credentials(f"worktree.setup ({program}) {ending} in {path}: {output}")
                )

    async def _ask(self, *arguments: str) -> str:
        """Runs git in `gitRoot`, in English, since one of its messages is read."""
        answer = await self._git.run(self._root, *arguments, env={"LANGUAGE": "C"})
        return answer.removesuffix("\n")

    async def _record(self, path: Path, progress: SetupProgress) -> SetupProgress:
        make_private_directory(path.parent)
        data = msgspec.json.encode(progress)
        await deferToThread(write_atomically, progress_file(path), data)
        return progress


def progress_file(worktree: Path) -> Path:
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
