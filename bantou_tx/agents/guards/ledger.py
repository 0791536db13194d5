"""Tokens and dollars, per turn, model and day. Days are the machine's own."""

import operator
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

from msgspec import Struct, structs

from bantou_tx.agents.guards import spend_sums
from bantou_tx.agents.guards.holds import EVERYONE
from bantou_tx.agents.guards.spend_sums import Dimension, Line
from bantou_tx.agents.turns import Turn
from bantou_tx.runtimes.events import Spend
from bantou_tx.runtimes.registry import RUNTIMES
from bantou_tx.store import Transaction
from bantou_tx.times import SECOND

TOTAL = "total"
"""A budget's period, in place of a day."""
BILLED = "billed:"
"""A budget's scope, beside `*` and an agent with its clones: all work that is billed to a key."""
SUMS = (
    "sum(input_tokens), sum(output_tokens), sum(cache_read_tokens), sum(cache_write_tokens),"
    " sum(usd)"
)


class Spent(Struct, frozen=True, rename="camel"):
    """What a budget counts. Cache reads are left out: they repeat the history in every request."""

    tokens: int = 0
    usd: float = 0
    unpriced_tokens: int = 0
    """Those of `tokens` that have no price, and will get none."""

    @classmethod
    def of(cls, spends: Sequence[Spend], runtime: str) -> "Spent":
        counted = [(s.input_tokens + s.output_tokens + s.cache_write_tokens, s.usd) for s in spends]
        has_rate = not RUNTIMES[runtime].prices_all
        return cls(
            sum(tokens for tokens, _ in counted),
            sum(usd or 0 for _, usd in counted),
            sum(tokens for tokens, usd in counted if has_rate and not usd),
        )


def day_of(ms: int) -> date:
    return date.fromtimestamp(ms / SECOND)


def start_of(day: date) -> int:
    return round(datetime.combine(day, time()).timestamp() * SECOND)


def midnight_after(ms: int) -> int:
    return start_of(day_of(ms) + timedelta(days=1))


def first_of_last(tx: Transaction, days: int) -> date:
    """Today is one of the days."""
    return day_of(tx.now) - timedelta(days=days - 1)


def charge(tx: Transaction, turn: Turn, totals: Sequence[Spend]) -> None:
    """Bring a turn up to its totals. Only the difference is added, so a repeat adds nothing."""
    _bring_up(tx, turn, day_of(tx.now).isoformat(), of_turn(tx, turn.id), totals)


def charge_day(tx: Transaction, turn: Turn, day: str, totals: Sequence[Spend]) -> None:
    """The same for one day's part of it, which need not be today's."""
    sql = f"SELECT model, {SUMS} FROM spends WHERE turn = ? AND day = ? GROUP BY model"
    _bring_up(tx, turn, day, [Spend(*row) for row in tx.rows(sql, turn.id, day)], totals)


def _bring_up(
    tx: Transaction, turn: Turn, day: str, before: Sequence[Spend], totals: Sequence[Spend]
) -> None:
    known = {spend.model: spend for spend in before}
    wanted = {spend.model: spend for spend in totals}
    differences = []
    for model in known.keys() | wanted.keys():
        nothing = Spend(model, 0, 0)
        old, new = known.get(model, nothing), wanted.get(model, nothing)
        if old != new:
            differences.append((new, old))
    if differences:
        parts = spend_sums.parts_of(tx, turn.id)
        for new, old in differences:
            _add(tx, turn, day, new, old)
        spend_sums.update(tx, parts, spend_sums.parts_of(tx, turn.id))


def _difference(new: Spend, old: Spend) -> Spend:
    return Spend(
        new.model,
        new.input_tokens - old.input_tokens,
        new.output_tokens - old.output_tokens,
        new.cache_read_tokens - old.cache_read_tokens,
        new.cache_write_tokens - old.cache_write_tokens,
        None if new.usd is old.usd is None else (new.usd or 0) - (old.usd or 0),
    )


