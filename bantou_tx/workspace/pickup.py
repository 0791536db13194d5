"""Brings what has landed into an agent's worktree, where that can lose nothing."""

import contextlib
from pathlib import Path

from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.workspace import submodules

_CAREFULLY = ("--quiet", "--no-edit", "--no-overwrite-ignore")


async def pick_up(here: Repository, checkout: Path, own_branch: str, tip: str) -> bool:
    """Says whether the worktree has `tip` now. If not, it is as it was."""
    try:
        # Another host of a fleet may not have that commit at all.
        if not await here.ask("rev-list", "-1", "--ignore-missing", tip, "^HEAD", "--"):
            return True
        if await here.current_branch() != own_branch or await _is_merging(here):
            return False
        if await here.ask("status", "--porcelain", "--untracked-files=no"):
            # Git refuses a fast-forward that would touch a changed file.
            await here.ask("merge", "--ff-only", *_CAREFULLY, tip)
            return True
    except GitFailed:
        return False
    try:
        await here.ask("merge", "--ff", *_CAREFULLY, "-m", "Pick up what has landed", tip)
    except GitFailed:
        # All was committed before, so this undoes only our own attempt.
        with contextlib.suppress(GitFailed):
            await here.ask("merge", "--abort")
        return False
    await submodules.fill(here, checkout)
    return True


async def _is_merging(here: Repository) -> bool:
    return bool(await here.ask("rev-list", "-1", "--ignore-missing", "MERGE_HEAD", "--"))
