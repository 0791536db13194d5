"""Reads and writes in a directory where an agent may have left links, pipes or huge files."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from typing import BinaryIO

_DIRECTORY = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY
_FILE = os.O_NOFOLLOW | os.O_NONBLOCK
MOST_BYTES = 1024 * 1024

Name = str | PurePath


class Untrusted:
    """No link below `root` is followed. Writing replaces one that is in the way."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def open(self, name: Name) -> BinaryIO | None:
        """None unless it is a plain file."""
        try:
            with self._parent(name, create=False) as (parent, last):
                descriptor = os.open(last, os.O_RDONLY | _FILE, dir_fd=parent)
        except OSError:
            return None
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            return open(descriptor, "rb")
        os.close(descriptor)
        return None

    def read(self, name: Name, most: int = MOST_BYTES) -> bytes | None:
        if (file := self.open(name)) is None:
            return None
        with file:
            return file.read(min(most, os.fstat(file.fileno()).st_size))

    def write(self, name: Name, data: bytes, mode: int = 0o600) -> None:
        """Readers see the old content or the new. The same content is not written again."""
        if self.read(name, len(data) + 1) != data:
            with self.replacing(name, mode) as file:
                file.write(data)

    @contextmanager
    def replacing(self, name: Name, mode: int = 0o600) -> Iterator[BinaryIO]:
        with self._parent(name, create=True) as (parent, last):
            draft = f".{secrets.token_hex(8)}.tmp"
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            try:
                with open(os.open(draft, flags, mode, dir_fd=parent), "wb") as file:
                    yield file
                if _kind(parent, last) == stat.S_IFDIR:
                    _remove(parent, last)
                os.replace(draft, last, src_dir_fd=parent, dst_dir_fd=parent)
            finally:
                _remove(parent, draft)

    def link(self, name: Name, target: Path) -> None:
        with self._parent(name, create=True) as (parent, last):
            if _kind(parent, last) == stat.S_IFLNK:
                if os.readlink(last, dir_fd=parent) == str(target):
                    return
                os.unlink(last, dir_fd=parent)
            os.symlink(target, last, dir_fd=parent)

    def remove(self, name: Name) -> None:
        with (
            suppress(FileNotFoundError, NotADirectoryError),
            self._parent(name, create=False) as (parent, last),
        ):
            _remove(parent, last)

    def make_directory(self, name: Name) -> None:
        with self._parent(PurePath(name, "any"), create=True):
            pass

    def make_file(self, name: Name) -> None:
        """An empty one, unless there is one."""
        with self._parent(name, create=True) as (parent, last):
            if _kind(parent, last) == stat.S_IFLNK:
                os.unlink(last, dir_fd=parent)
            os.close(os.open(last, os.O_RDONLY | os.O_CREAT | _FILE, 0o600, dir_fd=parent))

    @contextmanager
    def _parent(self, name: Name, create: bool) -> Iterator[tuple[int, str]]:
        *above, last = PurePath(name).parts
        descriptor = os.open(self.root, _DIRECTORY)
        try:
            for part in above:
                if create and (kind := _kind(descriptor, part)) != stat.S_IFDIR:
                    if kind == stat.S_IFLNK:
                        os.unlink(part, dir_fd=descriptor)
                    with suppress(FileExistsError):
                        os.mkdir(part, 0o700, dir_fd=descriptor)
                below = os.open(part, _DIRECTORY | os.O_NOFOLLOW, dir_fd=descriptor)
                os.close(descriptor)
                descriptor = below
            yield descriptor, last
        finally:
            os.close(descriptor)


def _kind(parent: int, name: str) -> int | None:
    try:
        return stat.S_IFMT(os.lstat(name, dir_fd=parent).st_mode)
    except FileNotFoundError:
        return None


def _remove(parent: int, name: str) -> None:
    if (kind := _kind(parent, name)) == stat.S_IFDIR:
        shutil.rmtree(name, dir_fd=parent)
    elif kind:
        os.unlink(name, dir_fd=parent)
