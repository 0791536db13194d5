"""A pseudo-terminal whose other end is far away, and reads by position."""

import os
import termios
from collections.abc import Callable
from typing import Any

from twisted.internet.protocol import Protocol
from twisted.internet.stdio import StandardIO

from bantou_tx.concurrency.latch import Latch

MOST_UNREAD = 1024 * 1024
"""Past this, the program waits for the reader."""


class Terminal(Protocol):
    """Keeps what the program has printed until the reader has asked for what follows it."""

    transport: Any

    def __init__(self, reactor: Any, on_output: Callable[[], object]) -> None:
        self.closed = Latch()
        self._on_output = on_output
        self._unread = bytearray()
        self._start = 0
        self._ours, self._theirs = os.openpty()
        # It closes the two descriptors that it is given.
        StandardIO(self, os.dup(self._ours), os.dup(self._ours), reactor)  # type: ignore[call-arg]

    def hand_over(self, start: Callable[[int], object]) -> None:
        """Once the program alone has its end, its exit ends the output."""
        try:
            start(self._theirs)
        finally:
            self._close_theirs()

    def resize(self, rows: int, columns: int) -> None:
        if not self.closed.is_set:
            termios.tcsetwinsize(self._ours, (rows, columns))

    def type(self, keys: bytes) -> None:
        if not self.closed.is_set:
            self.transport.write(keys)

    def read(self, position: int) -> bytes:
        passed = min(max(position - self._start, 0), len(self._unread))
        del self._unread[:passed]
        self._start += passed
        if len(self._unread) < MOST_UNREAD and not self.closed.is_set:
            self.transport.resumeProducing()
        return bytes(self._unread)

    def close(self) -> None:
        self._close_theirs()
        if not self.closed.is_set:
            self.transport.loseConnection()

    def dataReceived(self, data: bytes) -> None:
        self._unread += data
        if len(self._unread) >= MOST_UNREAD:
            self.transport.pauseProducing()
        self._on_output()

    def connectionLost(self, reason: object = None) -> None:
        os.close(self._ours)
        self.closed.set()

    def _close_theirs(self) -> None:
        if self._theirs >= 0:
            os.close(self._theirs)
            self._theirs = -1
