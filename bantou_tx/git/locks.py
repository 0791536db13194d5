"""Clears the locks that a killed git has left in a checkout of ours."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from twisted.internet.threads import deferToThread
from twisted.logger import Logger

from bantou_tx.processes import families

BRIEF_SECONDS = 0.5
"""A program that is not git, such as an editor, holds one of these locks for less than this."""

log = Logger()


async def clear_stale(checkout: Path) -> None:
    """Call this between turns."""
    with suppress(OSError, UnicodeError):
        if (checkout / ".git").exists():
            await deferToThread(_clear, checkout.resolve())


async def clear_stale_in(record: Path) -> None:
    """The locks of git's record of a worktree, which the daemon itself may have left."""
    if found := list(record.glob("*.lock")):
        await deferToThread(_remove, found, [record, _path_in(record / "gitdir").parent])


async def clear_stale_ref(git_dir: Path, branch: str) -> None:
    with suppress(OSError):
        lock = git_dir / "refs" / "heads" / f"{branch}.lock"
        await deferToThread(_remove, [lock], _checkouts_of(git_dir))


def _clear(checkout: Path) -> None:
    own = checkout / ".git"
    if own.is_symlink():
        return
    if own.is_dir():
        _remove(_locks_in(own), _checkouts_of(own))
        return
    own = _path_in(own)
    # An agent can write that file, and so could point it at the user's own checkout.
    if own.parent.name == "worktrees" and _path_in(own / "gitdir").parent == checkout:
        branch = (own / "HEAD").read_text("utf-8").removeprefix("ref: ").strip()
        shared = own.parent.parent
        _remove(_locks_in(own), [checkout])
        if (lock := shared / f"{branch}.lock").resolve().is_relative_to(shared):
            _remove([lock], _checkouts_of(shared))


def _locks_in(git_dir: Path) -> Iterator[Path]:
    """Its own, its refs', its submodules' and those of its directory for the sandbox."""
    for parent, directories, files in os.walk(git_dir):
        if parent == str(git_dir) or ("HEAD" in files and "objects" in directories):
            directories[:] = {"refs", "reftable", "modules", "sandboxed"}.intersection(directories)
        yield from (Path(parent, name) for name in files if name.endswith(".lock"))


def _checkouts_of(git_dir: Path) -> Iterator[Path]:
    yield git_dir.parent if git_dir.name == ".git" else git_dir
    yield from (_path_in(file).parent for file in git_dir.glob("worktrees/*/gitdir"))


def _remove(locks: Iterable[Path], checkouts: Iterable[Path]) -> None:
    """Unless a git runs in one of these checkouts."""
    if not (found := {lock: lock.lstat().st_ctime_ns for lock in locks if lock.exists()}):
        return
    # While git waits for a hook or an editor, its directory is its checkout.
    holders = families.working_in(list(checkouts), "git")
    time.sleep(BRIEF_SECONDS)
    if any(holder.is_running() for holder in holders):
        return
    for lock, changed in found.items():
        if lock.exists() and lock.lstat().st_ctime_ns == changed:
            lock.unlink()
            log.warn("removed {lock}, which a killed git had left", lock=lock)


def _path_in(pointer: Path) -> Path:
    path = os.fsdecode(pointer.read_bytes()).removeprefix("gitdir: ").rstrip("\n")
    return (pointer.parent / path).resolve()
