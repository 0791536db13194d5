"""Worktrees that lie outside their repository, after that has moved or been cloned afresh."""

import os
from contextlib import suppress
from pathlib import Path

from twisted.internet.threads import deferToThread

from bantou_tx.config import projects
from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.workspace.files import write_atomically
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.worktrees import set_aside


async def reconnect(git: Repository, layout: Layout) -> None:
    """Each one is led to the repository's record of it. With no record left, it is set aside."""
    # Without a repository, whatever needs one says so.
    with suppress(GitFailed):
        records = await git.place("--git-common-dir") / "worktrees"
        await deferToThread(_reconnect_all, layout.worktrees, records)


def _reconnect_all(directory: Path, records: Path) -> None:
    for pointer in list(directory.glob("*/.git")):
        named = projects.git_directory(pointer.parent)
        record = records / named.name
        if _is_record_of(record, pointer):
            # `git worktree repair` would also rewrite the user's own worktrees.
            if named.resolve() != record:
                write_atomically(pointer, b"gitdir: %s\n" % bytes(record))
        elif not named.exists():
            set_aside(pointer.parent, "orphaned")


def _is_record_of(record: Path, pointer: Path) -> bool:
    try:
        return pointer.samefile(record / os.fsdecode((record / "gitdir").read_bytes().rstrip()))
    except OSError:
        return False
