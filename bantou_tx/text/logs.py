"""The daemon's log: one line per event, as text or JSON."""

import json
from typing import TextIO

from twisted.logger import LogEvent, Logger, LogLevel, formatEvent

from bantou_tx import times
from bantou_tx.text import phrases
from bantou_tx.text.escaping import mask_credentials, one_line

_log = Logger(namespace="bantou_tx")


def say(event: str, level: LogLevel = LogLevel.info, /, **fields: object) -> None:
    """Log one of the lines that bantou specifies."""
    _log.emit(level, phrases.LINES[event], event=event, **fields)


class Printer:
    """Writes the events of its level and above to one stream."""

    def __init__(self, stream: TextIO, format: str, level: str) -> None:
        self._stream = stream
        self._is_json = format == "json"
        self._least = LogLevel.levelWithName(level)

    def __call__(self, event: LogEvent) -> None:
        level = event.get("log_level", LogLevel.info)
        is_ours = event.get("log_namespace", "").startswith("bantou_tx")
        # The libraries report every port and connection.
        if level < (self._least if is_ours else max(self._least, LogLevel.warn)):
            return
        at = times.to_iso(round(event["log_time"] * times.SECOND))
        text = formatEvent(event)
        if failure := event.get("log_failure"):
            text = f"{text}\n{failure.getTraceback()}"
        text, name = mask_credentials(text), event.get("event") if is_ours else None
        if self._is_json:
            line = json.dumps({"ts": at, "level": level.name, "event": name, "msg": text})
        else:
            line = f"{at} bantou: {one_line(text)}" + (f" event={name}" if name else "")
        try:
            print(line, file=self._stream, flush=True)
        except OSError:
            # A full disk or a closed pipe is no reason to stop the agents.
            return
