"""Removes the worktrees and branches whose work has landed, and says why the others stay."""

import os
import tempfile
from pathlib import Path, PurePath

from msgspec import Struct
from twisted.internet.threads import deferToThread

from bantou_tx.agents import directory, subjects, turns
from bantou_tx.agents.subjects import OWN
from bantou_tx.board import paths, queue
from bantou_tx.board.tasks import TASKS
from bantou_tx.git.repository import LEFT, CheckedOut, GitFailed, Repository
from bantou_tx.runtimes.registry import RUNTIMES
from bantou_tx.store import Store, Transaction
from bantou_tx.work import review_trees
from bantou_tx.work.workplaces import Workplaces
from bantou_tx.workspace.files import delete
from bantou_tx.workspace.layout import CHECK_TREE, Layout
from bantou_tx.workspace.progress import file_of, progress_of, uncommitted

REBUILT = {
    *("node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox"),
    *("target", "build", "dist", ".venv", "venv", ".gradle", ".next", ".turbo", "bantou.rules"),
}
"""Ignored files in or by these names are made again by a build, and go with their worktree."""


class KeptWork(Struct):
    what: str
    why: str


class Cleaned(Struct):
    removed: list[str] = []
    kept: list[KeptWork] = []


class Cleaning:
    """One pass. While a daemon `is_running`, the worktrees of its agents stay."""

    def __init__(
        self, store: Store, layout: Layout, workplaces: Workplaces, is_running: bool, dry_run: bool
    ) -> None:
        self._store = store
        self._folder = layout.worktrees
        self._places = workplaces
        self._git = workplaces.base.git
        self._is_running = is_running
        self._dry_run = dry_run
        self._result = Cleaned()

    async def run(self) -> Cleaned:
        if not await self._places.base.current():
            return self._result
        await self._places.worktrees.private.exchange_all()
        # No task is given one of them meanwhile.
        async with self._places.tasks.lock:
            for path in sorted(self._folder.glob("[!.]*")):
                if progress_of(path) and path.name != CHECK_TREE:
                    await self._worktree(path)
            await self._branches()
        for path in sorted(self._folder.glob("*")):
            if path.is_dir() and not file_of(path).exists():
                self._keep(path, "it was set aside with files that may be someone's work")
        if await self._git.ask("for-each-ref", "--count=1", LEFT):
            why = "it has commits that were dropped or left behind"
            advice = (
                f"`git for-each-ref {LEFT}` lists them, and `git update-ref -d REF` deletes one"
            )
            self._keep(f"{LEFT}/", f"{why}; {advice}")
        return self._result

    async def remove_branches_of_jobs(self) -> None:
        if await self._places.base.current():
            async with self._places.tasks.lock:
                await self._branches(of_jobs=True)

    def _keep(self, what: object, why: str) -> None:
        self._result.kept.append(KeptWork(str(what), why))

    async def _worktree(self, path: Path) -> None:
        here, progress = self._git.at(path), progress_of(path)
        assert progress
        agent, is_review = path.name.removesuffix(".review"), path.name.endswith(".review")
        is_spare = path in self._places.tasks.spares
        try:
            if is_spare and not self._dry_run:
                await self._places.tasks.call_off(path)
                progress = progress_of(path) or progress
            why = await self._store.read(self._use_of, agent, progress.task)
            if not why and (progress.stage == "adding" or not (path / ".git").exists()):
                why = "it was never finished, and you may delete it"
            if not why and is_spare:
                is_empty = await self._places.tasks.is_untouched(path)
                why = None if is_empty else "it serves no task, but someone has worked in it"
            elif not (why or is_review):
                why = await self._work_in(here, agent, progress.task)
            if why:
                return self._keep(path, why)
            if not self._dry_run:
                if is_review:
                    await review_trees.keep_leftovers(here, progress)
                await self._remove(here, progress.task)
        except (GitFailed, OSError) as error:
            return self._keep(path, str(error))
        return self._result.removed.append(str(path))

    def _use_of(self, tx: Transaction, agent: str, task: str) -> str | None:
        if not task:
            is_used = self._is_running and directory.in_team(tx, agent)
            return f"{agent} works there while the daemon runs" if is_used else None
        found = TASKS.find(tx, task)
        if found and (subjects.is_open(tx, found.id) or subjects.runner_of(tx, found.id)):
            return f"task {found.short_id} is {found.status}"
        return None

    async def _work_in(self, here: Repository, agent: str, task: str) -> str | None:
        if await here.is_merging() or not await here.current_branch():
            return "it is on no branch, or in the middle of a merge or rebase"
        left = await self._places.leftovers_here(agent, task)
        return f"it has {left}" if left else None

    async def _remove(self, here: Repository, task: str) -> None:
        ignored = await uncommitted(here, ignored=True)
        odd = [
            name for name, stamp in ignored.items() if stamp[:2] == "!!" and not _is_rebuilt(name)
        ]
        await deferToThread(_move_out, here.path, odd)
        # In one step, so that a crash leaves no half of a worktree at its path.
        going = here.path.with_name(f".{here.path.name}.going")
        await deferToThread(delete, going)
        here.path.rename(going)
        self._places.tasks.paths.pop(task, None)
        self._places.tasks.spares.pop(here.path, None)
        await self._places.worktrees.forget(here.path)
        file_of(here.path).unlink()
        await deferToThread(delete, going)

    async def _branches(self, of_jobs: bool = False) -> None:
        """Only those that this workspace has made: the prefix may be shared."""
        prefix = self._places.branch_of("", OWN)
        form = "--format=%(objectname) %(refname:lstrip=2)"
        for line in (
            await self._git.ask("for-each-ref", form, f"refs/heads/{prefix}*")
        ).splitlines():
            head, _, branch = line.partition(" ")
            owner = await self._store.read(_owner_of, prefix, branch)
            if owner is None or (of_jobs and not await self._store.read(_is_a_jobs, owner[1])):
                continue
            why = await self._store.read(self._use_of, *owner)
            if not why and (changed := await self._places.unlanded([head])):
                why = f"it has commits that have not landed ({paths.listed(changed)})"
            if (
                not why
                and (worktree := self._places.path_of(*owner))
                and any(k.what == str(worktree) for k in self._result.kept)
            ):
                why = "its worktree stays"
            try:
                if not (why or self._dry_run):
                    await self._git.require_not_checked_out(branch)
                    await self._git.run("update-ref", "-d", f"refs/heads/{branch}", head)
            except (CheckedOut, GitFailed) as error:
                why = str(error)
            if why:
                self._keep(branch, why)
            else:
                self._result.removed.append(branch)


