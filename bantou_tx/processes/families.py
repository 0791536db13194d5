"""Finds and ends processes that are provably ours. All of it blocks, so call it in a thread."""

import os
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import pairwise, takewhile
from pathlib import Path
from threading import Lock
from typing import Literal, TypeVar

import psutil
from msgspec import Struct

from bantou_tx.processes import inheritance
from bantou_tx.processes.inheritance import Origin, Sighting

MARK = "BANTOU_MARK"
TERM_SECONDS = 1.0
KILL_SECONDS = 5.0
LOOKS = 3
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
    process: ProcessId
    ppid: int
    command: str


class _Census:
    """Reading every process is slow, so the threads that ask at one time share a reading."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._readings = 0
        self._found: list[Sighting] = []

    def take(self) -> list[Sighting]:
        """The reading has begun after the call."""
        earlier = self._readings
        with self._lock:
            if self._readings == earlier:
                self._readings += 1
                self._found = _sight(set())
            return self._found


_census = _Census()


def identify(pid: int, mark: str, keeps_workers: bool) -> ProcessId:
    started = _read(lambda: _started(psutil.Process(pid)), 0.0)
    return ProcessId(pid, started, mark, keeps_workers)


def end_all(processes: Iterable[ProcessId], *, is_recent: bool = False) -> list[Finding]:
    """Ends them and what they started, all at once."""
    families = [Family(process, is_recent=is_recent) for process in processes]
    for family in families:
        family.terminate()
    return [family.end(KILL_SECONDS) for family in families]


class Family:
    """A process and all that must end with it. It remembers those who are orphaned meanwhile."""

    def __init__(
        self, process: ProcessId, *, is_recent: bool, older: set[int] | None = None
    ) -> None:
        """`is_recent` if it was known to be ours a moment ago. No member has a pid in `older`."""
        self._process = process
        self._is_recent = is_recent
        self._older = older
        self._root = _find(process, is_recent)
        self._known = {self._root} if self._root else set()
        self._terminated: set[psutil.Process] = set()
        self._kill_at = 0.0

    def terminate(self) -> None:
        """Each gets SIGTERM, since git, for one, then removes its locks."""
        for member in sorted(self.members() - self._terminated, key=lambda m: m != self._root):
            _read(member.terminate, None)
            self._terminated.add(member)
        self._kill_at = self._kill_at or time.monotonic() + TERM_SECONDS

    def end(self, seconds: float) -> Finding:
        self.terminate()
        if not self._known:
            return "killed" if self._terminated else "gone"
        _wait(lambda: not any(map(_is_running, self._known)), self._kill_at - time.monotonic())
        return "killed" if _wait(lambda: not _kill(self.members()), seconds) else "stuck"

    def members(self) -> set[psutil.Process]:
        others = _sight(self._older) if self._older else _census.take()
        strays = {other.process for other in others if self._is_stray(other)}
        self._known = _with_descendants(set(filter(_is_running, self._known)) | strays, others)
        return self._known

    def _is_stray(self, other: Sighting) -> bool:
        process = self._process
        is_in_session = other.session == process.pid != 0
        if not process.mark or other.mark != process.mark:
            # A session is named after its first process, whose pid a bystander may have by now.
            return is_in_session and (
                bool(self._root and self._root.is_running() and (self._is_recent or process.mark))
                or (self._is_recent and not psutil.pid_exists(process.pid))
            )
        # Claude gives each command a session of its own, and leaves it running when it is killed.
        return (
            is_in_session
            or not process.keeps_workers
            or (
                other.session == other.process.pid
                and other.origin == Origin(process.mark, str(process.pid))
                and "/shell-snapshots/" in " ".join(_argv(other.process))
            )
        )


def marked(owner_prefix: str, besides: Iterable[ProcessId] = ()) -> list[Marked]:
    """All whose mark starts so, but for the processes in `besides` and their descendants."""
    others = _census.take()
    roots = (_find(process, is_recent=False) for process in besides)
    left_out = _with_descendants(set(filter(None, roots)), others)
    return [
        Marked(
            identify(other.pid, mark, keeps_workers=True),
            ppid,
            os.fsencode(" ".join(_argv(other))).decode(errors="replace")[:LONGEST_COMMAND],
        )
        for other, ppid, _, origin in others
        if origin and (mark := origin.mark) and mark.startswith(owner_prefix)
        if other not in left_out
    ]


def end_marked(owner_prefix: str, besides: Iterable[ProcessId] = ()) -> int:
    """Returns how many there were."""
    return len(end_all(found.process for found in marked(owner_prefix, besides)))


def find_by_session(session: str, directory: Path) -> list[ProcessId]:
    """The headless claudes on this session, in this directory."""
    found = []
    for other, *_ in _census.take():
        options = list(takewhile("--".__ne__, _argv(other)))
        if (
            {"-p", "--print"}.intersection(options)
            and {("--session-id", session), ("--resume", session)}.intersection(pairwise(options))
            and _read(other.cwd, "") == str(directory.resolve())
        ):
            found.append(identify(other.pid, "", True))
    return found


def working_in(directories: list[Path], program: str) -> list[psutil.Process]:
    """Those whose name starts so, and whose directory is one of these or below one."""
    return [
        other
        for other, *_ in _census.take()
        if _read(other.name, "").startswith(program)
        and any(map(Path(_read(other.cwd, "/")).is_relative_to, directories))
    ]


def _find(known: ProcessId, is_recent: bool) -> psutil.Process | None:
    try:
        process = psutil.Process(known.pid)
        is_as_old = known.pid and _started(process) == known.started
    except psutil.Error:
        return None
    has_mark = _environment(process).get(MARK) == known.mark
    if is_as_old:
        # After a reboot, a pid and a time since the boot can both recur. A date cannot.
        cannot_recur = is_recent or sys.platform != "linux"
        return process if cannot_recur or has_mark or not known.mark else None
    # On macOS, psutil shifts start times when the clock is set.
    return process if has_mark and sys.platform == "darwin" else None


def _started(process: psutil.Process) -> float:
    origin = psutil.boot_time() if sys.platform == "linux" else 0
    return round(process.create_time() - origin, 2)


def _sight(besides: set[int]) -> list[Sighting]:
    """The user's processes. One may fork and exit while they are read, so it looks again."""
    found, seen = [], {*besides, os.getpid()}
    for _ in range(LOOKS):
        for pid in set(psutil.pids()) - seen:
            seen.add(pid)
            with suppress(psutil.Error, OSError):
                if not (session := os.getsid(pid)) and _is_kernel_thread(pid):
                    continue
                each = psutil.Process(pid)
                if each.uids().real == os.getuid() and each.status() != psutil.STATUS_ZOMBIE:
                    found.append(Sighting(each, each.ppid(), session, _origin_of(each)))
    return inheritance.completed(found)


def _is_kernel_thread(pid: int) -> bool:
    """They belong to root, and are most of what a daemon that runs as root would read."""
    return not Path(f"/proc/{pid}/cmdline").read_bytes()


def _origin_of(process: psutil.Process) -> Origin | None:
    """In the middle of an `exec`, the environment reads as empty."""
    for _ in range(10):
        is_busy = process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        if (environment := _environment(process)) or not is_busy:
            break
        time.sleep(0.002)
    return Origin(environment.get(MARK), environment.get("CLAUDE_PID")) if environment else None


def _with_descendants(
    roots: set[psutil.Process], others: Iterable[Sighting]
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
