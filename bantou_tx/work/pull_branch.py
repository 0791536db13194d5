"""Joins an agent's commits with its pull request's branch, which people may have rewritten."""

from bantou_tx.board.pulls import PullRecord
from bantou_tx.git import merges
from bantou_tx.git.repository import Repository


async def target(git: Repository, pull: PullRecord, head: str) -> str:
    """The pull request's head, unless `head` has commits that were taken off its branch.

    Then it is a commit with the same files that descends from those too, as in `own_change.target`.
    A merge with that leaves their changes out.
    """
    gone = set()
    for earlier in await known(git, pull):
        shared = await git.merge_base(head, earlier)
        if shared and not await git.contains(pull.head, shared):
            gone.add(shared)
    return await merges.stand_in(git, pull.head, pull.head, *sorted(gone)) if gone else pull.head


async def known(git: Repository, pull: PullRecord) -> list[str]:
    """The commits that an agent may have built on, and whose changes have been on the branch."""
    named = dict.fromkeys(filter(None, (pull.submitted, pull.pushed, *pull.replaced)))
    return [each for each in named if await git.has(each)]
