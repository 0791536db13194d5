"""Keeps one private git directory and the user's repository in step, in both directions."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct, structs
from twisted.internet.defer import DeferredLock
from twisted.internet.threads import deferToThread

from bantou_tx.git import settings
from bantou_tx.git.repository import LEFT, CheckedOut, GitFailed, Repository
from bantou_tx.sandbox.sandbox import Sandbox
from bantou_tx.workspace.files import Stamp, are_unchanged, stamp, write_atomically
from bantou_tx.workspace.private import objects
from bantou_tx.workspace.private.directory import NAME, Position, PrivateDirectory
from bantou_tx.workspace.private.record import Record
from bantou_tx.workspace.private.rights import Rights
from bantou_tx.workspace.private.users_refs import HEADS, Refs, UsersRefs

NOWHERE = Position("", "")


class Agreed(Struct, frozen=True):
    """What the two sides were at the last exchange. It is kept where no agent can write."""

    outside: Position = NOWHERE
    inside: Position = NOWHERE
    branches: dict[str, str] = {}
    """Those that the worktree may move."""
    kept: tuple[str, ...] = ()
    """The stashes and the branches that stay inside. Each has a ref in `LEFT` meanwhile."""
    sending: dict[str, str] = {}
    """Moves that have been begun. By these, the daemon's own are told from the user's."""


class Exchange:
    """If both sides have moved, the user's wins, and the agent's commit is set aside.

    The agent may be using git all the while, so its side is read once and seldom written.
    """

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
        self._git = git
        self._record = Record(git, record, worktree)
        self._refs = refs
        self._rights = rights
        self._sandbox = sandbox
        self._lock = DeferredLock()
        self._file = record / f"{NAME}.json"
        self._agreed = Agreed()
        with suppress(FileNotFoundError, ValueError):
            self._agreed = msgspec.convert(json.loads(self._file.read_bytes()), Agreed)
        self._stamps: dict[Path, Stamp | None] = {}
        self._is_equipped = False
        self._shown: tuple[Refs, set[str]] = Refs(), set()

    @property
    def commit(self) -> str:
        return self._agreed.outside.commit

    async def run(self) -> None:
        """While neither side has changed, this starts no process or thread."""
        async with self._lock:
            try:
                await self._equip()
                await self._exchange()
                self.trouble = None
            except GitFailed as error:
                self.trouble = error
            except OSError as error:
                self.trouble = GitFailed("fetch", "failed", f"{self.private.path}: {error}")

    async def catch_up(self) -> None:
        """Like `run`, but only if the user's side has changed, which is quicker to tell."""
        refs = await self._refs.current()
        is_shown = self._is_equipped and self._shown[0] is refs and self._has_the_settings
        if not (is_shown and await self._record.position(refs) == self._agreed.outside):
            await self.run()

    async def start_afresh(self) -> None:
        """Forgets all that was done in the sandbox. What has been carried out stays."""
        async with self._lock:
            await self._agree(Agreed(self._agreed.outside, self._agreed.outside))
            await deferToThread(self.private.empty)
            self._is_equipped = False

    async def carry_out(self, *commits: str) -> None:
        if new := set(commits) - (await self._refs.current()).tips:
            await objects.carry_out(self._git, self.private, await self._sandbox(), *new)

    @property
    def _has_the_settings(self) -> bool:
        return bool(self._stamps) and are_unchanged(self._stamps)

    async def _equip(self) -> None:
        if not self._has_the_settings:
            self.settings = await settings.read(structs.replace(self._record.git, settings={}))
            self._stamps = {at: stamp(at) for at in (*self.settings.origins, *self.private.sources)}
            self._is_equipped = False
        if not self._is_equipped:
            await deferToThread(self.private.equip, self.settings)
            self._is_equipped, self._shown = True, (Refs(), set())

    async def _exchange(self) -> None:
        private, rights, refs = self.private, self._rights(), await self._refs.current()
        outside = await self._record.position(refs)
        self._resume(refs, outside)
        if outside != self._agreed.outside or private.position() == NOWHERE:
            await self._follow(outside, rights.own)
        own = {rights.own, outside.branch} - {""}
        owned = {name: refs.branches.get(name, "") for name in own} | self._agreed.branches
        owned = {name: was for name, was in owned.items() if name in own or rights.may_make(name)}
        inside, branches = private.position(), private.branches(owned)
        if inside.branch in branches and inside.commit:
            branches[inside.branch] = inside.commit
        moves = {
            name: commit
            for name, commit in branches.items()
            if commit != (theirs := refs.branches.get(name, ""))
            and (name in own or rights.may_make(name))
            and (theirs == owned.get(name, "") or (name in own and not theirs))
        }
        must_lead = inside.commit and (inside != self._agreed.inside or not self._record.has_index)
        if moves or must_lead:
            await self._agree(structs.replace(self._agreed, sending=moves | {"": inside.commit}))
        theirs_now = (
            refs.branches | await self._publish(moves, refs, outside) if moves else refs.branches
        )
        owned, unpublished = await self._settle(branches, theirs_now, owned, own, moves)
        if must_lead or (moves and inside.commit):
            outside = await self._lead(outside, inside, owned)
        kept = await self._keep({*private.stashes(), *unpublished})
        await self._agree(Agreed(outside, inside, owned, kept))
        await self._show(rights, {*owned, rights.own})

    def _resume(self, refs: Refs, outside: Position) -> None:
        """After an exchange that was cut off."""
        agreed = self._agreed
        if agreed.sending:
            sent = {n: c for n, c in agreed.sending.items() if refs.branches.get(n) == c}
            is_ours = outside.commit in (agreed.outside.commit, *agreed.sending.values())
            places = {"outside": outside, "inside": NOWHERE} if is_ours else {}
            self._agreed = structs.replace(agreed, branches=agreed.branches | sent, **places)

    async def _follow(self, outside: Position, own: str) -> None:
        """Someone has used git on the worktree or its branch from outside the sandbox."""
        agreed, private, inside = self._agreed, self.private, self.private.position()
        if not outside.commit:
            return
        if inside != outside:
            replaced = {inside.commit, private.tip_of(outside.branch) if outside.branch else ""}
            known = {"", outside.commit, agreed.inside.commit, agreed.branches.get(outside.branch)}
            await self._set_aside(*replaced - known)
            is_unmoved = outside == agreed.outside and (private.path / "index").exists()
            await deferToThread(private.move_to, outside, not is_unmoved)
        # A branch that the user switches to is the worktree's until they switch away.
        left = {agreed.outside.branch} - {own}
        branches = {name: commit for name, commit in agreed.branches.items() if name not in left}
        branches |= {outside.branch: outside.commit} if outside.branch else {}
        await self._agree(Agreed(outside, outside, branches, agreed.kept))

    async def _publish(
        self, moves: dict[str, str], refs: Refs, outside: Position
    ) -> dict[str, str]:
        """Returns the moves that were made."""
        await self.carry_out(*moves.values())
        made = {}
        for name, commit in moves.items():
            is_here = name == outside.branch
            try:
                await self._git.move(name, refs.branches.get(name), commit, is_here)
                made[name] = commit
            except (CheckedOut, GitFailed):
                if is_here:
                    raise
        return made

    async def _settle(
        self,
        branches: dict[str, str],
        theirs: dict[str, str],
        owned: dict[str, str],
        own: set[str],
        moves: dict[str, str],
    ) -> tuple[dict[str, str], list[str]]:
        """Gives the worktree's branches as they are now, and the tips that stay inside."""
        now, unpublished = {}, []
        for name, commit in branches.items():
            users, was = theirs.get(name), owned.get(name)
            if users and (name in own or users in (was, moves.get(name))):
                now[name] = users
            if not (users or was):
                unpublished.append(commit)
            elif commit != users or name not in now:
                await self._set_aside(*{commit} - {users, was})
                self.private.set_branch(name, now.get(name))
        for name in owned.keys() - branches.keys() - own:
            if theirs.get(name) == owned[name]:
                await self._delete(name, owned[name])
        return now, unpublished

    async def _delete(self, branch: str, commit: str) -> None:
        """The agent has made it, and has deleted it again."""
        with suppress(CheckedOut):
            await self._git.require_not_checked_out(branch)
            if not await self._git.contains(self.commit, commit):
                await self._set_aside(commit)
            await self._git.run("update-ref", "-d", HEADS + branch, commit)

    async def _lead(self, outside: Position, inside: Position, owned: dict[str, str]) -> Position:
        """Brings the record to where the agent is. A merge under way shows only inside."""
        branch = inside.branch if owned.get(inside.branch) == inside.commit else ""
        if branch and branch != outside.branch:
            try:
                await self._git.require_not_checked_out(branch)
            except CheckedOut:
                branch = ""
        if not branch:
            await self.carry_out(inside.commit)
        indexed = outside.commit if self._agreed.inside.commit else ""
        await self._record.move(
            Position(outside.branch, indexed), new := Position(branch, inside.commit)
        )
        return new

    async def _keep(self, commits: set[str]) -> tuple[str, ...]:
        """So that they outlive the worktree, however it is removed."""
        await self._set_aside(*commits.difference(self._agreed.kept), folder="sandbox/")
        for commit in set(self._agreed.kept) - commits:
            await self._git.run("update-ref", "-d", self._left(f"sandbox/{commit}"))
        return tuple(sorted(commits))

    async def _set_aside(self, *commits: str, folder: str = "") -> None:
        for commit in commits:
            await self.carry_out(commit)
            await self._git.run("update-ref", self._left(folder + commit), commit)

    def _left(self, name: str) -> str:
        return f"{LEFT}/{self.private.record.name}/{name}"

    async def _show(self, rights: Rights, yours: set[str]) -> None:
        refs = await self._refs.current()
        if (refs, yours) != self._shown:
            not_yours = {*refs.branches, *rights.reserved} - yours
            await deferToThread(self.private.show, refs, self._shown[0], not_yours)
            self._shown = refs, yours

    async def _agree(self, agreed: Agreed) -> None:
        if agreed != self._agreed:
            # Unlike msgspec's, this JSON takes a branch's name that is not UTF-8.
            data = json.dumps(structs.asdict(agreed)).encode()
            await deferToThread(write_atomically, self._file, data)
            self._agreed = agreed
