"""Makes worktrees and sets them up. Nothing here resets, cleans or deletes a file."""

import contextlib
import os
import re
import shutil
import tempfile
from pathlib import Path

from msgspec import structs
from twisted.internet.defer import DeferredLock, DeferredSemaphore
from twisted.internet.threads import deferToThread
from twisted.logger import Logger

from bantou_tx.config import projects
from bantou_tx.config.live import LiveConfig
from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.processes.runner import ScriptEnd
from bantou_tx.sandbox import advice
from bantou_tx.sandbox.untrusted import Untrusted
from bantou_tx.text.escaping import mask_credentials
from bantou_tx.times import MINUTE
from bantou_tx.workspace import untracked
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.private.repositories import PrivateRepositories
from bantou_tx.workspace.problems import NotPrepared, SetupFailed
from bantou_tx.workspace.progress import SetupProgress, progress_of, record, uncommitted
from bantou_tx.workspace.submodules import Submodules
from bantou_tx.workspace.surroundings import Provider, Surroundings

SETUP_MS = 30 * MINUTE
MOST_SETUP_OUTPUT = 4000

log = Logger()


class Worktrees:
    """The worktrees of `gitRoot`, which it sets up a few at a time."""

    def __init__(
        self, config: LiveConfig, layout: Layout, git: Repository, private: PrivateRepositories
    ) -> None:
        self.private = private
        # A filter or a merge driver may run what an agent wrote.
        self.daemons_git = structs.replace(git, environment=config.harmless_env).as_daemon()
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
        await deferToThread(_equip, path, projects.git_directory(path))
        await git.at(path).run("checkout", "--quiet", "--force", "--no-recurse-submodules")
        await record(path, structs.replace(begun, stage="added"))

    async def folder_in(self, path: Path) -> Path:
        """Where the work is done: `gitRoot` may be one folder of its repository."""
        if self._prefix is None:
            self._prefix = os.fsdecode(await self._git.run("rev-parse", "--show-prefix"))[:-1]
        if not (path / self._prefix).is_dir():
            raise SetupFailed(f"{path} lacks the folder {self._prefix} that gitRoot names")
        return path / self._prefix

    async def set_up_once(self, path: Path, where: Surroundings) -> None:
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
                    await self.set_up(path, where)
            finally:
                after = await uncommitted(here, ignored=True)
                made = {name: stamp for name, stamp in after.items() if name not in before}
                progress = await record(path, structs.replace(progress, made=progress.made | made))
        await record(path, structs.replace(progress, stage="ready"))

    async def set_up(self, path: Path, where: Surroundings) -> None:
        git, settings = self._git, self._config.current.worktree
        if settings.copy:
            checkout = await git.place("--show-toplevel")
            await deferToThread(untracked.copy, settings.copy, checkout, path, self._layout.root)
        cwd = await self.folder_in(path)
        for line in (settings.setup,) if isinstance(settings.setup, str) else settings.setup:
            ended = await self.run_script(line, cwd, where, SETUP_MS, MOST_SETUP_OUTPUT)
            if ended.code != 0:
                ending, output = ended.ending, ended.output
                # The line may hold a secret from `${NAME}`, so only its program is named.
                program = next((word for word in line.split() if "=" not in word), "")
                raise SetupFailed(
                    mask_credentials(f"worktree.setup ({program}) {ending} in {cwd}: {output}")
                )

    async def run_script(
        self, script: str, cwd: Path, where: Surroundings, timeout_ms: int, most_output: int
    ) -> ScriptEnd:
        """Runs a setup, a check or a job's `when`."""
        sandbox, runner = await self.private.enclose(where.sandbox, cwd), self._git.runner
        ended = await runner.run_script(script, cwd, where.env, timeout_ms, most_output, sandbox)
        hints = await advice.about(sandbox, "" if ended.code == 0 else ended.output)
        return structs.replace(ended, output=f"{ended.output}\n{hints}".strip())

    async def forget(self, path: Path) -> None:
        """Has git forget a worktree whose directory is gone, but for its submodules' commits."""
        if not path.exists():
            shared = await self._git.place("--git-common-dir")
            for known in await deferToThread(_records_of, path, shared):
                await self.private.give_up(known, path)
                await deferToThread(_keep_submodules, path, known / "modules")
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


def open_worktrees(config: LiveConfig, layout: Layout, users_git: Repository) -> Worktrees:
    provider = Provider(config, layout, users_git)
    private = PrivateRepositories(config, layout, users_git, provider)
    return Worktrees(config, layout, structs.replace(users_git, router=private), private)


def _kept_submodules(worktree: Path) -> Path:
    return worktree.with_name(f".{worktree.name}.modules")


def _records_of(worktree: Path, shared: Path) -> list[Path]:
    return [
        pointer.parent
        for pointer in shared.glob("worktrees/*/gitdir")
        if (pointer.parent / os.fsdecode(pointer.read_bytes()).rstrip("\n")).resolve().parent
        == worktree.resolve()
    ]


def _keep_submodules(worktree: Path, modules: Path) -> None:
    """Git keeps them with its record of the worktree, and would delete them with it."""
    files = Untrusted(modules)
    logs = (log.relative_to(modules) for log in modules.rglob("logs/HEAD"))
    worked_in = [log.parent.parent for log in logs if b"\tcommit" in (files.read(log) or b"")]
    for each in worked_in:
        # A commit that only a detached HEAD names would be left behind by the next update.
        if re.fullmatch(rb"[0-9a-f]+\n", commit := files.read(each / "HEAD") or b""):
            files.write(each / f"refs/heads/kept-{commit[:12].decode()}", commit)
    if worked_in:
        set_aside(_kept_submodules(worktree), "left")
        shutil.move(modules, _kept_submodules(worktree))


def _equip(worktree: Path, git_dir: Path) -> None:
    # git-crypt looks for its key in the worktree's own part of the repository.
    if (keys := git_dir.parent.with_name("git-crypt")).exists():
        (git_dir / keys.name).symlink_to(keys)
    if _kept_submodules(worktree).exists():
        shutil.move(_kept_submodules(worktree), git_dir / "modules")


def set_aside(path: Path, why: str) -> None:
    """For a directory that is in the way, and in which someone may have worked."""
    if path.exists():
        aside = tempfile.mkdtemp(prefix=f"{path.name}.{why}-", dir=path.parent)
        os.replace(path, aside)
        # Through this pointer, git would act on the worktree that replaces it.
        if (pointer := Path(aside, ".git")).is_file():
            pointer.rename(pointer.with_name(".git-before"))
        log.warn("moved {path} to {aside}", path=path, aside=aside)
