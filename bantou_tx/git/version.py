"""Which git is new enough."""

import re
from pathlib import Path

from bantou_tx.errors import StartupError
from bantou_tx.git.repository import GitFailed, Repository

LEAST_FOR_WORKTREES = "2.38"
"""The first with `merge-tree --write-tree`. One before 2.31 would also run an agent's hooks,
since it ignores the variables that carry `Repository.settings`."""
LEAST_FOR_CAPS = "2.30"
"""The oldest with which a cap's checkout has been tried."""


async def of(git: Repository) -> str:
    """Raises GitFailed."""
    return await git.at(Path("/")).ask("version")


def lack(version: str, least: str, user: str) -> str | None:
    found, needed = ([*map(int, re.findall(r"\d+", each)[:2])] for each in (version, least))
    return f"{user} needs git {least} or later, and this is {version}" if found < needed else None


async def require_for_worktrees(git: Repository) -> None:
    """Call it before any other command in the user's repository."""
    try:
        version = await of(git)
    except GitFailed as error:
        raise StartupError(f"gitRoot needs git: {error}") from None
    if problem := lack(version, LEAST_FOR_WORKTREES, "gitRoot"):
        raise StartupError(f"{problem}; upgrade git")
