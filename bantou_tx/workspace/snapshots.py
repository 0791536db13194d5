"""Read-only copies of the skills, named by their content, so that a turn can name what it had."""

import hashlib
import os
import re
import stat
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from twisted.internet.defer import DeferredLock
from twisted.internet.threads import deferToThread

from bantou_tx.workspace.files import (
    Stamp,
    are_unchanged,
    delete,
    make_private_directory,
    stamp,
    write_atomically,
)
from bantou_tx.workspace.problems import NotPrepared

BUNDLED = Path(__file__).with_name("skills")
MOST_FILES = 2000
MOST_BYTES = 64 * 1024 * 1024
LEFT_OUT = {".git", "__pycache__", ".DS_Store"}

_OURS = re.compile(r"[0-9a-f]{16}|\.draft-\w+")
_TIMESTAMP_GRAIN_NS = 1_000_000_000


class Snapshot(Struct, frozen=True):
    id: str
    path: Path


class _File(NamedTuple):
    name: str
    mode: int
    data: bytes


class Snapshots:
    """The latest snapshot, and the stamps that show whether it is current."""

    def __init__(self, directory: Path, own_skills: Path | None) -> None:
        self._directory = directory
        self._own_skills = own_skills
        self._lock = DeferredLock()
        self._latest: Snapshot | None = None
        self._stamps: dict[str, Stamp | None] = {}

    async def current(self) -> Snapshot:
        """While nothing has changed, this costs a `stat` per file of the user's skills."""
        async with self._lock:
            if not (self._latest and self._latest.path.exists() and are_unchanged(self._stamps)):
                self._latest, self._stamps = await deferToThread(self._take)
            return self._latest

    async def older_than(self, before: int) -> set[str]:
        """The names of the snapshots, and of drafts that a crash left, made before that time."""

        def find() -> set[str]:
            ours = (path for path in self._directory.glob("*") if _OURS.fullmatch(path.name))
            return {path.name for path in ours if path.lstat().st_mtime_ns < before * 1_000_000}

        async with self._lock:
            return await deferToThread(find)

    async def remove(self, names: set[str]) -> None:
        """The latest stays, since a turn may be about to start with it."""
        async with self._lock:
            for name in names - {self._latest.id if self._latest else ""}:
                await deferToThread(_remove, self._directory / name)

    def _take(self) -> tuple[Snapshot, dict[str, Stamp | None]]:
        settled = time.time_ns() - _TIMESTAMP_GRAIN_NS
        own = _Reading(self._own_skills) if self._own_skills else None
        skills = _Reading(BUNDLED).skills | (own.skills if own else {})
        files = sorted(file for skill in skills.values() for file in skill)
        digest = hashlib.sha256()
        for file in files:
            digest.update(b"%s\0%o\0%d\0" % (os.fsencode(file.name), file.mode, len(file.data)))
            digest.update(file.data)
        name = digest.hexdigest()[:16]
        _store(files, self._directory / name)
        # A second edit within one tick of the file system's clock would leave the same stamp.
        stamps = {
            path: None if seen and seen.changed_ns > settled else seen
            for path, seen in (own.stamps if own else {}).items()
        }
        return Snapshot(name, self._directory / name), stamps


class _Reading:
    """The skills in a directory, links followed, and the stamp of all that was looked at."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._bytes = 0
        self.stamps: dict[str, Stamp | None] = {}
        self.skills: dict[str, list[_File]] = {}
        self._note(root)
        for directory in sorted(root.iterdir()) if root.is_dir() else ():
            self._note(directory / "SKILL.md")
            if (directory / "SKILL.md").is_file():
                self.skills[directory.name] = list(self._read(directory))

    def _read(self, path: Path) -> Iterator[_File]:
        self._note(path)
        if path.is_dir():
            for entry in sorted(path.iterdir()):
                if entry.name not in LEFT_OUT:
                    yield from self._read(entry)
        elif path.is_file():
            status = path.stat()
            self._bytes += status.st_size
            self._check_limits()
            mode = 0o500 if status.st_mode & stat.S_IXUSR else 0o400
            yield _File(str(path.relative_to(self._root)), mode, path.read_bytes())

    def _note(self, path: Path) -> None:
        self.stamps[str(path)] = stamp(path)
        self._check_limits()

    def _check_limits(self) -> None:
        if len(self.stamps) > MOST_FILES or self._bytes > MOST_BYTES:
            raise NotPrepared(
                f"the skills in {self._root} may be {MOST_FILES} files and"
                f" {MOST_BYTES >> 20} MiB at most; move the rest elsewhere"
            )


def _remove(path: Path) -> None:
    if path.is_symlink():
        return
    path.chmod(0o700)
    # Half a snapshot must not be taken for the whole.
    delete(path.rename(path.with_name(f".draft-{path.name.removeprefix('.draft-')}")))


def _store(files: list[_File], path: Path) -> None:
    if not path.exists():
        make_private_directory(path.parent)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=path.parent) as drafts:
            draft = Path(drafts, path.name)
            make_private_directory(draft)
            for file in files:
                make_private_directory((draft / file.name).parent)
                write_atomically(draft / file.name, file.data, file.mode)
            try:
                draft.rename(path)
            except OSError:
                # Daemons may share the directory, and another was first.
                if not path.exists():
                    raise
    # Only now, since a read-only directory cannot be moved.
    for directory, _, _ in os.walk(path):
        os.chmod(directory, 0o500)
