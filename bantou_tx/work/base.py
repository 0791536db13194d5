"""The integration branch, which the user may move at any moment. All else asks here where it is."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from twisted.internet.defer import DeferredLock
from twisted.logger import Logger

from bantou_tx.agents.directory import in_team
from bantou_tx.agents.guards import alerts, troubles
from bantou_tx.agents.host import Host
from bantou_tx.board import accounted, queue
from bantou_tx.board.capsules import CAPSULES, Capsule
from bantou_tx.config.live import LiveConfig
from bantou_tx.errors import Conflict, Refusal
from bantou_tx.git.repository import LEFT, CheckedOut, GitFailed, Repository
from bantou_tx.store import Store, Transaction, facts
from bantou_tx.work import audit, copies, following
from bantou_tx.work.forge_branch import ForgeBranch
from bantou_tx.work.users_branch import UsersBranch
from bantou_tx.workspace.files import Stamp, are_unchanged, stamp

FOLLOWED = "landing.followed"

log = Logger()


class _Known(NamedTuple):
    tip: str | None
    tip_here: str | None
    """In a fleet, where this host last left its own branch."""
    followed: str | None
    lands: bool


class Base:
    """Keeps the branch on top of the user's code, and the capsules' records true to the branch."""

    def __init__(
        self, store: Store, host: Host, config: LiveConfig, git: Repository, users_git: Repository
    ) -> None:
        self.git = git
        self.branch = config.current.landing.branch
        self.on_forge = ForgeBranch(git) if config.current.forge else None
        self.users = self.on_forge or UsersBranch(store, config.current, users_git)
        self._store = store
        self._host = host
        self._has_root = bool(config.current.git_root)
        self._lock = DeferredLock()
        self._tip: str | None = None
        self._has_branch = False
        self._doubts = 0
        self._stamps: dict[Path, Stamp | None] | None = None if self._has_root else {}
        """The stamps of the files that git changes when one of the two branches moves."""
        if self._has_root:
            store.watch(lambda _: self.doubt(), "branch.moved", "host.", "config.loaded")

    def doubt(self) -> None:
        """Has the next caller ask git, whatever the files say."""
        self._stamps = None if self._has_root else {}
        self._doubts += 1

    async def current(self, fetch_within: int | None = None) -> str | None:
        """The commit that new work starts from, or None without a repository.

        While nothing has moved, this starts no process. A base on a remote is fetched first, unless
        that was done in the last `fetch_within` ms.
        """
        if fetch_within is not None and self._has_root:
            await self.users.fetch(fetch_within)
        if not self._is_current():
            async with self._lock:
                if not self._is_current():
                    await self._look()
        return self._tip

    async def refresh(self) -> None:
        """For an answer about what has landed, which must come even while git is in trouble."""
        if not self._is_current():
            try:
                await self.current()
            except Refusal as refusal:
                text = f"{self.branch} cannot be read, so what has landed is not known: {refusal}"
                await troubles.note(self._store, "base", text)

    async def open(self) -> str:
        """Like `current`, but it always fetches, and makes the branch if there is none."""
        if (tip := await self.current(fetch_within=0)) is None:
            raise GitFailed("rev-parse", "failed", f"{self.git.path} has no commit")
        async with self._lock:
            if not (self._has_branch or await self.git.tip_of(self.branch)) and self._is_current():
                await self.git.move(self.branch, None, tip)
        return tip

    async def advance(self, old: str, new: str, record: Callable[[Transaction], None]) -> bool:
        """Lands a commit, unless the branch has moved meanwhile."""
        async with self._lock:
            await self._look()
            if not old == self._tip == await self.git.tip_of(self.branch):
                return False
            # First, so that no host has a landing that the others cannot get.
            await self._host.share_landed(new)
            if new != old:
                await self.git.move(self.branch, old, new)
            await self._store.write_with_retry(self._record_move, new, record)
            self._tip = new
        return True

    async def record_past(self, commit: str, record: Callable[[Transaction], None]) -> None:
        """For a landing that was not recorded. What the user has done since then counts."""
        async with self._lock:
            self.doubt()
            await self._store.write(self._record_move, commit, record)
            await self._look()

    def _record_move(
        self, tx: Transaction, commit: str, record: Callable[[Transaction], None]
    ) -> None:
        if self._host.lands(tx):
            _set_tip(tx, commit)
            record(tx)
            _clear_dropped(tx)

    def _is_current(self) -> bool:
        stamps = self._stamps
        return stamps is not None and are_unchanged(stamps)

    async def _look(self) -> None:
        git, doubts, self._stamps, self._has_branch = self.git, self._doubts, None, False
        if not (await git.head() or await git.tip_of(self.branch)):
            self._tip, self._stamps = None, {git.path / ".git": stamp(git.path / ".git")}
            return
        ref, shared = await self.users.ref(), await git.place("--git-common-dir")
        names = ("packed-refs", "reftable/tables.list", f"refs/heads/{self.branch}", ref or "HEAD")
        stamps = {shared / name: stamp(shared / name) for name in names}
        known = await self._store.read(self._known)
        base = await git.commit_at(ref) if ref else None
        tip = await git.tip_of(self.branch)
        self._has_branch = tip is not None
        try:
            tip = await self._adopt(tip, known)
        except Refusal as refusal:
            if known.lands:
                raise
            log.warn("cannot get what the fleet has landed: {why}", why=refusal)
            text = f"This host cannot get what the fleet has landed: {refusal}"
            await troubles.note(self._store, "landed_fetch", text)
            self._tip = tip or base or await git.head()
            return
        if not self._host.is_alone:
            await troubles.note(self._store, "landed_fetch", None)
        self._tip, is_settled = tip or base or await git.head(), True
        if known.lands and (tip or ref or known.tip):
            is_settled = await self._catch_up(tip, base, known)
        self._stamps = stamps if is_settled and doubts == self._doubts else None

    def _known(self, tx: Transaction) -> _Known:
        here = (facts.get(tx, facts.here(tx, name)) for name in ("landing.tip", FOLLOWED))
        return _Known(queue.tip(tx), next(here), next(here), self._host.lands(tx))

    async def _adopt(self, tip: str | None, known: _Known) -> str | None:
        """In a fleet the store says where the branch is, unless this host was last to move it."""
        git, agreed = self.git, known.tip
        if agreed is None or (agreed == known.tip_here and (known.lands or tip == agreed)):
            return tip
        await self._host.fetch_work(agreed)
        if not await git.has(agreed):
            return tip
        if tip and tip != known.tip_here and not await git.contains(agreed, tip):
            await git.run("update-ref", f"{LEFT}/{self.branch}/{tip}", tip)
        if tip != agreed:
            await git.move(self.branch, tip, agreed)
        await self._store.write(_set_tip_here, agreed)
        return agreed

    async def _catch_up(self, tip: str | None, base: str | None, known: _Known) -> bool:
        """Says whether all is done that can be until a branch moves."""
        name, trouble, is_settled = self.users.name, None, True
        followed = known.followed
        if name and not (base or self.on_forge):
            trouble = f"{name} is not followed, since there is no such branch: mend landing.base"
        elif base and tip is None:
            followed = base
        elif base and tip and (tip, base) != (known.tip, followed):
            try:
                if is_settled := not await self._may_be_outdated(base, tip):
                    self._tip, followed = await self._follow(tip, base, followed)
            except following.Clash as clash:
                trouble = _how_to_resolve(clash, self.branch, name, base)
            except CheckedOut as error:
                trouble = f"New work starts without the latest of {name}: {error}"
                is_settled = False
        assert self._tip
        found = await self._audit(known.tip, self._tip) if known.tip else {}
        if known.tip != self._tip:
            try:
                await self._host.share_landed(self._tip)
            except GitFailed as error:
                trouble = f"The other hosts cannot get {self.branch}: {error}"
        if known.tip not in (None, self._tip) and await self.git.has(str(known.tip)):
            removed = await copies.marks(self.git, str(known.tip), self._tip)
            await self._store.write(accounted.add, *removed)
        await self._store.write(self._record, self._tip, followed, found, trouble)
        return is_settled

    async def _may_be_outdated(self, base: str, tip: str) -> bool:
        """This host may have fetched `base` before another host followed the forge to `tip`."""
        if self._host.is_alone or not self.on_forge or await self.git.contains(base, tip):
            return False
        return not await self.on_forge.is_at(base)

    async def _audit(self, old: str, new: str) -> dict[str, str | None]:
        capsules = await self._store.read(_landed_or_dropped) if old != new else []
        found = await audit.findings(self.git, old, new, capsules)
        for capsule in (each for each in capsules if found.get(each.id, new) is None):
            if await self.git.has(head := str(capsule.head_commit)):
                await self.git.run("update-ref", f"{LEFT}/dropped/{capsule.short_id}", head)
        return found

    async def _follow(self, tip: str, base: str, followed: str | None) -> tuple[str, str | None]:
        git = self.git
        if not self.on_forge:
            new = await following.follow(git, tip, base, followed, self.users.name)
        elif (new := base) != tip and not await self._store.read(accounted.among, [tip]):
            # Someone has committed on our copy of it.
            await git.run("update-ref", f"{LEFT}/{self.branch}/{tip}", tip)
        if new != tip:
            try:
                await git.move(self.branch, tip, new)
            except GitFailed:
                if await git.tip_of(self.branch) == tip:
                    raise
                raise Conflict(f"{self.branch} has just been moved; try again") from None
        reached = await git.merge_base(new, base)
        # A landing that they have merged is not their commit, which a reset would take away.
        ours = await self._store.read(accounted.among, [reached or ""])
        return new, followed if followed and new == tip and ours else reached

    def _record(
        self,
        tx: Transaction,
        tip: str,
        followed: str | None,
        found: dict[str, str | None],
        trouble: str | None,
    ) -> None:
        if not self._host.lands(tx):
            return
        _set_tip(tx, tip)
        accounted.add(tx, followed)
        facts.put(tx, facts.here(tx, FOLLOWED), followed)
        troubles.report(tx, "base", trouble)
        gone, dropped = [], []
        for id, commit in found.items():
            capsule = CAPSULES.get(tx, id)
            if commit:
                queue.relocate(tx, capsule, commit, audit.change_of(capsule), in_team)
            elif capsule.stage == "landed":
                queue.drop(tx, capsule, in_team)
                dropped.append(id)
                gone.append(f"- {capsule.short_id} {capsule.goal[:100]}")
        if gone:
            lines = [f"{self.branch} no longer holds these capsules, so they count as dropped:"]
            lines += [*gone[:50], "`bantou capsule approve ID` lands one again."]
            alerts.alert(tx, "dropped", None, "\n".join(lines), capsules=dropped)
        _clear_dropped(tx)


def _clear_dropped(tx: Transaction) -> None:
    """An alert goes once none of its capsules counts as dropped any more."""
    for said in alerts.waiting(tx, "dropped"):
        ids = said.get("capsules")
        if ids and all(CAPSULES.get(tx, id).stage != "dropped" for id in ids):
            alerts.clear(tx, "dropped", capsules=ids)


def _set_tip(tx: Transaction, tip: str) -> None:
    if tip != queue.tip(tx):
        # That alert was about the old tip. If the new one fails too, the next check says so.
        alerts.clear(tx, "red_base")
        alerts.rearm(tx, "red_base")
    queue.set_tip(tx, tip)
    _set_tip_here(tx, tip)


def _set_tip_here(tx: Transaction, tip: str) -> None:
    facts.put(tx, facts.here(tx, "landing.tip"), tip)


def _landed_or_dropped(tx: Transaction) -> list[Capsule]:
    return [
        each
        for stage in ("landed", "dropped")
        for each in queue.latest_at(tx, stage, audit.MOST_CAPSULES)
    ]


def _how_to_resolve(clash: following.Clash, branch: str, name: str, base: str) -> str:
    rebase = f"git rebase --onto {base[:12]} {clash.start[:12]} {branch}" if clash.start else ""
    return (
        f"{name} conflicts with what has landed on {branch}: {clash}. Until you resolve that, new"
        f" work starts without the latest of {name}. Merge one into the other"
        + (f", or run `{rebase}` and switch back" if rebase else "")
        + f". `git branch -f {branch} {base[:12]}` gives up what has landed."
    )
