"""Keeps one private git directory and the user's repository in step, in both directions."""

import json
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct, structs
from twisted.internet.defer import DeferredLock
from twisted.internet.threads import deferToThread

from bantou_tx.git import locks, settings
from bantou_tx.git.repository import LEFT, CheckedOut, GitFailed, Repository
from bantou_tx.sandbox.sandbox import Sandbox
from bantou_tx.workspace.files import Stamp, stamp, write_atomically
from bantou_tx.workspace.private import objects
from bantou_tx.workspace.private.directory import HEADS, NAME, Position, PrivateDirectory
from bantou_tx.workspace.private.users_refs import UsersRefs

NOWHERE = Position("", "")
_SKIP_ABSENT = "!git ls-files -z --deleted | git update-index -z --skip-worktree --stdin"


class Rights(NamedTuple):
    """Which branches a worktree may have in the user's repository."""

    own: str
    reserved: tuple[str, ...]
    """No new branch may have one of these names, or lie below one."""
    prefix: str

    def may_make(self, name: str) -> bool:
        is_taken = any(
            f"{name}/".startswith(f"{e}/") or e.startswith(f"{name}/") for e in self.reserved
        )
        is_ours = name.startswith(self.prefix) or self.prefix.startswith(f"{name}/")
        return bool(self.own) and not (is_taken or is_ours)


class Agreed(Struct, frozen=True):
    """What the two sides were at the last exchange. It is kept where no agent can write."""

    outside: Position = NOWHERE
    inside: Position = NOWHERE
    branches: dict[str, str] = {}
    """Those that the worktree may move."""


