"""Counts what a codex that we do not drive has spent, from its transcript. Reading blocks."""

import glob
from collections.abc import Iterator
from pathlib import Path

from bantou_tx import times
from bantou_tx.runtimes import wire
from bantou_tx.runtimes.events import Spend, summed

PATTERN = "sessions/**/*{}.jsonl"
_TOKENS = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")


def spent_since(directory: Path, session: str, since: int) -> tuple[Spend, ...]:
    files = filter(Path.is_file, directory.glob(PATTERN.format(glob.escape(session))))
    return summed(tuple(each for file in files for each in _requests(file, times.to_iso(since))))


def _requests(file: Path, since: str) -> Iterator[Spend]:
    """A count whose total has not moved repeats the last request's."""
    model, total = "", None
    with file.open("rb") as lines:
        for text in lines:
            if b'"turn_context"' not in text and b'"token_count"' not in text:
                continue
            line = wire.decode(text)
            model, usage = line["payload"]["model"].text or model, line["payload"]["info"]
            if usage and usage["total_token_usage"].raw != total:
                total = usage["total_token_usage"].raw
                given, made, read, written = (usage["last_token_usage"][n].count for n in _TOKENS)
                if line["timestamp"].text >= since:
                    yield Spend(model, max(given - read - written, 0), made, read, written)
