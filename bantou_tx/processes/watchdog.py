"""Keeps one small process that ends the children if the daemon dies, and halts them if it stops."""

import os
import sys
from pathlib import Path
from typing import Any

import msgspec
from twisted.internet.threads import deferToThread
from twisted.logger import Logger

from bantou_tx.concurrency import timers
from bantou_tx.concurrency.clocks import TICK_SECONDS
from bantou_tx.processes import freezing, idle_sleep
from bantou_tx.processes.families import ProcessId
from bantou_tx.processes.spawning import SpawnedProcess
from bantou_tx.times import Timer

log = Logger()


class Watchdog:
    """Tells that process of each child, and starts another if it is killed."""

    def __init__(self, reactor: Any) -> None:
        self._reactor = reactor
        self._watched: dict[str, ProcessId] = {}
        self._at_work: set[str] = set()
        self._process: SpawnedProcess | None = None
        self._heartbeat: Timer | None = None

    def watch(self, process: ProcessId) -> None:
        self._watched[process.mark] = process
        self._tell()

    def forget(self, mark: str) -> None:
        self._watched.pop(mark, None)
        self.set_at_work(mark, False)

    def set_at_work(self, mark: str, is_at_work: bool) -> None:
        if is_at_work and mark in self._watched:
            self._at_work.add(mark)
        else:
            self._at_work.discard(mark)
        if self._process or self._at_work:
            self._tell()
        self._keep_heartbeat()

    async def close(self) -> None:
        timers.cancel(self._heartbeat)
        if process := self._process:
            self._process = None
            process.transport.closeStdin()
            await process.exited.wait()

    def _keep_heartbeat(self) -> None:
        if not self._at_work:
            timers.cancel(self._heartbeat)
        elif not (self._heartbeat and self._heartbeat.active()):
            self._heartbeat = self._reactor.callLater(TICK_SECONDS, self._beat)

    def _beat(self) -> None:
        if self._process:
            self._process.write(b"\n")
        self._keep_heartbeat()

    def _tell(self) -> None:
        process = self._process or self._start()
        children = {"all": list(self._watched.values()), "at_work": self._at_work}
        process.write(msgspec.json.encode(children) + b"\n")
        # By the reactor's next round, the daemon may be dead.
        if pipe := process.transport and process.transport.pipes.get(0):
            pipe.doWrite()

    def _start(self) -> SpawnedProcess:
        process = self._process = SpawnedProcess(self._reactor, _log_lines)
        argv = [sys.executable, "-P", "-m", "bantou_tx.processes.watchdog_main"]
        env = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        env |= {name: os.environ[name] for name in idle_sleep.VARIABLES if name in os.environ}
        process.spawn(argv, Path("/"), env)
        process.exited.wait().addCallback(lambda _: self._lost(process))
        return process

    def _lost(self, process: SpawnedProcess) -> None:
        if process is not self._process:
            return
        self._process = None
        why = process.launch_error or process.stderr or f"exit code {process.exit_code}"
        log.warn("the watchdog has ended: {why}", why=why)
        # It may have left them frozen.
        deferToThread(freezing.thaw, list(self._watched.values()))
        # One that failed by itself would fail again, so it waits for the next child.
        if self._watched and (process.exit_code or 0) < 0:
            self._tell()


def _log_lines(output: bytes) -> None:
    for line in output.decode(errors="replace").splitlines():
        log.info("{line}", line=line)