class Exchange:
    """If both sides have moved, the user's wins, and the agent's commit is set aside."""

    def __init__(
        self,
        git: Repository,
        record: Path,
        worktree: Path,
        refs: UsersRefs,
        rights: Callable[[], Rights],
        sandbox: Callable[[], Awaitable[Sandbox | None]],
    ) -> None:
        self.private = PrivateDirectory(record)
        self.worktree = worktree
        self.settings = settings.Settings([], [])
        self.trouble: GitFailed | None = None
        """Why the agent's commits could not be carried out."""
        self._root = git
        self._git = structs.replace(git, path=record).with_variables(GIT_DIR=record)
        self._refs = refs
        self._rights = rights
        self._sandbox = sandbox
        self._lock = DeferredLock()
        self._file = record / f"{NAME}.json"
        self._agreed = Agreed()
        with suppress(FileNotFoundError, msgspec.DecodeError):
            self._agreed = msgspec.json.decode(self._file.read_bytes(), type=Agreed)
        self._stamps: dict[Path, Stamp | None] = {}
        self._is_equipped = False
        self._shown: tuple[object, ...] = ()

    @property
    def commit(self) -> str:
        return self._agreed.outside.commit

    async def run(self) -> None:
        """While neither side has changed, this starts no process or thread."""
        async with self._lock:
            try:
                await self._exchange()
                self.trouble = None
            except GitFailed as error:
                self.trouble = error
            except OSError as error:
                self.trouble = GitFailed("fetch", "failed", f"{self.private.path}: {error}")

    async def catch_up(self) -> None:
        """The same, but only if the user's side has changed, which is quicker to tell."""
        refs = await self._refs.current()
        is_shown = self._is_equipped and self._shown and self._shown[0] is refs
        if not (
            is_shown
            and self._has_the_settings
            and await self._position_outside(refs) == self._agreed.outside
        ):
            await self.run()

    @property
    def _has_the_settings(self) -> bool:
        return bool(self._stamps) and all(
            stamp(path) == seen for path, seen in self._stamps.items()
        )

    async def start_afresh(self) -> None:
        """Forgets all that was done in the sandbox."""
        async with self._lock:
            if self.private.path.exists():
                await deferToThread(self.private.empty)
            self._is_equipped = False

    async def carry_out(self, *commits: str) -> None:
        if new := set(commits).difference((await self._refs.current()).values()):
            await objects.carry_out(self._root, self.private, await self._sandbox(), *new)

    async def set_aside(self, *commits: str) -> None:
        for commit in commits:
            await self.carry_out(commit)
            await self._root.run(
                "update-ref", f"{LEFT}/{self.private.record.name}/{commit}", commit
            )

    async def _exchange(self) -> None:
        private, agreed, rights = self.private, self._agreed, self._rights()
        await self._equip()
        refs = await self._refs.current()
        outside, inside = await self._position_outside(refs), private.position()
        if outside != agreed.outside or not inside.commit:
            await self._follow(outside, inside)
        owned = {name: refs.get(HEADS + name, "") for name in (rights.own, outside.branch) if name}
        owned = await self._exchange_branches(refs, rights, owned | agreed.branches, outside)
        inside, is_new = private.position(), not (private.record / "index").exists()
        if inside.commit and (is_new or inside != self._agreed.inside):
            outside = await self._lead(outside, inside, owned)
        await self._agree(Agreed(outside, inside, owned))
        refs = await self._refs.current()
        if (shown := (refs, rights, sorted(owned))) != self._shown:
            names = {name.removeprefix(HEADS) for name in refs if name.startswith(HEADS)}
            private.show(refs, sorted(names.union(rights.reserved) - {*owned, rights.own}))
        self._shown = shown

    async def _equip(self) -> None:
        if not self._has_the_settings:
            self.settings = await settings.read(structs.replace(self._git, settings={}))
            copied = (self.private.shared / each for each in ("hooks", "info", "shallow"))
            self._stamps = {path: stamp(path) for path in (*self.settings.origins, *copied)}
            self._is_equipped = False
        if not self._is_equipped:
            await deferToThread(self.private.equip, self.settings)
            self._is_equipped, self._shown = True, ()

    async def _position_outside(self, refs: dict[str, str]) -> Position:
        record, merging = self.private.record, ""
        head = os.fsdecode((record / "HEAD").read_bytes()).removeprefix("ref: ").strip()
        if (record / "reftable").exists():
            name = await self._git.run("symbolic-ref", "--quiet", "HEAD", may_say_no=True)
            head = os.fsdecode(name).strip() or await self._git.ask("rev-parse", "HEAD")
        with suppress(FileNotFoundError):
            merging = (record / "MERGE_HEAD").read_text().partition("\n")[0]
        if head.startswith(HEADS):
            return Position(head.removeprefix(HEADS), refs.get(head, ""), merging)
        return Position("", head, merging)

    async def _follow(self, outside: Position, inside: Position) -> None:
        """Someone has used git on the worktree or its branch from outside the sandbox."""
        agreed, private = self._agreed, self.private
        if not outside.commit or (not inside.commit and inside.branch and agreed.inside.commit):
            return
        if inside != outside:
            replaced = {inside.commit, private.tip_of(outside.branch) if outside.branch else ""}
            known = {"", outside.commit, agreed.inside.commit, agreed.branches.get(outside.branch)}
            await self.set_aside(*replaced - known)
            index = private.path / "index"
            is_unmoved = outside == agreed.outside and index.exists()
            await deferToThread(private.move_to, outside, not is_unmoved)
        await self._agree(Agreed(outside, outside, agreed.branches))

    async def _exchange_branches(
        self, refs: dict[str, str], rights: Rights, owned: dict[str, str], outside: Position
    ) -> dict[str, str]:
        """Returns the branches that are the worktree's now."""
        now = {}
        for name, commit in self.private.branches(owned).items():
            theirs, was = refs.get(HEADS + name, ""), owned.get(name, "")
            is_own = name in (rights.own, outside.branch)
            may_move = is_own or (rights.may_make(name) and theirs == was)
            if (
                commit != theirs
                and may_move
                and theirs == was
                and await self._publish(name, was, commit, outside)
            ):
                theirs = commit
            elif commit not in (theirs, was):
                await self.set_aside(commit)
            if theirs and may_move:
                now[name] = theirs
            if commit != theirs or name not in now:
                self.private.set_branch(name, now.get(name))
        return now

    async def _publish(self, name: str, old: str, new: str, outside: Position) -> bool:
        await self.carry_out(new)
        try:
            await self._root.move(name, old, new, is_checked_out_here=name == outside.branch)
        except (CheckedOut, GitFailed):
            if name == outside.branch:
                raise
            return False
        return True

    async def _lead(self, outside: Position, inside: Position, owned: dict[str, str]) -> Position:
        """Brings git's record of the worktree to where the agent is."""
        git, record = self._git, self.private.record
        branch = inside.branch if inside.branch in owned else ""
        if branch and branch != outside.branch:
            try:
                await self._root.require_not_checked_out(branch)
            except CheckedOut:
                branch = ""
        if missing := [each for each in (not branch and inside.commit, inside.merging) if each]:
            await self.carry_out(*missing)
        await locks.clear_stale_in(record)
        # Without `-u` this looks at no file of the worktree, and so runs no filter.
        await git.run("read-tree", inside.commit)
        if (record / "info/sparse-checkout").exists() and self.worktree.is_dir():
            in_place = git.at(self.worktree).with_variables(GIT_WORK_TREE=self.worktree)
            await in_place.with_settings({"alias.skip-absent": _SKIP_ABSENT}).run("skip-absent")
        if not branch:
            await git.run("update-ref", "--no-deref", "HEAD", inside.commit)
        elif branch != outside.branch:
            await git.run("symbolic-ref", "HEAD", HEADS + branch)
        (record / "MERGE_HEAD").unlink(missing_ok=True)
        if inside.merging:
            (record / "MERGE_HEAD").write_text(f"{inside.merging}\n")
        return Position(branch, inside.commit, inside.merging)

    async def _agree(self, agreed: Agreed) -> None:
        if agreed != self._agreed:
            await deferToThread(
                write_atomically, self._file, json.dumps(structs.asdict(agreed)).encode()
            )
            self._agreed = agreed
