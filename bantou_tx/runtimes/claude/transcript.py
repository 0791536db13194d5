"""Counts what a claude that we do not drive has spent, from its transcript. Reading blocks.

The transcript has each request's tokens once that is answered, and each subagent has one of its
own. Only on exit does claude add its totals. They alone have prices, and requests that leave no
line, such as a compaction.
"""

import glob
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from bantou_tx.runtimes import wire
from bantou_tx.runtimes.claude.spending import STREAMED, TOTALS, Meter
from bantou_tx.runtimes.events import Spend, summed
from bantou_tx.runtimes.wire import Json
from bantou_tx.times import SECOND

Counts = list[int]
"""Input, output, cache reads and cache writes."""
WEIGHTS = (1, 5, 0.1, 1.25)
"""What each of those usually costs, in input tokens."""
NOTHING = (0, 0, 0, 0)
REMEMBERED = 8


class Span(NamedTuple):
    since: float
    until: float


class Cursor(Struct):
    inode: int = 0
    offset: int = 0
    latest: float = 0
    """The time of the newest request that has been read."""
    counted_until: float = 0
    """`latest` when the file was last found rewritten."""
    recent: dict[str, Counts] = {}
    """Each block of an answer has a line, which repeats the answer's tokens so far."""


class Tally(Struct):
    cursors: dict[str, Cursor] = {}
    days: dict[str, dict[str, Counts]] = {}
    """By day and model."""
    prices: dict[str, float] = {}
    """Of an input token, by model."""
    is_shared: bool = False
    """Someone else has used the session, or it is a fork, so its totals are not all ours."""

    def spends(self, day: str, price_of: Callable[[str], float]) -> list[Spend]:
        found = []
        for model, (fresh, output, read, written) in self.days[day].items():
            price = self.prices[model] if model in self.prices else price_of(model)
            usd = round(price * weight(self.days[day][model]), 10)
            found.append(Spend(model, fresh, output, read, written, usd))
        return found


def weight(counts: Sequence[int]) -> float:
    return sum(count * each for count, each in zip(counts, WEIGHTS, strict=True))


def read(
    tally: Tally, projects: Path, session: str, spans: Sequence[Span], known_until: float
) -> None:
    """Adds the new requests that were made within `spans`, which are known up to some time."""
    totals = Json()
    # A session that is resumed in another directory stays in the project where it began.
    own = sorted(projects.glob(f"*/{glob.escape(session)}.jsonl"))
    subagents = [each.with_suffix("").glob("subagents/**/*.jsonl") for each in own]
    for file in filter(Path.is_file, chain(own, *subagents)):
        cursor = _cursor_of(tally, file)
        for line in _new_lines(file, cursor):
            if line["type"].text == "cost-state":
                totals = line["modelUsage"]
            elif line["type"].text == "assistant" and (at := _time_of(line)) > cursor.counted_until:
                is_ours = any(span.since <= at <= span.until for span in spans)
                if not is_ours and at > known_until:
                    break
                _count(tally, cursor, line["message"], at, is_ours)
    _settle(tally, totals, min(max(span.until for span in spans), known_until))


def spent_since(directory: Path, session: str, since: int) -> tuple[Spend, ...]:
    """By its totals if it has added them, and otherwise by its answers."""
    projects, meter = directory / "projects", Meter(is_resumed=False)
    for file in filter(Path.is_file, projects.glob(f"*/{glob.escape(session)}.jsonl")):
        has_begun = False
        for line in _new_lines(file, Cursor()):
            is_paid = line["type"].text == "assistant" or line["subtype"].text == "compact_boundary"
            has_begun = has_begun or (is_paid and _time_of(line) >= since)
            if line["type"].text == "cost-state":
                meter.read_result(line)
            if not has_begun:
                meter.begin_turn()
    if spends := meter.spends():
        return spends
    tally, now = Tally(is_shared=True), time.time() * SECOND
    read(tally, projects, session, [Span(since, now)], now)
    return summed(tuple(each for day in tally.days for each in tally.spends(day, lambda _: 0)))


def _cursor_of(tally: Tally, file: Path) -> Cursor:
    """A transcript that has been moved keeps its cursor."""
    if str(file) not in tally.cursors:
        namesakes = (each for each in tally.cursors if Path(each).name == file.name)
        old = next((each for each in namesakes if not Path(each).exists()), None)
        tally.cursors[str(file)] = tally.cursors.pop(old) if old else Cursor()
    return tally.cursors[str(file)]


def _new_lines(file: Path, cursor: Cursor) -> Iterator[Json]:
    """The cursor passes a line only once the next is asked for."""
    with suppress(FileNotFoundError), file.open("rb") as stream:
        status = file.stat()
        if status.st_ino != cursor.inode or status.st_size < cursor.offset:
            cursor.inode, cursor.offset, cursor.counted_until = status.st_ino, 0, cursor.latest
        stream.seek(cursor.offset)
        for line in stream:
            if not line.endswith(b"\n"):
                return
            if b'"usage"' in line or b'"cost-state"' in line or b'"compact_boundary"' in line:
                yield wire.decode(line)
            cursor.offset += len(line)


def _time_of(line: Json) -> float:
    try:
        return datetime.fromisoformat(line["timestamp"].text).timestamp() * SECOND
    except ValueError:
        return 0


def _count(tally: Tally, cursor: Cursor, message: Json, at: float, is_ours: bool) -> None:
    before = cursor.recent.pop(message["id"].text, NOTHING)
    more = _excess([message["usage"][name].count for name in STREAMED], before)
    cursor.recent = dict(list(cursor.recent.items())[-REMEMBERED:])
    cursor.recent[message["id"].text] = _sum(before, more)
    cursor.latest = max(cursor.latest, at)
    if is_ours:
        _add(tally, at, message["model"].text, more)
    elif any(more):
        tally.is_shared = True


def _settle(tally: Tally, totals: Json, at: float) -> None:
    """The totals run on across `--resume`. They may name a model otherwise than its answers do."""
    spent = {model: [totals[model][name].count for name in TOTALS] for model in totals.fields}
    if not weight(whole := _sum(NOTHING, *spent.values())):
        return
    usd = {model: totals[model]["costUSD"].amount for model in spent}
    listed = [(model, counts) for day in tally.days.values() for model, counts in day.items()]
    tally.prices |= {model: sum(usd.values()) / weight(whole) for model, _ in listed}
    tally.prices |= {
        model: usd[model] / weight(spent[model]) for model in spent if any(spent[model])
    }
    if tally.is_shared:
        return
    unlisted = _excess(whole, _sum(NOTHING, *(counts for _, counts in listed)))
    for model in spent:
        own = _sum(NOTHING, *(counts for name, counts in listed if name == model))
        more = list(map(min, _excess(spent[model], own), unlisted))
        unlisted = _excess(unlisted, more)
        _add(tally, at, model, more)


def _add(tally: Tally, at: float, model: str, more: Counts) -> None:
    if any(more):
        day = tally.days.setdefault(datetime.fromtimestamp(at / SECOND).date().isoformat(), {})
        day[model] = _sum(day.get(model, NOTHING), more)


def _sum(*counts: Sequence[int]) -> Counts:
    return [sum(column) for column in zip(*counts, strict=True)]


def _excess(counts: Sequence[int], over: Sequence[int]) -> Counts:
    return [max(one - other, 0) for one, other in zip(counts, over, strict=True)]
