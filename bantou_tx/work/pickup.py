"""Brings the base into a worktree, where that can lose nothing."""

import contextlib

from bantou_tx.git.repository import GitFailed, Repository

_CAREFULLY = ("--quiet", "--no-overwrite-ignore")


async def pick_up(here: Repository, branch: str, tip: str, onto: str, may_merge: bool) -> bool:
    """Says whether the worktree has `tip` now. If not, it is as it was.

    `onto` stands for `tip` in a merge: see `own_change.target`.
    """
    try:
        if await here.current_branch() != branch or await here.is_merging():
            return False
        if await here.contains(onto, "HEAD"):
            # It has no commit of its own, and git refuses a move that would touch a changed file.
            await here.run("checkout", *_CAREFULLY, "--no-track", "-B", branch, tip)
            return True
        if await here.contains("HEAD", onto):
            return True
        if not may_merge or await here.ask("status", "--porcelain", "--untracked-files=no"):
            return False
    except GitFailed:
        return False
    try:
        await here.run("merge", *_CAREFULLY, "--ff", "-m", "Pick up what has landed", onto)
    except GitFailed:
        # All was committed before, so this undoes only our own attempt.
        with contextlib.suppress(GitFailed):
            await here.run("merge", "--abort")
        return False
    return True