def _add(tx: Transaction, turn: Turn, day: str, new: Spend, old: Spend) -> None:
    tx.execute(
        "INSERT INTO spends (turn, day, agent, task, model, input_tokens, output_tokens,"
        " cache_read_tokens, cache_write_tokens, usd) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (turn, model, day) DO UPDATE SET"
        " input_tokens = spends.input_tokens + excluded.input_tokens,"
        " output_tokens = spends.output_tokens + excluded.output_tokens,"
        " cache_read_tokens = spends.cache_read_tokens + excluded.cache_read_tokens,"
        " cache_write_tokens = spends.cache_write_tokens + excluded.cache_write_tokens,"
        " usd = coalesce(spends.usd + excluded.usd, spends.usd, excluded.usd)",
        *(turn.id, day, turn.agent, turn.task, *structs.astuple(_difference(new, old))),
    )
    # Tokens that had no price may have been given one since.
    after, before = (structs.astuple(Spent.of([each], turn.runtime)) for each in (new, old))
    spent = Spent(*map(operator.sub, after, before))
    tx.execute_many(
        "INSERT INTO daily_spend (day, agent, tokens, usd) VALUES (?, ?, ?, ?)"
        " ON CONFLICT (day, agent) DO UPDATE SET"
        " tokens = daily_spend.tokens + excluded.tokens, usd = daily_spend.usd + excluded.usd",
        [(day, agent, spent.tokens, spent.usd) for agent in (turn.agent, EVERYONE)],
    )
    keys = [(day, turn.allowance), (day, EVERYONE), (TOTAL, EVERYONE)]
    tx.execute_many(
        "INSERT INTO budget_use (period, scope, tokens, usd, unpriced_tokens)"
        " VALUES (?, ?, ?, ?, ?) ON CONFLICT (period, scope) DO UPDATE SET"
        " tokens = budget_use.tokens + excluded.tokens, usd = budget_use.usd + excluded.usd,"
        " unpriced_tokens = budget_use.unpriced_tokens + excluded.unpriced_tokens",
        [(*key, *structs.astuple(spent)) for key in keys + [(day, BILLED)] * turn.is_billed],
    )


def of_turn(tx: Transaction, turn: int) -> list[Spend]:
    rows = tx.rows(f"SELECT model, {SUMS} FROM spends WHERE turn = ? GROUP BY model", turn)
    return [Spend(*row) for row in rows]


def last_priced(tx: Transaction, model: str) -> Spend | None:
    """Among the last thousand entries, the newest turn's on this model."""
    row = tx.row(
        "SELECT model, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, usd"
        " FROM (SELECT * FROM spends WHERE turn > 0 ORDER BY turn DESC LIMIT 1000) AS recent"
        " WHERE model = ? AND usd > 0 ORDER BY turn DESC LIMIT 1",
        model,
    )
    return Spend(*row) if row else None


def today(tx: Transaction, agent: str = EVERYONE) -> Spent:
    """Everyone's, or one agent's own without its clones'."""
    day = day_of(tx.now).isoformat()
    if agent == EVERYONE:
        return used(tx, day, EVERYONE)
    row = tx.row("SELECT tokens, usd FROM daily_spend WHERE day = ? AND agent = ?", day, agent)
    return Spent(*row or ())


def used(tx: Transaction, period: str, scope: str) -> Spent:
    sql = "SELECT tokens, usd, unpriced_tokens FROM budget_use WHERE period = ? AND scope = ?"
    return Spent(*tx.row(sql, period, scope) or ())


def total(tx: Transaction) -> Spent:
    """Since the store was made, or since the latest mission began."""
    return used(tx, TOTAL, EVERYONE)


def restart_total(tx: Transaction) -> None:
    tx.execute("DELETE FROM budget_use WHERE period = ?", TOTAL)


def since_turn(tx: Transaction, first: int) -> list[tuple[str, int, Spent]]:
    """Each agent, its turns and what they cost."""
    rows = tx.rows(
        "SELECT agent, count(DISTINCT turn),"
        " sum(input_tokens + output_tokens + cache_write_tokens), sum(usd)"
        " FROM spends WHERE turn >= ? GROUP BY agent ORDER BY agent",
        first,
    )
    return [(agent, turns, Spent(int(tokens), usd or 0)) for agent, turns, tokens, usd in rows]


def since_time(tx: Transaction, since: int) -> list[tuple[str, Spent]]:
    """By agent, the dearest first: turns that have run since then, and workers since that day."""
    rows = tx.rows(
        "SELECT agent, sum(input_tokens + output_tokens + cache_write_tokens),"
        " coalesce(sum(usd), 0) FROM (SELECT * FROM spends WHERE turn < 0 AND day >= ?"
        " UNION ALL SELECT * FROM spends WHERE turn IN (SELECT id FROM turns WHERE finished_at >= ?"
        " UNION ALL SELECT id FROM turns WHERE finished_at IS NULL)) AS recent"
        " GROUP BY agent ORDER BY 3 DESC, 2 DESC",
        *(day_of(since).isoformat(), since),
    )
    return [(agent, Spent(int(tokens), usd)) for agent, tokens, usd in rows]


def tokens_by_agent(tx: Transaction, day: date) -> dict[str, int]:
    sql = "SELECT agent, tokens FROM daily_spend WHERE day = ? AND agent <> ?"
    return dict(tx.rows(sql, day.isoformat(), EVERYONE))


def summary(tx: Transaction, by: Dimension, days: int, agent: str | None) -> list[Line]:
    """The last `days` days, today among them. A cap's workers add to its sums, but no turns."""
    return spend_sums.since(tx, first_of_last(tx, days).isoformat(), by, agent)