def _owner_of(tx: Transaction, prefix: str, branch: str) -> tuple[str, str] | None:
    """Its agent and subject."""
    of_task = branch.removeprefix(queue.task_branch(prefix, ""))
    if of_task != branch:
        return ("", task.id) if (task := TASKS.find(tx, of_task)) else None
    name = branch.removeprefix(prefix)
    is_known = name == CHECK_TREE or directory.in_team(tx, name) or turns.last(tx, name)
    return (name, OWN) if is_known else None


def _is_a_jobs(tx: Transaction, subject: str) -> bool:
    return subjects.is_task(subject) and TASKS.get(tx, subject).job is not None


def _is_rebuilt(name: str) -> bool:
    is_ours = any(name.endswith(each.own_files) for each in RUNTIMES.values())
    return (
        is_ours
        or name.endswith((".pyc", ".egg-info/"))
        or bool(REBUILT & set(PurePath(name).parts))
    )


def _move_out(worktree: Path, names: list[str]) -> None:
    """Git ignores them, but no build has made them, as far as can be told."""
    if names:
        aside = tempfile.mkdtemp(prefix=f"{worktree.name}.ignored-", dir=worktree.parent)
        for name in names:
            Path(aside, name).parent.mkdir(parents=True, exist_ok=True)
            os.rename(worktree / name, Path(aside, name))
