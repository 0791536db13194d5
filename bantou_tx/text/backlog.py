"""Writes the log to a terminal or a pipe, whose reader may stop reading at any time."""

import os
import select
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from io import FileIO
from threading import Condition, Thread

MOST_BYTES = 1024 * 1024


class Backlog:
    """A thread does the waiting. Past `MOST_BYTES`, the oldest lines give way to the newest."""

    def __init__(self, file: FileIO, notice: Callable[[int], str]) -> None:
        """`notice` gives the line that says how many were lost."""
        self._file = file
        self._notice = notice
        self._lines: deque[bytes] = deque()
        self._size = self._lost = 0
        self._is_written = True
        self._changed = Condition()
        self._writer: Thread | None = None

    def add(self, line: str) -> None:
        with self._changed:
            self._lines.append(encoded(line))
            self._size += len(self._lines[-1])
            while self._size > MOST_BYTES and len(self._lines) > 1:
                self._size -= len(self._lines.popleft())
                self._lost += 1
            self._is_written = False
            self._changed.notify_all()
            # twistd may fork after the first line, which no thread survives.
            if not (self._writer and self._writer.is_alive()):
                self._writer = Thread(target=self._write_all, name="log", daemon=True)
                self._writer.start()

    def drain(self, seconds: float) -> None:
        """Blocks until all is written, or for so long."""
        with self._changed:
            self._changed.wait_for(lambda: self._is_written, seconds)

    def _write_all(self) -> None:
        while True:
            data = self._take()
            # A closed pipe is no reason to stop the agents.
            with suppress(OSError):
                while data:
                    # Whoever shares the descriptor may have made it non-blocking.
                    select.select([], [self._file], [])
                    with suppress(BlockingIOError):
                        data = data[os.write(self._file.fileno(), data) :]

    def _take(self) -> bytes:
        with self._changed:
            if not self._lines:
                self._is_written = True
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._lines)
            # All at once, since a busy reactor seldom lets this thread run.
            data = (encoded(self._notice(self._lost)) if self._lost else b"") + b"".join(
                self._lines
            )
            self._lines.clear()
            self._size = self._lost = 0
            return data


def encoded(line: str) -> bytes:
    return f"{line}\n".encode(errors="backslashreplace")
