"""The ledger's running totals, so that a line of a summary is two rows however long the history.

A series is one line's history: an agent, task, model or day, for everyone or for one agent. It has
a row for each day on which it spent, with its totals through that day. What it has spent since a
day is its latest row, less its last row before that day.
"""

from collections import defaultdict
from typing import Literal, NamedTuple

from msgspec import Struct

from bantou_tx.agents.guards.holds import EVERYONE
from bantou_tx.store import Transaction
from bantou_tx.store.transaction import Row

Dimension = Literal["agent", "task", "model", "day"]

NO_TASK = ""
COLUMNS = (
    *("turns", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"),
    *("nano_usd", "priced", "unpriced_tokens"),
)
"""What is summed."""


class Line(Struct, rename="camel"):
    key: str | None
    turns: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    usd: float | None
    unpriced_tokens: int
    """Tokens for which the CLI gave no price, and which `usd` therefore leaves out."""


class Series(NamedTuple):
    dimension: Dimension
    scope: str
    key: str


Parts = dict[tuple[Series, str], list[float]]
"""What one turn adds to each series on each day, in the order of `COLUMNS`."""


def _same_series(other: str) -> str:
    return f"dimension = {other}.dimension AND scope = {other}.scope AND key = {other}.key"


def _with_row_before(other: str, day: str) -> str:
    return (
        f"LEFT JOIN spend_sums AS earlier ON earlier.dimension = {other}.dimension"
        f" AND earlier.scope = {other}.scope AND earlier.key = {other}.key AND earlier.day ="
        f" (SELECT max(day) FROM spend_sums WHERE {_same_series(other)} AND day < {day})"
    )


_OPEN_DAY = (
    "INSERT INTO spend_sums SELECT wanted.*, CASE WHEN EXISTS (SELECT 1 FROM spend_sums"
    f" WHERE {_same_series('wanted')} AND day > wanted.day) THEN 0 ELSE 1 END,"
    f" {', '.join(f'coalesce(earlier.{name}, 0)' for name in COLUMNS)}"
    " FROM (SELECT ? AS dimension, ? AS scope, ? AS key, ? AS day) AS wanted"
    f" {_with_row_before('wanted', 'wanted.day')} WHERE TRUE ON CONFLICT DO NOTHING"
)
# A worker's transcript or a clock that was set back can charge a day that is not the latest.
_ADD = (
    f"UPDATE spend_sums SET {', '.join(f'{name} = {name} + ?' for name in COLUMNS)}"
    " WHERE dimension = ? AND scope = ? AND key = ? AND day >= ?"
)
_SINCE = (
    "SELECT latest.key,"
    f" {', '.join(f'latest.{n} - coalesce(earlier.{n}, 0)' for n in COLUMNS)}"
    f" FROM spend_sums AS latest {_with_row_before('latest', '?')}"
    " WHERE latest.is_latest = 1 AND latest.day >= ? AND latest.dimension = ? AND latest.scope = ?"
)


def parts_of(tx: Transaction, turn: int) -> Parts:
    """A turn counts on its last day in each series, so once in any span that reaches today."""
    parts: Parts = defaultdict(lambda: [0] * len(COLUMNS))
    last_days: dict[Series, str] = {}
    for day, agent, task, model, *amounts in tx.rows(
        "SELECT day, agent, coalesce(task, ''), model, input_tokens, output_tokens,"
        " cache_read_tokens, cache_write_tokens, coalesce(round(usd * 1e9), 0),"
        " CASE WHEN usd IS NULL THEN 0 ELSE 1 END,"
        " CASE WHEN usd IS NULL THEN input_tokens + output_tokens ELSE 0 END"
        " FROM spends WHERE turn = ? ORDER BY day",
        turn,
    ):
        for series in _series_of(day, agent, task, model):
            last_days[series] = day
            for position, amount in enumerate(amounts, start=1):
                parts[series, day][position] += amount
    # A cap's workers have negative numbers, and are no turns.
    if turn > 0:
        for last in last_days.items():
            parts[last][0] = 1
    return dict(parts)


def _series_of(day: str, agent: str, task: str, model: str) -> list[Series]:
    keys: dict[Dimension, str] = {"task": task, "model": model, "day": day}
    both = [Series(by, scope, key) for by, key in keys.items() for scope in (EVERYONE, agent)]
    return [Series("agent", EVERYONE, agent), *both]


def update(tx: Transaction, old: Parts, new: Parts) -> None:
    """Follow a change in one turn's entries. Entries are never removed."""
    nothing = [0] * len(COLUMNS)
    tx.execute_many(_OPEN_DAY, [(*series, day) for series, day in new if (series, day) not in old])
    changes = []
    for (series, day), amounts in new.items():
        before = old.get((series, day), nothing)
        if amounts != before:
            changes.append((*(a - b for a, b in zip(amounts, before, strict=True)), *series, day))
    tx.execute_many(_ADD, changes)


def since(tx: Transaction, first_day: str, by: Dimension, agent: str | None = None) -> list[Line]:
    """In the order of their keys. The line for no task comes first, with None as its key."""
    if by == "agent" and agent:
        rows = _select(tx, first_day, Series(by, EVERYONE, agent))
    else:
        rows = sorted(tx.rows(_SINCE, first_day, first_day, by, agent or EVERYONE))
    return [line(key or None if by == "task" else key, *sums) for key, *sums in rows]


def outside_tasks(tx: Transaction, first_day: str) -> Line:
    rows = _select(tx, first_day, Series("task", EVERYONE, NO_TASK))
    return total([line(*row) for row in rows])


def of_task(tx: Transaction, task: str) -> Line:
    """All that it has ever cost."""
    latest = tx.rows(
        f"SELECT key, {', '.join(COLUMNS)} FROM spend_sums"
        " WHERE dimension = 'task' AND scope = ? AND key = ? ORDER BY day DESC LIMIT 1",
        *(EVERYONE, task),
    )
    return total([line(*row) for row in latest])


def _select(tx: Transaction, first_day: str, series: Series) -> list[Row]:
    return tx.rows(f"{_SINCE} AND latest.key = ?", first_day, first_day, *series)


def line(key: str | None, turns: int, *sums: int) -> Line:
    """From a key and the values of `COLUMNS`."""
    given, made, read, written, nano_usd, priced, unpriced = sums
    return Line(
        key, turns, given, made, read, written, nano_usd / 1e9 if priced else None, unpriced
    )


def total(lines: list[Line]) -> Line:
    prices = [each.usd for each in lines if each.usd is not None]
    return Line(
        None,
        sum(each.turns for each in lines),
        sum(each.input_tokens for each in lines),
        sum(each.output_tokens for each in lines),
        sum(each.cache_read_tokens for each in lines),
        sum(each.cache_write_tokens for each in lines),
        round(sum(prices), 9) if prices else None,
        sum(each.unpriced_tokens for each in lines),
    )
