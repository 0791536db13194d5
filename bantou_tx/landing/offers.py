"""Makes the commit that a capsule's pull request is to have. It pushes nothing.

That commit always descends from what the pull request has now, so no push needs force.
"""

from bantou_tx.board import paths, pulls
from bantou_tx.board.capsules import Capsule
from bantou_tx.board.pulls import PullRecord
from bantou_tx.git import merges
from bantou_tx.landing.batches import Batch, Batches, Merge, start_of
from bantou_tx.landing.intake import Unfit
from bantou_tx.work import own_change, pull_branch, submissions
from bantou_tx.work.own_change import OwnChange

MOST_MESSAGES = 50
NO_NEW_COMMIT = "Bring the files in line with the agent's branch"


class Offers(Batches):
    """In its `Merge`, `commit` is to be checked, and `landed` to be pushed."""

    largest = 1
    """People merge pull requests in any order, so each must pass by itself."""

    async def _make(self, capsule: Capsule, tip: str, below: Batch) -> Merge:
        git, head = self._git, str(capsule.head_commit)
        pull = await self._store.read(pulls.if_open, capsule.id)
        change, is_mergeable = await self._change_of(capsule, tip, below)
        await self._require_no_conflict(change)
        there, start = pull.head if pull else "", start_of(capsule)
        onto = await pull_branch.target(git, pull, head) if pull and there else ""
        if pull and there and not (onto == there and await git.contains(head, there)):
            offer = await self._joined(head, change, pull, onto, pull.submitted or start)
        elif is_mergeable or not change.paths:
            offer = head
        else:
            # As a squash, since its history holds commits that the base does not.
            offer = await self._as_one(change.tree, head, [start], there, tip)
        if offer != head:
            change = await own_change.of(self._store, git, offer, tip)
            await self._require_no_conflict(change)
        merged = await git.commit(change.tree, f"Check {capsule.short_id}", tip, offer)
        return Merge(capsule, change, merged, offer, there)

    async def _require_no_conflict(self, change: OwnChange) -> None:
        if change.conflicts:
            raise Unfit("conflict", await submissions.conflict(self._git, change, self._branch))

    async def _joined(
        self, head: str, change: OwnChange, pull: PullRecord, onto: str, submitted: str
    ) -> str:
        """People have pushed, or the agent has rewritten what it `submitted` before.

        What either of them has taken out stays out.
        """
        git, there = self._git, pull.head
        if head == submitted:
            return there
        known = await pull_branch.known(git, pull) or [submitted]
        builds_on = [each for each in known if await git.contains(head, each)]
        if builds_on:
            merged = await merges.merge(git, onto, head)
        else:
            merged = await merges.apply(git, submitted, head, there)
        if merged.conflicts:
            raise Unfit(
                "pushed",
                f"It conflicts with what is on its pull request, in"
                f" {paths.listed(merged.conflicts)}. Run `git merge {onto[:12]}`, resolve that"
                " without undoing what people have pushed, and commit.",
            )
        if merged.tree == await git.tree_of(there) and await git.contains(onto, head):
            return there
        if builds_on and onto == there and change.onto == change.tip:
            return await git.commit(merged.tree, "Merge what was pushed meanwhile", there, head)
        # If people have taken a merge of the base out, claiming to have it would undo the base.
        had = await git.merge_base(onto if builds_on else submitted, change.tip)
        is_whole = not had or await git.contains(there, had)
        fork = await git.merge_base(head, change.tip) if is_whole else None
        return await self._as_one(merged.tree, head, [submitted, *builds_on], there, fork or "")

    async def _as_one(self, tree: str, head: str, since: list[str], there: str, fork: str) -> str:
        """One commit on top of `there`, with the messages of the agent's new ones."""
        git = self._git
        known = (f"^{commit}" for commit in (*since, there, fork) if commit)
        options = ("--reverse", "--no-merges", f"--max-count={MOST_MESSAGES}", "--format=%B")
        message = await git.ask("log", *options, head, *known, "--")
        has_fork = not fork or (there and await git.contains(there, fork))
        parents = filter(None, (there, "" if has_fork else fork))
        author = await git.as_author_of(head)
        return await author.commit(tree, message.strip() or NO_NEW_COMMIT, *parents)
