"""Works out the environment of processes that do not show theirs, as macOS's own programs do not.

Each child of ours starts a session, and a session holds only what its first process has started.
So a session with one process of ours in it is ours as a whole, and so is any process's child.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import psutil

INIT = 1


class Origin(NamedTuple):
    """What a process has inherited."""

    mark: str | None
    claude_pid: str | None = None


class Sighting(NamedTuple):
    process: psutil.Process
    ppid: int
    session: int
    origin: Origin | None
    """None if its environment is hidden or empty."""

    @property
    def mark(self) -> str | None:
        return self.origin and self.origin.mark


def completed(found: Sequence[Sighting]) -> list[Sighting]:
    """A hidden process gets the origin that is proved for it, if there is one."""
    by_pid = {each.process.pid: each for each in found}
    known = {pid: each.origin for pid, each in by_pid.items() if each.origin}
    sessions: dict[int, list[int]] = defaultdict(list)
    for pid, each in by_pid.items():
        sessions[each.session].append(pid)
    count = -1
    while count != len(known):
        count = len(known)
        for session, pids in sessions.items():
            origin = _shared({known[pid] for pid in pids if pid in known})
            if origin and not _is_anothers(session, origin, by_pid, known):
                known = dict.fromkeys(pids, origin) | known
        for pid, each in by_pid.items():
            if (parent := known.get(each.ppid)) and parent.mark:
                known.setdefault(pid, Origin(parent.mark))
    return [each._replace(origin=known.get(pid)) for pid, each in by_pid.items()]


def _shared(origins: set[Origin]) -> Origin | None:
    marks = {origin.mark for origin in origins}
    if len(marks) != 1 or not all(marks):
        return None
    return origins.pop() if len(origins) == 1 else Origin(marks.pop())


def _is_anothers(
    session: int, origin: Origin, by_pid: Mapping[int, Sighting], known: Mapping[int, Origin]
) -> bool:
    """A mark may have been copied there: by hand into a terminal's, or by `open` into launchd's."""
    if session <= INIT:
        return True
    if not (leader := by_pid.get(session)):
        return bool(psutil.pid_exists(session))
    if leader.origin or leader.ppid == INIT or leader.ppid not in by_pid:
        return False
    return known.get(leader.ppid, Origin(None)).mark != origin.mark
