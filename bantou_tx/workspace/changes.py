"""What an agent has changed. Looking takes none of git's locks and leaves its index alone."""

import hashlib
import os
import shutil
import tempfile
import zlib
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from itertools import islice
from pathlib import Path

from twisted.internet.threads import deferToThread

from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.sandbox.untrusted import Untrusted
from bantou_tx.workspace.files import stamp
from bantou_tx.workspace.layout import CAP_FILES

MOST_FILES = 20_000
MOST_READ = 200
LARGEST_READ = 256 * 1024

_STATUS = ("--porcelain=v2", "-z", "--no-renames", "-uall")
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}


async def fingerprint(directory: Path | None, worktree: Repository | None) -> str | None:
    """Of a worktree, only what is uncommitted. It is empty if there is no file to tell of."""
    found = await _fingerprint(_files_in(directory) if directory else iter(()), worktree)
    return "" if found == _digest("", [], iter(())) else found


async def cap_fingerprint(cap: Repository) -> str | None:
    """Leaves out the daemon's own files, which every turn changes."""
    if (cap.path / ".git").exists():
        return await _fingerprint(iter(()), cap, "--branch", "--no-ahead-behind")
    ours = tuple(os.path.join(cap.path, name) for name in CAP_FILES)
    return await _fingerprint((p for p in _files_in(cap.path) if not p.startswith(ours)), None)


async def _fingerprint(files: Iterator[str], worktree: Repository | None, *more: str) -> str | None:
    status, changed = "", []
    if worktree:
        try:
            # These names are used as paths, and need not be UTF-8.
            status = os.fsdecode(await worktree.run("status", *_STATUS, *more))
        except GitFailed:
            return None
        changed = [worktree.path / name for name in _paths_in(status)]
    return await deferToThread(_digest, status, changed, files)


@asynccontextmanager
async def with_copied_index(worktree: Repository) -> AsyncIterator[Repository]:
    """There, files can be added without a trace."""
    index = await worktree.state() / "index"
    with tempfile.TemporaryDirectory(prefix="bantou-index-") as scratch:
        copy = Path(scratch, index.name)
        # A clone of an empty repository has none yet.
        if os.path.lexists(index) or await worktree.head():
            await deferToThread(shutil.copy2, index, copy, follow_symlinks=False)
        yield worktree.with_variables(GIT_INDEX_FILE=copy)


def _paths_in(status: str) -> Iterator[str]:
    for entry in status.split("\0"):
        if fields := _FIELDS_BEFORE_PATH.get(entry[:1]):
            yield entry.split(" ", fields)[-1]


def _digest(status: str, changed: list[Path], files: Iterator[str]) -> str | None:
    """The status alone would miss a second edit to a file that is already modified."""
    own = list(islice(files, MOST_FILES + 1))
    if len(own) > MOST_FILES:
        return None
    paths = [*map(str, changed), *sorted(own)]
    states = [(path, _state(path) if len(paths) <= MOST_READ else stamp(path)) for path in paths]
    return hashlib.sha256(ascii((status, states)).encode()).hexdigest()[:16]


def _state(path: str) -> object:
    """A small file is known by its content, so that writing the same again changes nothing."""
    found = stamp(path)
    if found and found.size <= LARGEST_READ:
        with suppress(OSError):
            if (content := Untrusted(Path(path).parent).read(Path(path).name)) is not None:
                return zlib.crc32(content), found.size
    return found


def _files_in(directory: Path) -> Iterator[str]:
    for parent, directories, files in os.walk(directory):
        directories[:] = [name for name in directories if name != ".git"]
        yield from (os.path.join(parent, name) for name in files)
