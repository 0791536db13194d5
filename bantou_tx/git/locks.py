"""Clears the locks that a killed git has left in a checkout of ours."""

import os
import time
from contextlib import suppress
from pathlib import Path

from twisted.internet.threads import deferToThread
from twisted.logger import Logger

from bantou_tx.processes import families

BRIEF_SECONDS = 0.5
"""An editor, or git in another worktree, holds one of these locks for less than this."""

log = Logger()


async def clear_stale(checkout: Path) -> None:
    """Call this between turns. With no lock there, it starts no process or thread."""
    with suppress(OSError, UnicodeError):
        if locks := {lock: lock.lstat().st_ctime_ns for lock in _locks_of(checkout)}:
            await deferToThread(_clear, checkout.resolve(), locks)


def _locks_of(checkout: Path) -> list[Path]:
    own = shared = checkout / ".git"
    if own.is_file():
        own = checkout / os.fsdecode(own.read_bytes()).removeprefix("gitdir: ").rstrip("\n")
        shared = own.parent.parent
        # An agent can write that file, and so could point it at the user's own checkout.
        if own.resolve().parent.name != "worktrees":
            return []
    branch = (own / "HEAD").read_text("utf-8").removeprefix("ref: ").strip()
    return [lock for lock in (*own.glob("*.lock"), shared / f"{branch}.lock") if lock.exists()]


def _clear(checkout: Path, locks: dict[Path, int]) -> None:
    # While git waits for a hook or an editor, its directory is the checkout.
    if any(name.startswith("git") for name in families.programs_in(checkout)):
        return
    time.sleep(BRIEF_SECONDS)
    for lock, changed in locks.items():
        if lock.exists() and lock.lstat().st_ctime_ns == changed:
            lock.unlink()
            log.warn("removed {lock}, which a killed git had left", lock=lock)
