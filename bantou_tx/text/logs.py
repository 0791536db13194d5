"""The daemon's log: one line per event, as text or JSON."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from io import FileIO
from pathlib import Path

from twisted.logger import LogEvent, Logger, LogLevel, formatEvent

from bantou_tx import times
from bantou_tx.text import phrases
from bantou_tx.text.backlog import encoded
from bantou_tx.text.escaping import mask_credentials, one_line

_log = Logger(namespace="bantou_tx")


def say(event: str, level: LogLevel = LogLevel.info, /, **fields: object) -> None:
    """Log one of the lines that bantou specifies."""
    _log.emit(level, phrases.LINES[event], event=event, **fields)


class Printer:
    """Makes a line of each event of its level and above."""

    def __init__(self, write: Callable[[str], None], format: str, level: str) -> None:
        self._write = write
        self._format = format
        self._least = LogLevel.levelWithName(level)

    def __call__(self, event: LogEvent) -> None:
        level = event.get("log_level", LogLevel.info)
        is_ours = event.get("log_namespace", "").startswith("bantou_tx")
        # The libraries report every port and connection.
        if level < (self._least if is_ours else max(self._least, LogLevel.warn)):
            return
        text = formatEvent(event)
        if failure := event.get("log_failure"):
            text = f"{text}\n{failure.getTraceback()}"
        text, name = mask_credentials(text), event.get("event") if is_ours else None
        self._write(_line(self._format, event["log_time"], level, name, text))


def lost_lines(format: str, count: int) -> str:
    text = f"{count} lines are missing here: the log was not being read"
    return _line(format, time.time(), LogLevel.warn, "log.lost", text)


def open_log(path: Path) -> FileIO:
    return FileIO(path, "a", opener=lambda name, flags: os.open(name, flags, 0o600))


def write_line(file: FileIO, line: str) -> None:
    # A full disk is no reason to stop the agents.
    with suppress(OSError):
        file.write(encoded(line))


def _line(format: str, seconds: float, level: LogLevel, name: str | None, text: str) -> str:
    at = times.to_iso(round(seconds * times.SECOND))
    if format == "json":
        return json.dumps({"ts": at, "level": level.name, "event": name, "msg": text})
    return f"{at} bantou: {one_line(text)}" + (f" event={name}" if name else "")
