"""Keeps one small process that outlives the daemon just long enough to end its children."""

import os
import sys
from pathlib import Path
from typing import Any

import msgspec
from twisted.logger import Logger

from bantou_tx.processes.families import ProcessId
from bantou_tx.processes.spawning import SpawnedProcess

log = Logger()


class Watchdog:
    """Tells that process of each child, and starts another if it is killed."""

    def __init__(self, reactor: Any) -> None:
        self._reactor = reactor
        self._watched: dict[str, ProcessId] = {}
        self._process: SpawnedProcess | None = None

    def watch(self, process: ProcessId) -> None:
        self._watched[process.mark] = process
        self._tell()

    def forget(self, mark: str) -> None:
        self._watched.pop(mark, None)
        if self._process:
            self._tell()

    async def close(self) -> None:
        if process := self._process:
            self._process = None
            process.transport.closeStdin()
            await process.exited.wait()

    def _tell(self) -> None:
        process = self._process or self._start()
        process.write(msgspec.json.encode(list(self._watched.values())) + b"\n")
        # By the reactor's next round, the daemon may be dead.
        if pipe := process.transport and process.transport.pipes.get(0):
            pipe.doWrite()

    def _start(self) -> SpawnedProcess:
        process = self._process = SpawnedProcess(self._reactor, lambda output: None)
        argv = [sys.executable, "-P", "-m", "bantou_tx.processes.watchdog_main"]
        env = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        process.spawn(argv, Path("/"), env)
        process.exited.wait().addCallback(lambda _: self._lost(process))
        return process

    def _lost(self, process: SpawnedProcess) -> None:
        if process is not self._process:
            return
        self._process = None
        why = process.launch_error or process.stderr or f"exit code {process.exit_code}"
        log.warn("the watchdog has ended: {why}", why=why)
        # One that failed by itself would fail again, so it waits for the next child.
        if self._watched and (process.exit_code or 0) < 0:
            self._tell()
