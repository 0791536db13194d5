"""The worktree for each turn: the agent's own, its task's, or one at the commit that it reviews."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct
from twisted.internet.defer import DeferredLock
from twisted.logger import Logger

from bantou_tx import times
from bantou_tx.agents import prompts, subjects
from bantou_tx.agents.host import Host
from bantou_tx.agents.team_agent import Workplace
from bantou_tx.board import paths, pulls, queue
from bantou_tx.config.live import LiveConfig
from bantou_tx.git import locks
from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.sandbox.sandbox import Sandbox
from bantou_tx.store import Store, Transaction
from bantou_tx.work import own_change, pickup, pull_branch, review_trees
from bantou_tx.work.base import Base
from bantou_tx.work.task_trees import TaskTrees
from bantou_tx.workspace import changes, diffs
from bantou_tx.workspace.agent_directories import Announce
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.problems import NotPrepared, SetupFailed
from bantou_tx.workspace.progress import progress_of, uncommitted
from bantou_tx.workspace.surroundings import Surroundings
from bantou_tx.workspace.worktrees import Worktrees

log = Logger()


class Leftovers(Struct, frozen=True):
    """The paths of the work that has not landed."""

    uncommitted: Sequence[str] = ()
    unlanded: Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.uncommitted or self.unlanded)

    def __str__(self) -> str:
        kinds = {
            "uncommitted files": self.uncommitted,
            "commits that have not landed": self.unlanded,
        }
        return " and ".join(
            f"{what} ({paths.listed(names)})" for what, names in kinds.items() if names
        )


class Workplaces:
    """Provides them, keeps them on the base, and says what they hold."""

    def __init__(
        self,
        store: Store,
        host: Host,
        config: LiveConfig,
        layout: Layout,
        base: Base,
        worktrees: Worktrees,
    ) -> None:
        self.base = base
        self.worktrees = worktrees
        worktrees.private.branch_of = self._branch_in
        self.tasks = TaskTrees(layout, base.git, worktrees)
        self._store = store
        self._host = host
        self._config = config
        self._layout = layout
        self._locks: defaultdict[Path, DeferredLock] = defaultdict(DeferredLock)
        self._ready: dict[Path, tuple[str, Workplace]] = {}
        """With the subject that each was made ready for."""
        self._picked_up: dict[Path, str] = {}
        self._digests: defaultdict[str, dict[str, str | None]] = defaultdict(dict)
        self._has_warned = False

    def path_of(self, agent: str, subject: str) -> Path | None:
        """None for a task that has no worktree."""
        if subjects.is_task(subject):
            return self.tasks.paths.get(subject)
        return self._layout.worktree(f"{agent}.review" if subject else agent)

    def existing(self, agent: str, subject: str) -> Repository | None:
        path = self._config.current.git_root and self.path_of(agent, subject)
        if not (path and (path / ".git").exists()):
            return None
        progress = progress_of(path)
        return None if progress and progress.stage == "adding" else self.base.git.at(path)

    def branch_of(self, agent: str, subject: str) -> str:
        prefix = self._config.current.worktree.branch_prefix
        return queue.task_branch(prefix, subject) if subject else prefix + agent

    def _branch_in(self, worktree: Path) -> str:
        """Empty for the worktree of a review or of the checks, which is on no branch."""
        task = progress.task if (progress := progress_of(worktree)) else ""
        return self.branch_of(worktree.name, task) if task or "." not in worktree.name else ""

    async def enclose(self, sandbox: Sandbox | None, place: Workplace) -> Sandbox | None:
        return await self.worktrees.private.enclose(sandbox, place.top)

    async def provide(
        self, agent: str, subject: str, where: Surroundings, announce: Announce
    ) -> Workplace | None:
        """None without a repository. While nothing has changed, this starts no process."""
        if not self._config.current.git_root:
            return None
        if subject == subjects.SPARE:
            return await self._spare_for(agent, where)
        path = self.path_of(agent, subject)
        if path in self._ready and self._ready[path][0] == subject and (path / ".git").exists():
            return self._ready[path][1]
        if not (tip := await self.base.current()):
            if not self._has_warned:
                log.warn(
                    "gitRoot {root} is not a git repository with a commit, so no agent gets a"
                    " worktree",
                    root=self.base.git.path,
                )
            self._has_warned = True
            return None
        if not path:
            # A task that is taken up again may get its old worktree back, but not as it was.
            self._ready = {at: ready for at, ready in self._ready.items() if ready[0] != subject}
        try:
            is_at_hand = not path and self.tasks.ready_for(agent, tip)
            if not (is_at_hand and (place := await self._take_spare(agent, subject))):
                await announce("its worktree is being set up")
                place = await self._make(agent, subject, where)
        except OSError as error:
            raise NotPrepared(f"cannot prepare the worktree of {agent}: {error}") from None
        self._ready[place.top] = subject, place
        return place

    async def reserve(self, agent: str, subject: str) -> Path:
        """Its path, for which a task is given a worktree if it has none."""
        if path := self.path_of(agent, subject):
            return path
        start = str(await self.base.current())
        branch = self.branch_of(agent, subject)
        return await self.tasks.assign(agent, subject, branch, start, self.has_served)

    async def _spare_for(self, agent: str, where: Surroundings) -> Workplace | None:
        if not (start := await self.base.current()):
            return None
        path = await self.tasks.prepare_spare(agent, start, self.has_served, where)
        return Workplace(path, await self.worktrees.folder_in(path), None) if path else None

    async def _take_spare(self, agent: str, task: str) -> Workplace | None:
        """None if the worktree that the task has got still needs work."""
        start, branch = await self.base.open(), self.branch_of(agent, task)
        path = await self.tasks.assign(agent, task, branch, start, self.has_served)
        if not ((progress := progress_of(path)) and progress.stage == "ready"):
            return None
        self._picked_up[path] = progress.base
        return Workplace(path, await self.worktrees.folder_in(path), branch)

    async def at_rest(self) -> None:
        """Waits for the worktrees that turns are waiting for."""
        for lock in list(self._locks.values()):
            await lock.run(lambda: None)

    async def _make(self, agent: str, subject: str, where: Surroundings) -> Workplace:
        # A task's prompts name the integration branch, so from then on it must exist.
        start = await self.base.open() if subject else str(await self.base.current(fetch_within=0))
        path, worktrees, note = await self.reserve(agent, subject), self.worktrees, ""
        self._picked_up.pop(path, None)
        async with self._locks[path]:
            await locks.clear_stale(path)
            if not subjects.is_review(subject):
                branch = self.branch_of(agent, subject)
                await worktrees.provide(path, branch, start)
                await worktrees.set_up_once(path, where)
                return Workplace(path, await worktrees.folder_in(path), branch)
            await worktrees.provide(path, None, subjects.commit_in(subject))
            await review_trees.move(self.base.git.at(path), subjects.commit_in(subject))
            cwd = path
            try:
                cwd = await worktrees.folder_in(path)
                await worktrees.set_up_once(path, where)
            except SetupFailed as failure:
                # The change may be the cause, which is for the reviewer to judge.
                note = f"[bantou] {failure}"
            return Workplace(path, cwd, None, note)

    async def refresh(self, subject: str, place: Workplace) -> str:
        """Call this before each turn. It returns what the agent must be told."""
        await locks.clear_stale(place.top)
        tip = await self.base.current(fetch_within=times.MINUTE)
        await self.worktrees.private.catch_up(place.top)
        if self.base.on_forge and (note := await self._join_pull_request(subject, place)):
            return note
        if not (place.branch and tip) or self._picked_up.get(place.top) == tip:
            return place.note
        position = await self.worktrees.private.position(place.top)
        if position and position.commit == tip:
            self._picked_up[place.top] = tip
            return ""
        here = self.base.git.at(place.top)
        try:
            head, is_clean = str(await here.head()), not await self._has_dirty_submodule(here)
            onto = await own_change.target(self._store, self.base.git, head, tip)
        except GitFailed:
            # The agent can mend its worktree, if it gets its turn.
            return ""
        # A task's commits stay as they were submitted, until its owner merges.
        if head == tip or await pickup.pick_up(
            here, place.branch, tip, onto, may_merge=not subject
        ):
            self._picked_up[place.top] = tip
            if is_clean and head != tip:
                await self.worktrees.submodules.fill(here)
        elif not subject:
            return prompts.BEHIND.format(self.base.branch if onto == tip else onto[:12])
        return ""

    async def _join_pull_request(self, task: str, place: Workplace) -> str:
        """Brings in what people have pushed there, since their remarks are about that."""
        pull = await self._store.read(pulls.of_task, task)
        if not (pull and pull.submitted and pull.head and place.branch):
            return ""
        if pull.head == pull.submitted and not pull.replaced:
            return ""
        await self._host.fetch_work(pull.head)
        here = self.base.git.at(place.top)
        try:
            head = str(await here.head())
            onto = await pull_branch.target(self.base.git, pull, head)
            has_it = await self.base.git.contains(head, onto)
        except GitFailed:
            # The agent can mend its worktree, if it gets its turn.
            return ""
        if has_it or await pickup.pick_up(here, place.branch, pull.head, onto, may_merge=True):
            return ""
        return prompts.BEHIND_ITS_PULL_REQUEST.format(onto[:12])

    async def _has_dirty_submodule(self, here: Repository) -> bool:
        if not (here.path / ".gitmodules").exists():
            return False
        return any((here.path / name / ".git").exists() for name in await uncommitted(here))

    async def leftovers(self, agent: str, subject: str, landing: Sequence[str] = ()) -> Leftovers:
        """On whichever host has the work. `landing` are commits that count as landed."""
        away = await self._store.read(self._host.work_elsewhere, subject or agent)
        if away is None:
            return await self.leftovers_here(agent, subject, landing)
        await self._host.fetch_work(away[0])
        return Leftovers(away[1], await self.unlanded({away[0]}, landing))

    async def leftovers_here(
        self, agent: str, subject: str, landing: Sequence[str] = ()
    ) -> Leftovers:
        if not await self.base.current():
            return Leftovers()
        if path := self.path_of(agent, subject):
            await self.worktrees.private.exchange(path)
        heads, dirty = {await self.base.git.tip_of(self.branch_of(agent, subject))}, []
        if here := self.existing(agent, subject):
            heads.add(await here.head())
            dirty = list(await uncommitted(here))
        return Leftovers(dirty, await self.unlanded(heads, landing))

    async def unlanded(self, heads: Iterable[str | None], landing: Sequence[str] = ()) -> list[str]:
        """The paths that these commits would change on the base."""
        git, tip, changed = self.base.git, str(await self.base.current()), set()
        for head in filter(None, heads):
            changed.update((await own_change.of(self._store, git, head, tip, landing)).paths)
        return sorted(changed)

    async def has_served(self, task: str) -> bool:
        """Whether its task is over, and it holds nothing that has not landed."""
        here = self.existing("", task)
        if here is None or await self._store.read(_is_in_use, task):
            return False
        try:
            is_plain = await here.current_branch() and not await here.is_merging()
            if not is_plain or await self.leftovers_here("", task):
                return False
        except GitFailed:
            return False
        # Looking takes a while, in which the task may have been taken up again.
        return not await self._store.read(_is_in_use, task)

    async def carry_out(self, place: Workplace) -> None:
        """Call this after a turn. It brings commits from the sandbox to the user's repository."""
        await self.worktrees.private.exchange(place.top)

    async def fingerprint(self, agent: str, subject: str, in_full: bool = True) -> str | None:
        """Differs once the agent has committed or written a file. None if that cannot be told.

        What is uncommitted in the worktree shows only in the next one that is taken `in_full`.
        """
        here, digests = self.existing(agent, subject), self._digests[agent]
        # One for each worktree, so that going from one to another is not taken for progress.
        looked = {"own": await changes.fingerprint(self._layout.agent_dir(agent), None)}
        if here:
            position = await self.worktrees.private.position(here.path)
            looked[f"head {here.path}"] = position and " ".join(position)
        if here and in_full:
            looked[f"files {here.path}"] = await changes.fingerprint(None, here)
        if None in looked.values():
            return None
        digests.update(looked)
        # A first look that finds nothing is no change.
        found = [digest for _, digest in sorted(digests.items()) if digest]
        return hashlib.sha256(ascii(found).encode()).hexdigest()[:16]

    async def change(self, agent: str, subject: str) -> diffs.Change | None:
        """All that is there and not on the base, untracked files included."""
        here, tip = self.existing(agent, subject), await self.base.current()
        if not (here and tip and (head := await here.head())):
            return None
        onto = await own_change.target(self._store, here, head, tip)
        return diffs.Change(here, await here.merge_base(onto, head) or head)


async def unannounced(what: str) -> None:
    """The `Announce` of a launch that no turn waits for."""


def _is_in_use(tx: Transaction, task: str) -> bool:
    return subjects.is_open(tx, task) or subjects.runner_of(tx, task) is not None
