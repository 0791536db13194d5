"""What is known of a worktree. It is kept beside it, so that work on it goes on after a crash."""

import os
from pathlib import Path
from typing import Literal

import msgspec
from twisted.internet.threads import deferToThread

from bantou_tx.git.repository import Repository
from bantou_tx.workspace.files import make_private_directory, write_atomically


class SetupProgress(msgspec.Struct, frozen=True):
    stage: Literal["adding", "added", "ready"]
    base: str
    """The commit that it was made at."""
    task: str = ""
    """The task that it serves."""
    made: dict[str, str] = {}
    """What the setup has left in it, with stamps. That is nobody's uncommitted work."""


def progress_of(worktree: Path) -> SetupProgress | None:
    try:
        return msgspec.json.decode(file_of(worktree).read_bytes(), type=SetupProgress)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


async def record(worktree: Path, progress: SetupProgress) -> SetupProgress:
    make_private_directory(worktree.parent)
    await deferToThread(write_atomically, file_of(worktree), msgspec.json.encode(progress))
    return progress


def file_of(worktree: Path) -> Path:
    return worktree.with_name(f".{worktree.name}.json")


async def uncommitted(worktree: Repository, ignored: bool = False) -> dict[str, str]:
    """The paths that differ from HEAD, and not by the setup's doing. A directory ends in `/`."""
    options = ("--porcelain", "-z", "--no-renames", "-unormal", "--ignore-submodules=none")
    listing = await worktree.run("status", *options, *["--ignored=matching"] * ignored)
    return await deferToThread(_not_made, worktree.path, listing)


def _not_made(worktree: Path, listing: bytes) -> dict[str, str]:
    made = progress.made if (progress := progress_of(worktree)) else {}
    found = {}
    for entry in listing.split(b"\0")[:-1]:
        name, stamp = entry[3:].decode(errors="backslashreplace"), entry[:2].decode()
        if os.path.isfile(path := worktree / os.fsdecode(entry[3:])):
            stamp += f" {path.stat().st_size} {path.stat().st_mtime_ns}"
        if made.get(name) != stamp:
            found[name] = stamp
    return found
