"""Merges capsules one on top of another, each in a commit of its own. It moves no branch.

So one check covers them all, and the user can still revert any one of them.
"""

from collections.abc import Sequence

from msgspec import Struct

from bantou_tx.board import queue
from bantou_tx.board.capsules import Capsule
from bantou_tx.board.records import short
from bantou_tx.git import merges
from bantou_tx.git.repository import Repository
from bantou_tx.landing.intake import Unfit, carried_by, require_within_paths
from bantou_tx.landing.splitting import LARGEST_BATCH
from bantou_tx.store import Store
from bantou_tx.work import audit, own_change, submissions
from bantou_tx.work.own_change import OwnChange


class Merge(Struct, frozen=True):
    capsule: Capsule
    change: OwnChange
    commit: str
    """Holds it and those before it. If it changes nothing, this is the branch's tip."""
    landed: str
    """A commit whose diff is its change."""
    built_on: str = ""
    """The head of its pull request, if it has one."""


Batch = Sequence[Merge]


def ids(batch: Batch) -> list[str]:
    return [each.capsule.id for each in batch]


class Batches:
    """Makes the commit that each capsule would land as."""

    largest = LARGEST_BATCH

    def __init__(self, store: Store, git: Repository, branch: str) -> None:
        self._store = store
        self._git = git
        self._branch = branch
        self._made: dict[tuple[str, int, str], Merge] = {}
        """By capsule, its version and the commit below. The halves of a batch use them again."""

    def start_afresh(self) -> None:
        self._made.clear()

    async def merge(self, capsule: Capsule, tip: str, batch: Batch) -> Merge | None:
        """None if its fate depends on that of the batch, so that it must wait for the next.

        Raises Unfit only for a fault that it has on the branch as it is.
        """
        if not batch:
            return await self._onto(capsule, tip, batch)
        try:
            merge = await self._onto(capsule, batch[-1].commit, batch)
        except Unfit:
            if set(ids(batch)).isdisjoint(capsule.blocked_by):
                await self._onto(capsule, tip, [])
            return None
        return merge if merge.change.paths else None

    async def _onto(self, capsule: Capsule, tip: str, below: Batch) -> Merge:
        if gone := await self._store.read(queue.blockers, capsule, ids(below)):
            names = short(blocker.id for blocker in gone)
            raise Unfit("blocked", f"It waits for {names}, which will not land: drop that link.")
        if (key := (capsule.id, capsule.version, tip)) not in self._made:
            self._made[key] = await self._make(capsule, tip, below)
        return self._made[key]

    async def _make(self, capsule: Capsule, tip: str, below: Batch) -> Merge:
        store, git, head = self._store, self._git, str(capsule.head_commit)
        change, is_mergeable = await self._change_of(capsule, tip, below)
        if change.conflicts:
            raise Unfit("conflict", await submissions.conflict(git, change, self._branch))
        if not change.paths:
            return Merge(capsule, change, tip, await merges.stand_in(git, head, start_of(capsule)))
        if not capsule.paths_from:
            carried = await carried_by(store, git, capsule, head, ids(below))
            await require_within_paths(capsule, carried, change.paths)
        if is_mergeable:
            commit = await git.commit(change.tree, _message(capsule), tip, head)
        else:
            # As a squash, since its history would bring back what the user has dropped.
            author = await git.as_author_of(head)
            commit = await author.commit(change.tree, _message(capsule), tip)
        return Merge(capsule, change, commit, commit)

    async def _change_of(self, capsule: Capsule, tip: str, below: Batch) -> tuple[OwnChange, bool]:
        """Also says whether its commits can join the branch's history as they are."""
        git, head = self._git, str(capsule.head_commit)
        heads = [str(each.capsule.head_commit) for each in below]
        change = await own_change.of(self._store, git, head, tip, heads)
        if change.paths or not await git.contains(change.onto, head):
            return change, change.onto == tip
        # Its commits are there, or were. But a later commit may have undone its change.
        merged = await merges.apply(git, start_of(capsule), head, tip)
        changed = await git.changed_paths(tip, merged.tree)
        return OwnChange(tip, change.onto, merged.tree, merged.conflicts, changed), False


def start_of(capsule: Capsule) -> str:
    return capsule.pinned_base or f"{capsule.head_commit}^"


def _message(capsule: Capsule) -> str:
    subject = " ".join(capsule.goal.split())[:66]
    trailers = f"{audit.TRAILER}: {capsule.id}\nOwner: {capsule.owner_agent}\n"
    return f"Land: {subject}\n\n{trailers}Approved-by: {capsule.approved_by}"
