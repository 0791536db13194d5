"""Finds a pull request's change in the base, however it got there, and records it as landed."""

from contextlib import suppress
from functools import partial

from twisted.logger import Logger

from bantou_tx.board.capsules import CAPSULES
from bantou_tx.board.pulls import PullRecord
from bantou_tx.forge import endings
from bantou_tx.git import merges
from bantou_tx.git.repository import GitFailed
from bantou_tx.store import Store
from bantou_tx.work.workplaces import Workplaces

log = Logger()


class Arrivals:
    """Asks git, since a change may reach the base in a way that the forge does not notice."""

    def __init__(self, store: Store, workplaces: Workplaces) -> None:
        self._store = store
        self._workplaces = workplaces
        self._base, self._git = workplaces.base, workplaces.base.git

    async def is_in_the_base(self, pull: PullRecord, head: str) -> bool:
        """Not if its branch has merely been emptied."""
        git, tip = self._git, str(await self._base.current())
        if not (head and await git.has(head) and (fork := await git.merge_base(tip, head))):
            return False
        if fork == head:
            ours = pull.pushed or pull.wanted
            return head == ours or await self.is_in_the_base(pull, ours)
        merged = await merges.merge(git, tip, head)
        adds_nothing = not merged.conflicts and merged.tree == await git.tree_of(tip)
        return adds_nothing and await git.tree_of(head) != await git.tree_of(fork)

    async def record(self, pull: PullRecord, head: str, commit: str) -> None:
        git, store = self._git, self._store
        capsule = await store.read(CAPSULES.get, pull.capsule)
        tip = str(await self._base.current())
        commit = commit or tip
        change = await self._change_in(commit, pull, head)
        left = ""
        if capsule.task_id and capsule.pull_request:
            with suppress(GitFailed):
                known = [each for each in (pull.submitted, head) if await git.has(each)]
                left = str(await self._workplaces.leftovers("", capsule.task_id, known))
        record = partial(
            endings.merged, id=pull.capsule, head=head, commit=commit, change=change, left=left
        )
        # It may have been reverted since.
        await (store.write(record) if commit == tip else self._base.record_past(commit, record))
        log.info(
            "{branch} is merged as {id}", branch=pull.branch, id=commit[:12], event="pull.merged"
        )
        await git.run("update-ref", "-d", pull.ref)

    async def _change_in(self, commit: str, pull: PullRecord, head: str) -> str:
        """A commit whose diff is the pull request's change.

        That is `commit` itself if it can be, since every host has that one and git never prunes it.
        """
        git = self._git
        if not await git.has(head):
            return commit
        before = await git.commit_at(f"{commit}^")
        fork = before and await git.merge_base(head, before)
        if not fork or fork == head:
            fork = await git.merge_base(head, pull.checked_on)
        if not fork:
            return commit
        undone = await merges.apply(git, head, fork, commit)
        is_whole = before and not undone.conflicts and undone.tree == await git.tree_of(before)
        return commit if is_whole else await merges.stand_in(git, head, fork)
