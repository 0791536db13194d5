"""A process with all that it starts, none of which outlives it."""

import os
import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
from twisted.internet.defer import Deferred
from twisted.internet.threads import deferToThread

from bantou_tx.concurrency.latch import Latch
from bantou_tx.processes import families
from bantou_tx.processes.families import Family, ProcessId
from bantou_tx.processes.spawning import Enclosure, SpawnedProcess
from bantou_tx.processes.watchdog import Watchdog

KILL_SECONDS = 1.0
BRIEF_SECONDS = 1.0
"""Too short for pids to come round again, so those that were there before need not be read."""


class Child(SpawnedProcess):
    """Is known to the watchdog from before its start until its family has ended."""

    def __init__(
        self,
        reactor: Any,
        watchdog: Watchdog,
        owner: str,
        on_output: Callable[[bytes], None],
        keeps_workers: bool,
    ) -> None:
        super().__init__(reactor, on_output)
        self.mark = f"{owner}/{secrets.token_hex(8)}"
        self.process: ProcessId | None = None
        self.ended = Latch()
        """Set once nothing of it is left."""
        self.is_ending = Latch()
        """Set once it has exited, or has been told to stop."""
        self.exited.wait().addCallback(lambda _: self.is_ending.set())
        self._watchdog = watchdog
        self._keeps_workers = keeps_workers

    def start(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        has_input: bool = True,
        sandbox: Enclosure | None = None,
    ) -> None:
        env = {**env, "PWD": os.path.abspath(cwd), families.MARK: self.mark}
        older = set(psutil.pids())
        # The daemon may die before it learns the pid. The mark is then enough.
        self._watchdog.watch(ProcessId(0, 0, self.mark, self._keeps_workers))
        self.spawn(argv, cwd, env, has_input, sandbox)
        if not self.pid:
            self._watchdog.forget(self.mark)
            self.ended.set()
            return
        self.process = families.identify(self.pid, self.mark, self._keeps_workers)
        self._watchdog.watch(self.process)
        Deferred.fromCoroutine(self._end_family(self.process, older))

    @contextmanager
    def at_work(self) -> Iterator[None]:
        """Meanwhile the machine is kept awake, and the family is frozen if the daemon stops."""
        self._watchdog.set_at_work(self.mark, True)
        try:
            yield
        finally:
            self._watchdog.set_at_work(self.mark, False)

    def stop(self) -> Deferred[None]:
        """SIGTERM for each of its processes, and SIGKILL a second later."""
        (self.is_ending if self.process else self.ended).set()
        return self.ended.wait()

    async def _end_family(self, process: ProcessId, older: set[int]) -> None:
        brief_until = time.monotonic() + BRIEF_SECONDS
        await self.is_ending.wait()
        try:
            is_brief = self.exited.is_set and time.monotonic() < brief_until
            family = Family(process, is_recent=True, older=older if is_brief else None)
            if not self.exited.is_set:
                await deferToThread(family.terminate)
                await self.exited.wait_at_most(families.TERM_SECONDS, self._reactor)
            if await deferToThread(family.end, KILL_SECONDS) != "stuck":
                await self.exited.wait_at_most(KILL_SECONDS, self._reactor)
                self._watchdog.forget(self.mark)
        finally:
            self.ended.set()
