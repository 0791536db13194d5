"""Files that are private to the user, and whole or absent."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple


class Stamp(NamedTuple):
    inode: int
    size: int
    changed_ns: int


def stamp(path: Path | str) -> Stamp | None:
    """Differs once a file has been written, or a directory's entries have changed."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return Stamp(status.st_ino, status.st_size, status.st_ctime_ns)


def are_unchanged(stamps: Mapping[str, Stamp | None] | Mapping[Path, Stamp | None]) -> bool:
    return all(stamp(path) == seen for path, seen in stamps.items())


def write_atomically(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Readers see the old content or the new. It waits for the disk, so run it in a thread."""
    descriptor, draft = tempfile.mkstemp(prefix=f".{path.name}.", suffix=".tmp", dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            os.fchmod(descriptor, mode)
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    except BaseException:
        os.unlink(draft)
        raise


def make_private_directory(path: Path) -> None:
    """Missing parents are private too. A directory that exists keeps its mode."""
    if not path.parent.exists():
        make_private_directory(path.parent)
    path.mkdir(mode=0o700, exist_ok=True)


def delete(path: Path) -> None:
    """Whatever is there, if anything. It blocks."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    # Some tools leave directories that may not be written.
    path.chmod(0o700)
    for parent, directories, _ in os.walk(path):
        for each in (Path(parent, name) for name in directories):
            if not each.is_symlink():
                each.chmod(0o700)
    shutil.rmtree(path)
