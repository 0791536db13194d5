"""A CLI's process, with all that it starts."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from twisted.internet.defer import Deferred
from twisted.internet.threads import deferToThread

from bantou_tx.concurrency.latch import Latch
from bantou_tx.runtimes import processes
from bantou_tx.runtimes.processes import Family, ProcessId
from bantou_tx.runtimes.spawned import Spawned
from bantou_tx.runtimes.watchdog import Watchdog

KILL_SECONDS = 1.0


class Child(Spawned):
    def __init__(
        self,
        reactor: Any,
        watchdog: Watchdog,
        owner: str,
        on_output: Callable[[bytes], None],
        keeps_workers: bool = False,
    ) -> None:
        super().__init__(on_output)
        self.mark = f"{owner}/{secrets.token_hex(8)}"
        self.process: ProcessId | None = None
        self.ended = Latch()
        """Set once nothing of it is left."""
        self._reactor = reactor
        self._watchdog = watchdog
        self._keeps_workers = keeps_workers
        self._is_due = Latch()

    def start(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> None:
        self.spawn(self._reactor, argv, cwd, {**env, "PWD": str(cwd), processes.MARK: self.mark})
        if not self.pid:
            self.ended.set()
            return
        self.process = processes.identify(self.pid, self.mark, self._keeps_workers)
        self._watchdog.watch(self.process)
        self.exited.wait().addCallback(lambda _: self._is_due.set())
        Deferred.fromCoroutine(self._see_out(self.process))

    async def stop(self) -> None:
        if self.process:
            self._is_due.set()
        else:
            self.ended.set()
        await self.ended.wait()

    async def _see_out(self, process: ProcessId) -> None:
        await self._is_due.wait()
        try:
            family = Family(process, same_boot=True)
            if not self.exited.is_set:
                # Its descendants can be told from bystanders only while it lives.
                await deferToThread(family.members)
                family.terminate()
                await self.exited.wait_at_most(processes.TERM_SECONDS, self._reactor)
            if await deferToThread(family.kill, KILL_SECONDS):
                await self.exited.wait_at_most(KILL_SECONDS, self._reactor)
                self._watchdog.forget(process)
        finally:
            self.ended.set()
