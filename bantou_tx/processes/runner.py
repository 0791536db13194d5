"""The way in: every child is made here, and ends with its runner at the latest."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from msgspec import Struct
from twisted.internet.defer import gatherResults

from bantou_tx.concurrency import timers
from bantou_tx.concurrency.blocking import block_on, global_reactor
from bantou_tx.concurrency.clocks import running_time
from bantou_tx.processes.child import Child
from bantou_tx.processes.spawning import Enclosure
from bantou_tx.processes.watchdog import Watchdog
from bantou_tx.text.masking import Mask, MaskedStream
from bantou_tx.times import SECOND, Clock

MOST_OUTPUT = 1024 * 1024


class Completed(Struct, frozen=True):
    code: int
    """As a shell gives it: 127 if it could not start, 128 + N after signal N."""
    output: bytes
    stderr: str
    timed_out: bool

    @property
    def stdout(self) -> str:
        return self.output.decode(errors="replace")

    @property
    def has_failed(self) -> bool:
        return bool(self.code) or self.timed_out


class ScriptEnd(Struct, frozen=True):
    code: int | None
    """None if it ran out of time."""
    ending: str
    """The same, in words."""
    output: str


class Runner:
    """The children that are alive, and their watchdog."""

    def __init__(
        self, reactor: Any, clock: Clock, owner: str = "command", mask: Mask | None = None
    ) -> None:
        """`owner` is in the commands' marks."""
        self.reactor = reactor
        self.clock = clock
        self.running_time = running_time(reactor, clock)
        """For every limit on how long something may run."""
        self.owner = owner
        self.mask = mask or Mask()
        """For all output that is meant to be read."""
        self._watchdog = Watchdog(reactor)
        self._children: set[Child] = set()

    def child(self, owner: str, on_output: Callable[[bytes], None], keeps_workers: bool) -> Child:
        """It is yet to be started. With `keeps_workers`, what it has detached may live on."""
        child = Child(self.reactor, self._watchdog, owner, on_output, keeps_workers)
        self._children.add(child)
        child.ended.wait().addCallback(lambda _: self._children.discard(child))
        return child

    async def run(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        timeout_ms: int,
        most_output: int = MOST_OUTPUT,
        sandbox: Enclosure | None = None,
        is_work: bool = False,
    ) -> Completed:
        """Longer output loses its middle. Even if cancelled, it waits until nothing is left.

        For `is_work`, see `Child.at_work`. Git is none: frozen, it would keep the user's locks.
        """
        stdout, stderr = _Output(most_output), _Output(min(most_output, MOST_OUTPUT))
        masked = MaskedStream(self.mask, stderr.add)
        child = self.child(self.owner, stdout.add, keeps_workers=False)
        child.on_stderr = masked.feed
        child.start(argv, cwd, env, False, sandbox)
        timeout = self.running_time.callLater(timeout_ms / SECOND, child.stop)
        try:
            with child.at_work() if is_work else nullcontext():
                await child.is_ending.wait()
        finally:
            timed_out = not timeout.active()
            timers.cancel(timeout)
            await child.stop()
        masked.end()
        code = 127 if child.launch_error or child.exit_code is None else child.exit_code
        said = child.launch_error or stderr.kept().decode(errors="replace")
        return Completed(code if code >= 0 else 128 - code, stdout.kept(), said, timed_out)

    async def run_script(
        self,
        script: str,
        cwd: Path,
        env: Mapping[str, str],
        timeout_ms: int,
        most_output: int,
        sandbox: Enclosure | None = None,
    ) -> ScriptEnd:
        argv = ("/bin/sh", "-c", f"exec >&2\n{script}")
        done = await self.run(argv, cwd, env, timeout_ms, most_output, sandbox, is_work=True)
        output = done.stderr.strip().replace("\0", "")
        if done.timed_out:
            return ScriptEnd(None, f"took longer than {timeout_ms / SECOND:g} s", output)
        return ScriptEnd(done.code, f"exited with {done.code}", output)

    async def close(self) -> None:
        await gatherResults([child.stop() for child in list(self._children)])
        await self._watchdog.close()


@contextmanager
def blocking_runner() -> Iterator[Runner]:
    """For code that blocks, and so uses it through `block_on`."""
    runner = Runner(global_reactor(), global_reactor())
    try:
        yield runner
    finally:
        block_on(runner.close())


class _Output:
    """The start and the end of what a command prints."""

    def __init__(self, most: int) -> None:
        self._half = most // 2
        self._kept = bytearray()
        self._size = 0

    def add(self, data: bytes) -> None:
        self._size += len(data)
        self._kept += data
        if len(self._kept) > 4 * self._half:
            del self._kept[self._half : -self._half]

    def kept(self) -> bytes:
        if (omitted := self._size - 2 * self._half) > 0:
            self._kept[self._half : -self._half] = b"\n[%d bytes left out]\n" % omitted
        return bytes(self._kept)
