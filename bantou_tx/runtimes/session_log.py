"""The file that keeps what a session's process printed during its turns."""

import os
from contextlib import suppress
from pathlib import Path

from twisted.logger import Logger

PART_BYTES = 32 * 1024 * 1024
"""A turn keeps this much of its start, and at most this much of its end."""

log = Logger()


def size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


class SessionLog:
    """Open for one turn. A log that cannot be written is reported once, and the turn goes on."""

    def __init__(self, path: Path, heading: str) -> None:
        self._path = path
        self._file: int | None = None
        self._written = 0
        """Since the current part began."""
        self._first_part_end: int | None = None
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            flags = os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
            self._file = os.open(path, flags, 0o600)
            size = os.fstat(self._file).st_size
            was_cut_off = size > 0 and os.pread(self._file, 1, size - 1) != b"\n"
        except OSError as error:
            self._give_up(error)
        else:
            self.write(b"\n" * was_cut_off + heading.encode() + b"\n")

    def write(self, data: bytes) -> None:
        if self._file is None:
            return
        try:
            if self._written >= PART_BYTES:
                self._begin_part(self._file)
            self._written += len(data)
            while data:
                data = data[os.write(self._file, data) :]
        except OSError as error:
            self._give_up(error)

    def _begin_part(self, file: int) -> None:
        """The last part becomes a hole, which takes no disk and leaves every offset as it is."""
        size, self._written = os.fstat(file).st_size, 0
        if self._first_part_end is None:
            self._first_part_end = size
        else:
            os.ftruncate(file, self._first_part_end)
            os.ftruncate(file, size - 1)
            os.write(file, b"\n")

    def close(self) -> None:
        if self._file is not None:
            with suppress(OSError):
                os.close(self._file)
            self._file = None

    def _give_up(self, error: OSError) -> None:
        log.warn("cannot write {path}: {why}", path=self._path, why=error.strerror)
        self.close()
