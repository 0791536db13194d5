"""Keeps one small process that outlives the daemon just long enough to end its children."""

import os
import sys
from pathlib import Path
from typing import Any

import msgspec
from twisted.logger import Logger

from bantou_tx.runtimes.processes import ProcessId
from bantou_tx.runtimes.spawned import Spawned

log = Logger()


class Watchdog:
    def __init__(self, reactor: Any) -> None:
        self._reactor = reactor
        self._watched: set[ProcessId] = set()
        self._reaper: Spawned | None = None

    def watch(self, process: ProcessId) -> None:
        self._watched.add(process)
        self._tell()

    def forget(self, process: ProcessId) -> None:
        self._watched.discard(process)
        if self._reaper:
            self._tell()

    async def close(self) -> None:
        if reaper := self._reaper:
            self._reaper = None
            reaper.transport.closeStdin()
            await reaper.exited.wait()

    def _tell(self) -> None:
        reaper = self._reaper or self._start()
        reaper.write(msgspec.json.encode(self._watched) + b"\n")

    def _start(self) -> Spawned:
        reaper = self._reaper = Spawned(lambda output: None)
        argv = [sys.executable, "-P", "-m", "bantou_tx.runtimes.reaper"]
        env = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        reaper.spawn(self._reactor, argv, Path("/"), env)
        reaper.exited.wait().addCallback(lambda _: self._lost(reaper))
        return reaper

    def _lost(self, reaper: Spawned) -> None:
        if reaper is not self._reaper:
            return
        self._reaper = None
        why = reaper.launch_error or reaper.stderr or f"exit code {reaper.exit_code}"
        log.warn("the watchdog has ended: {why}", why=why)
        # One that failed by itself would fail again, so it waits for the next child.
        if self._watched and (reaper.exit_code or 0) < 0:
            self._tell()
