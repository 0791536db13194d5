"""Notices that an open file has lost its name. Writes to it would succeed, and then vanish."""

import os
from pathlib import Path


class HeldFiles:
    """Files that this process keeps open, so that no other file can get their inode."""

    def __init__(self) -> None:
        self._files: tuple[tuple[Path, tuple[int, int] | None], ...] = ()

    def add(self, *paths: Path) -> None:
        self._files += tuple((path, _identity(path)) for path in paths)

    def lost(self) -> list[Path]:
        """Those that were removed, moved or replaced. It costs one `stat` for each."""
        return [path for path, identity in self._files if _identity(path) != identity]


def is_emptied(path: Path) -> bool:
    try:
        return os.stat(path).st_size == 0
    except (FileNotFoundError, NotADirectoryError):
        return False


def _identity(path: Path) -> tuple[int, int] | None:
    # Opening and closing the file would drop SQLite's locks on it.
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_dev, status.st_ino
