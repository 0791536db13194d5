"""Times as the daemon shows them, read back into milliseconds."""

from datetime import datetime

from bantou_tx import times


def from_iso(text):
    return times.from_datetime(datetime.fromisoformat(text))
