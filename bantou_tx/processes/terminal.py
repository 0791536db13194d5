"""A pseudo-terminal whose other end is far away, and reads by position."""

import os
import termios
from collections.abc import Callable
from typing import Any

from twisted.internet import fdesc
from twisted.internet.abstract import FileDescriptor
from twisted.internet.error import ConnectionDone
from twisted.python.failure import Failure

from bantou_tx.concurrency.latch import Latch

MOST_UNREAD = 1024 * 1024
"""Past this, the program waits for the reader."""


class Terminal(FileDescriptor):
    """Keeps what the program has printed until the reader has asked for what follows it."""

    def __init__(self, reactor: Any, on_output: Callable[[], object]) -> None:
        super().__init__(reactor)
        self.closed = Latch()
        self._on_output = on_output
        self._unread = bytearray()
        self._start = 0
        self._ours, self._theirs = os.openpty()
        os.set_blocking(self._ours, False)
        self.connected = True
        self.startReading()  # type: ignore[no-untyped-call]

    def hand_over(self, start: Callable[[int], object]) -> None:
        """Once the program alone has its end, its exit ends the output."""
        try:
            start(self._theirs)
        finally:
            self._close_theirs()

    def resize(self, rows: int, columns: int) -> None:
        if not self.closed.is_set:
            termios.tcsetwinsize(self._ours, (rows, columns))

    def read(self, position: int) -> bytes:
        passed = min(max(position - self._start, 0), len(self._unread))
        del self._unread[:passed]
        self._start += passed
        if len(self._unread) < MOST_UNREAD:
            self.resumeProducing()  # type: ignore[no-untyped-call]
        return bytes(self._unread)

    def close(self) -> None:
        """Keys that are left are dropped, since nobody will ever read them."""
        self._close_theirs()
        self.connectionLost(Failure(ConnectionDone()))

    def fileno(self) -> int:
        return self._ours

    def doRead(self) -> Any:
        return fdesc.readFromFD(self._ours, self._keep)

    def writeSomeData(self, data: bytes) -> Any:
        return fdesc.writeToFD(self._ours, data)

    def connectionLost(self, reason: Failure) -> None:
        if not self.closed.is_set:
            super().connectionLost(reason)  # type: ignore[no-untyped-call]
            os.close(self._ours)
            self._ours = -1
            self.closed.set()

    def _keep(self, output: bytes) -> None:
        self._unread += output
        if len(self._unread) >= MOST_UNREAD:
            self.pauseProducing()  # type: ignore[no-untyped-call]
        self._on_output()

    def _close_theirs(self) -> None:
        if self._theirs >= 0:
            os.close(self._theirs)
            self._theirs = -1
