"""Finds and ends processes that are provably ours. All of it blocks, so call it in a thread."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from threading import Lock
from typing import Literal, NamedTuple, TypeVar

import psutil
from msgspec import Struct

MARK = "BANTOU_MARK"
TERM_SECONDS = 1.0
KILL_SECONDS = 5.0
LONGEST_COMMAND = 200

Finding = Literal["killed", "gone", "stuck"]
T = TypeVar("T")


class ProcessId(Struct, frozen=True):
    """A pid alone may come to name a bystander."""

    pid: int
    started: float
    """For comparing only: on Linux it counts from the boot, whatever the clock says."""
    mark: str
    """In the environment of the process, and so of all that it starts: `<owner>/<random>`."""
    keeps_workers: bool


class Marked(Struct, frozen=True):
    pid: int
    ppid: int
    started: float
    mark: str
    command: str


class _Sighting(NamedTuple):
    process: psutil.Process
    ppid: int
    mark: str | None


class _Census:
    """Reading every process is slow, so the threads that ask at one time share a reading."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._readings = 0
        self._found: list[_Sighting] = []

    def take(self) -> list[_Sighting]:
        """The reading has begun after the call."""
        earlier = self._readings
        with self._lock:
            if self._readings == earlier:
                self._readings += 1
                self._found = [
                    _Sighting(each, _read(each.ppid, 0), _environment(each).get(MARK))
                    for each in _own()
                ]
            return self._found


_census = _Census()


def identify(pid: int, mark: str, keeps_workers: bool) -> ProcessId:
    started = _read(lambda: _started(psutil.Process(pid)), 0.0)
    return ProcessId(pid, started, mark, keeps_workers)


def end(process: ProcessId, *, same_boot: bool = False) -> Finding:
    """SIGTERM, then SIGKILL, for it and what it started."""
    family = Family(process, same_boot=same_boot)
    if not family.members():
        return "gone"
    family.terminate()
    _wait(lambda: not (family.root and _is_running(family.root)), TERM_SECONDS)
    return "killed" if family.kill(KILL_SECONDS) else "stuck"


class Family:
    """A process and all that must end with it. It remembers those who are orphaned meanwhile."""

    def __init__(self, process: ProcessId, *, same_boot: bool) -> None:
        self._process = process
        self.root = _find(process.pid, process.started, process.mark, same_boot)
        self._known = {self.root} if self.root else set()

    def members(self) -> set[psutil.Process]:
        others, mark = _census.take(), self._process.mark
        alike = (other.process for other in others if mark and other.mark == mark)
        found = set(filter(_is_running, self._known)) | set(filter(self._is_stray, alike))
        self._known = _with_descendants(found, others)
        return self._known

    def terminate(self) -> None:
        if self.root:
            _read(self.root.terminate, None)

    def kill(self, seconds: float) -> bool:
        return _wait(lambda: not _kill(self.members()), seconds)

    def _is_stray(self, other: psutil.Process) -> bool:
        process = self._process
        if not process.keeps_workers:
            return True
        session = _read(lambda: os.getsid(other.pid), 0)
        # Claude gives each command a session of its own, and leaves it running when it is killed.
        is_command = (
            session == other.pid
            and _environment(other).get("CLAUDE_PID") == str(process.pid)
            and "/shell-snapshots/" in " ".join(_argv(other))
        )
        return session == process.pid or is_command


def marked(owner_prefix: str, besides: Iterable[ProcessId] = ()) -> list[Marked]:
    """All whose mark starts so, but for the processes in `besides` and their descendants."""
    others = _census.take()
    roots = (_find(p.pid, p.started, p.mark, same_boot=False) for p in besides)
    left_out = _with_descendants(set(filter(None, roots)), others)
    found = []
    for other, _, mark in others:
        if mark and mark.startswith(owner_prefix) and other not in left_out:
            command = os.fsencode(" ".join(_argv(other))).decode(errors="replace")
            with suppress(psutil.Error):
                found.append(
                    Marked(
                        other.pid, other.ppid(), _started(other), mark, command[:LONGEST_COMMAND]
                    )
                )
    return found


def end_marked(workers: list[Marked]) -> None:
    """SIGTERM, then SIGKILL, for them and their descendants."""
    found = (_find(w.pid, w.started, w.mark, same_boot=False) for w in workers)
    members = _with_descendants(set(filter(None, found)), _census.take())
    for member in members:
        _read(member.terminate, None)
    _wait(lambda: not any(map(_is_running, members)), TERM_SECONDS)
    _wait(
        lambda: not _kill(_with_descendants(set(filter(_is_running, members)), _census.take())),
        KILL_SECONDS,
    )


def find_by_session(directories: Mapping[str, Path]) -> dict[str, list[ProcessId]]:
    """The headless claudes on these sessions, each in the directory given for its session."""
    found: dict[str, list[ProcessId]] = {}
    for other in _own():
        argv = _argv(other)
        options = argv[: argv.index("--")] if "--" in argv else argv
        if "-p" not in options and "--print" not in options:
            continue
        for flag, session in pairwise(options):
            is_named = flag in ("--session-id", "--resume") and session in directories
            if is_named and _read(other.cwd, "") == str(directories[session].resolve()):
                found.setdefault(session, []).append(identify(other.pid, "", True))
    return found


def _find(pid: int, started: float, mark: str, same_boot: bool) -> psutil.Process | None:
    try:
        process = psutil.Process(pid)
        is_as_old = _started(process) == started
    except psutil.Error:
        return None
    has_mark = _environment(process).get(MARK) == mark
    if is_as_old:
        # After a reboot, a pid and a time since the boot can both recur.
        return process if same_boot or has_mark or not mark else None
    # On macOS, psutil shifts start times when the clock is set.
    return process if has_mark and sys.platform == "darwin" else None


def _started(process: psutil.Process) -> float:
    origin = psutil.boot_time() if sys.platform == "linux" else 0
    return round(process.create_time() - origin, 2)


def _own() -> Iterator[psutil.Process]:
    for pid in psutil.pids():
        try:
            process = psutil.Process(pid)
            is_own = process.uids().real == os.getuid() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            continue
        if is_own and pid != os.getpid():
            yield process


def _with_descendants(
    roots: set[psutil.Process], others: Iterable[_Sighting]
) -> set[psutil.Process]:
    children: dict[int, list[psutil.Process]] = {}
    for other in others:
        children.setdefault(other.ppid, []).append(other.process)
    found = list(roots)
    for parent in found:
        found += children.pop(parent.pid, [])
    return set(found)


def _kill(members: set[psutil.Process]) -> bool:
    """True if there were any. psutil checks that a pid has not been reused before it signals."""
    for member in members:
        _read(member.kill, None)
    return bool(members)


def _is_running(process: psutil.Process) -> bool:
    return _read(lambda: process.is_running() and process.status() != psutil.STATUS_ZOMBIE, False)


def _environment(process: psutil.Process) -> dict[str, str]:
    return _read(process.environ, {})


def _argv(process: psutil.Process) -> list[str]:
    return _read(process.cmdline, [])


def _read(ask: Callable[[], T], if_gone: T) -> T:
    try:
        return ask()
    except (psutil.Error, OSError):
        return if_gone


def _wait(is_done: Callable[[], bool], seconds: float) -> bool:
    # Only a parent can wait for a process without polling.
    deadline = time.monotonic() + seconds
    while not is_done():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True
