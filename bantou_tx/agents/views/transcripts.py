"""Reads a turn's events back from its session log, a page at a time."""

import re
from collections.abc import Iterator
from typing import BinaryIO

from msgspec import Struct

from bantou_tx.agents.turns import Turn
from bantou_tx.runtimes.events import Event, Notice, Usage
from bantou_tx.runtimes.registry import read_events

PAGE_BYTES = 256 * 1024
LONGEST_LINE = 4 * 1024 * 1024
HEADING = re.compile(rb"# \S+ mode=\w+ session=")


class TranscriptPage(Struct):
    events: list[Event]
    start: int
    end: int
    """Offsets in the log. A reader that goes on from `end` misses nothing."""
    has_more: bool = False


def read(turn: Turn, start: int | None, *, tail: bool = False) -> TranscriptPage:
    """Blocks. `tail` skips to the turn's last page."""
    if turn.log is None or turn.log_start is None:
        return TranscriptPage([], start or 0, start or 0)
    start = max(start or 0, turn.log_start)
    try:
        with open(turn.log, "rb") as log:
            end = log.seek(0, 2) if turn.log_end is None else turn.log_end
            log.seek(start)
            if tail and end - start > PAGE_BYTES:
                # One that does not fit a page is cut anyway, and its end should show at once.
                log.seek(end - PAGE_BYTES // 4 - 1)
                _skip_line(log)
            return _page(turn, log, end)
    except FileNotFoundError:
        gone: list[Event] = [Notice("The session log has been removed.")]
        return TranscriptPage(gone if start == turn.log_start else [], start, start + 1)


def _page(turn: Turn, log: BinaryIO, end: int) -> TranscriptPage:
    page = TranscriptPage([], log.tell(), log.tell())

    def lines() -> Iterator[bytes]:
        while page.end < end:
            if page.end - page.start >= PAGE_BYTES:
                page.has_more = True
                return
            line = log.readline(LONGEST_LINE)
            is_whole = line.endswith(b"\n")
            if not is_whole and not _skip_line(log):
                return
            if HEADING.match(line) and page.end > (turn.log_start or 0) + 1:
                # The next turn's heading: this one was cut off before its end was recorded.
                return
            if is_whole:
                yield line
            else:
                page.events.append(
                    Notice(f"A line of {log.tell() - page.end:,} bytes is left out.")
                )
            page.end = log.tell()

    for event in read_events(turn.runtime, lines()):
        if not isinstance(event, Usage):
            page.events.append(event)
    return page


def _skip_line(log: BinaryIO) -> bool:
    """False if the line's end has not been written yet."""
    while chunk := log.readline(PAGE_BYTES):
        if chunk.endswith(b"\n"):
            return True
    return False
