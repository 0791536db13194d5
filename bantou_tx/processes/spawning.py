"""A process in a session of its own, which a terminal's Ctrl-C does not reach."""

import errno
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from twisted.internet.error import ConnectionDone
from twisted.internet.protocol import ProcessProtocol
from twisted.python.failure import Failure

from bantou_tx.concurrency.latch import Latch
from bantou_tx.processes import launcher

STDERR_TAIL = 8192
PIPE_CAPACITY = 1024 * 1024

SETSID = shutil.which("setsid", path=os.defpath)
"""macOS has none."""

_TERMINAL_CODES = re.compile(r"\x1b(\[[0-9;?]*[A-Za-z]|\][^\x07\x1b]*(\x07|\x1b\\))")


def plain(output: bytes) -> str:
    """Both CLIs colour their output even in a pipe."""
    return _TERMINAL_CODES.sub("", output.decode(errors="replace"))


class Command(NamedTuple):
    """All that is spawned, with the launcher in it."""

    argv: list[str]
    env: Mapping[str, str]
    descriptors: Mapping[int, int] = {}
    close: Callable[[], object] = lambda: None
    """To be called once it has exited."""


class Enclosure(Protocol):
    """See `sandbox/sandbox.py`."""

    def around(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> Command: ...

    def failure_in(self, stderr: str) -> str:
        """Why it could not be set up, or nothing if the command has run."""


def launched(argv: Sequence[str], cwd: Path, addresses: Iterable[str] = ()) -> list[str]:
    return [sys.executable, "-I", "-S", launcher.__file__, " ".join(addresses), str(cwd), *argv]


class Bare:
    """An `Enclosure` for a program that goes to its directory by itself. It needs `SETSID`.

    That starts in a millisecond, where the launcher takes ten.
    """

    def around(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> Command:
        assert SETSID
        if not shutil.which(argv[0], path=env.get("PATH")):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        return Command([SETSID, *argv], env)

    def failure_in(self, stderr: str) -> str:
        return ""


class SpawnedProcess(ProcessProtocol):
    """The pipes to one process, and how it exited. `Child` adds what that process starts."""

    transport: Any

    def __init__(self, reactor: Any, on_output: Callable[[bytes], None]) -> None:
        self.pid = 0
        self.exited = Latch()
        """Set once it has gone and its output has been read, whoever else holds the pipes."""
        self.exit_code: int | None = None
        """Minus the signal's number if a signal ended it."""
        self.launch_error = ""
        self.on_stderr: Callable[[bytes], None] = lambda data: None
        self.terminal: int | None = None
        """Set before its start, this descriptor takes the place of its three pipes."""
        self._reactor = reactor
        self._on_output = on_output
        self._stderr = b""
        self._sandbox: Enclosure | None = None

    def spawn(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        has_input: bool = True,
        sandbox: Enclosure | None = None,
    ) -> None:
        self._sandbox = sandbox
        try:
            command = (
                sandbox.around(argv, cwd, env) if sandbox else Command(launched(argv, cwd), env)
            )
            self.exited.wait().addCallback(lambda _: command.close())
            # A closed pipe is not the same: ripgrep, for one, would search it.
            with open(os.devnull) as nothing:
                stdin = "w" if has_input else nothing.fileno()
                pipes = {0: stdin, 1: "r", 2: "r", launcher.FAILURE_FD: "r"}
                if self.terminal is not None:
                    pipes |= dict.fromkeys(range(3), self.terminal)
                self._reactor.spawnProcess(
                    self,
                    command.argv[0],
                    [os.fsencode(word) for word in command.argv],
                    {os.fsencode(name): os.fsencode(value) for name, value in command.env.items()},
                    childFDs={**pipes, **command.descriptors},
                )
        except (OSError, TypeError, ValueError) as error:
            # Twisted's text for a bad argument would quote the whole environment.
            why = error.strerror if isinstance(error, OSError) else "invalid argument or variable"
            self.launch_error = f"{argv[0]}: {why}"
            self.exited.set()

    @property
    def stderr(self) -> str:
        return plain(self._stderr).strip()

    def write(self, data: bytes) -> None:
        if self.transport:
            self.transport.write(data)

    def connectionMade(self) -> None:
        self.pid = self.transport.pid

    def childDataReceived(self, childFD: int, data: bytes) -> None:
        if childFD == 1:
            self._on_output(data)
        elif childFD == 2:
            self._keep_tail(data)
            self.on_stderr(data)
        else:
            self.launch_error += data.decode(errors="replace")

    def processExited(self, reason: Failure) -> None:
        ending: Any = reason.value
        self.exit_code = -ending.signal if ending.signal else ending.exitCode
        # The reactor may still hold events for the pipes from this round. If their numbers were
        # free now, a new connection could get one, and be closed by the pipe's hang-up.
        self._reactor.callLater(0, self._close_pipes)

    def _close_pipes(self) -> None:
        # All that it wrote is in the pipes by now, and a descendant may never close them.
        for number, pipe in list(self.transport.pipes.items()):
            with suppress(OSError):
                if number and (rest := os.read(pipe.fileno(), PIPE_CAPACITY)):
                    self.childDataReceived(number, rest)
            pipe.connectionLost(Failure(ConnectionDone()))
        if self._sandbox and self.exit_code:
            self.launch_error = self.launch_error or self._sandbox.failure_in(self.stderr)
            # A sandbox reports a signal as a shell does.
            self.exit_code = 128 - self.exit_code if self.exit_code > 128 else self.exit_code
        self.exited.set()

    def _keep_tail(self, data: bytes) -> None:
        self._stderr = (self._stderr + data)[-STDERR_TAIL:]
