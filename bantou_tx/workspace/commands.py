"""Runs a command to its end, within limits of time and output."""

import contextlib
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import psutil
from msgspec import Struct
from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.error import ProcessDone, ProcessTerminated
from twisted.internet.protocol import ProcessProtocol
from twisted.python.failure import Failure

from bantou_tx.concurrency import timers
from bantou_tx.times import SECOND, Clock, Timer
from bantou_tx.workspace import keeper

MOST_OUTPUT = 1024 * 1024
DRAIN_SECONDS = 0.05
MOST_DRAINS = 40


class Completed(Struct, frozen=True):
    code: int
    """As a shell gives it: 127 if it could not start, 128 + N after signal N."""
    stdout: str
    stderr: str
    timed_out: bool


async def run(
    reactor: Any,
    clock: Clock,
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    timeout_ms: int,
    most_output: int = MOST_OUTPUT,
) -> Completed:
    """Longer output loses its middle. Once cancelled, it raises when the command has ended."""
    command = _Command(reactor, most_output)
    keep = [sys.executable, "-I", "-S", keeper.__file__, str(cwd), *argv]
    reactor.spawnProcess(command, keep[0], list(map(os.fsencode, keep)), _encoded(env))
    timeout = clock.callLater(timeout_ms / SECOND, command.stop)
    try:
        code = await command.when_ended()
    except CancelledError:
        command.stop()
        await command.when_ended()
        raise
    finally:
        timed_out = not timeout.active()
        timers.cancel(timeout)
    return Completed(code, command.output[1].text(), command.output[2].text(), timed_out)


def _encoded(env: Mapping[str, str]) -> dict[bytes, bytes]:
    return {os.fsencode(name): os.fsencode(value) for name, value in env.items()}


class _Output:
    def __init__(self, most: int) -> None:
        self._half = most // 2
        self._kept = bytearray()
        self.size = 0

    def add(self, data: bytes) -> None:
        self.size += len(data)
        self._kept += data
        if len(self._kept) > 4 * self._half:
            del self._kept[self._half : -self._half]

    def text(self) -> str:
        if (omitted := self.size - 2 * self._half) > 0:
            self._kept[self._half : -self._half] = b"\n[%d bytes left out]\n" % omitted
        return self._kept.decode(errors="replace")


class _Command(ProcessProtocol):
    transport: Any

    def __init__(self, reactor: Any, most_output: int) -> None:
        self.output = {1: _Output(most_output), 2: _Output(most_output)}
        self._reactor = reactor
        self._ended: Deferred[int] = Deferred()
        self._drain: Timer | None = None

    def when_ended(self) -> Deferred[int]:
        self._ended = Deferred()
        return self._ended

    def stop(self) -> None:
        if self.transport.pid is not None:
            _kill_detached(self.transport.pid)
        self.transport.closeStdin()

    def childDataReceived(self, childFD: int, data: bytes) -> None:
        self.output[childFD].add(data)

    def processExited(self, reason: Failure) -> None:
        self._close_when_quiet(-1, MOST_DRAINS)

    def processEnded(self, reason: Failure) -> None:
        timers.cancel(self._drain)
        ending = reason.value
        assert isinstance(ending, ProcessDone | ProcessTerminated)
        self._ended.callback(128 + ending.signal if ending.signal else ending.exitCode or 0)

    def _close_when_quiet(self, heard_before: int, drains: int) -> None:
        """A process that the command has detached may hold the pipes for ever."""
        heard = sum(output.size for output in self.output.values())
        if heard == heard_before or not drains:
            self.transport.loseConnection()
        else:
            self._drain = self._reactor.callLater(
                DRAIN_SECONDS, self._close_when_quiet, heard, drains - 1
            )


def _kill_detached(keeper_pid: int) -> None:
    """The descendants that have left the command's process group, which the keeper cannot reach."""
    with contextlib.suppress(psutil.Error):
        for command in psutil.Process(keeper_pid).children():
            for descendant in command.children(recursive=True):
                with contextlib.suppress(psutil.Error, OSError):
                    if os.getpgid(descendant.pid) != command.pid:
                        descendant.kill()
