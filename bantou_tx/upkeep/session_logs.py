"""Which session logs go.

A turn records where in its log it lies, and a resumed session appends to the same name. So a log
whose session may go on is first rotated: it and its turns get a new name, and the next turn starts
a new file.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from bantou_tx.agents import directory, turns
from bantou_tx.store import Transaction
from bantou_tx.times import MINUTE
from bantou_tx.workspace.layout import Layout

NOT_A_SESSION = "reports.jsonl"
PARTS = 8
"""A log is rotated at this fraction of the limit, so that its oldest part can go alone."""

Use = Literal["running", "resumable", "ended"]


class LogFile(NamedTuple):
    written_at: int
    size: int
    path: Path
    agent: str


def find(layout: Layout) -> list[LogFile]:
    """Oldest first. It blocks."""
    folders = [(folder, folder.name) for folder in layout.logs("").glob("*")]
    folders += [(f, directory.CAP_PREFIX + f.parent.name) for f in layout.caps.glob("*/logs")]
    # A cap's directory is a clone, whose links may point anywhere.
    return sorted(log for f, agent in folders if not f.is_symlink() for log in _logs_in(f, agent))


def _logs_in(folder: Path, agent: str) -> Iterator[LogFile]:
    for path in folder.glob("*.jsonl"):
        with suppress(FileNotFoundError):
            status = path.lstat()
            if stat.S_ISREG(status.st_mode) and path.name != NOT_A_SESSION:
                # A very long turn leaves a hole in its log.
                size = min(status.st_size, status.st_blocks * 512)
                yield LogFile(status.st_mtime_ns // 1_000_000, size, path, agent)


def surplus(logs: list[LogFile], before: int, most_bytes: int) -> set[LogFile]:
    """Those that are too old, and the oldest of the rest until the others fit."""
    excess = sum(log.size for log in logs) - most_bytes
    going = set()
    for log in logs:
        if log.written_at >= before and excess <= 0:
            break
        going.add(log)
        excess -= log.size
    return going


def use_of(tx: Transaction, log: LogFile) -> Use:
    turn = turns.get(tx, directory.running_turn(tx, log.agent))
    session = log.path.stem
    if turn and session == turn.session_id:
        return "running"
    # A new session's id is recorded a moment after its log is begun.
    if turn and turn.session_id is None and log.written_at >= turn.started_at - MINUTE:
        return "running"
    is_kept = tx.row("SELECT 1 FROM sessions WHERE agent = ? AND id = ?", log.agent, session)
    return "resumable" if is_kept else "ended"


def rotate(tx: Transaction, log: LogFile) -> Path | None:
    """Returns the new name. As a rule, it cannot overlap the start of a turn."""
    if use_of(tx, log) == "running":
        return None
    rotated = log.path.with_suffix(f".{log.written_at}.jsonl")
    tx.execute(
        "UPDATE turns SET log = ? WHERE agent = ? AND log = ?",
        *(str(rotated), log.agent, str(log.path)),
    )
    # A rule is run again if its commit fails.
    with suppress(FileNotFoundError):
        os.rename(log.path, rotated)
    return rotated
