"""Usage and metrics worked out from every turn, which the kept sums must equal."""

from itertools import product
from typing import get_args

from msgspec import structs

from bantou_tx.agents import directory, tallies
from bantou_tx.agents.guards import ledger
from bantou_tx.agents.guards.spend_sums import Dimension
from bantou_tx.agents.views import activity


def summary(tx, by, days, agent):
    where, args = ("AND agent = ?", [agent]) if agent else ("", [])
    return tx.rows(
        f"SELECT {by}, count(DISTINCT turn) FILTER (WHERE turn > 0), {ledger.SUMS},"
        " sum(CASE WHEN usd IS NULL THEN input_tokens + output_tokens ELSE 0 END)"
        f" FROM spends WHERE day >= ? {where} GROUP BY {by} ORDER BY {by} NULLS FIRST",
        ledger.first_of_last(tx, days).isoformat(),
        *args,
    )


def tally(tx):
    rows = tx.rows(
        "SELECT agent, count(*), count(*) FILTER (WHERE outcome = 'completed'),"
        " count(*) FILTER (WHERE outcome = 'steered'), sum(finished_at - started_at)"
        " FROM turns WHERE finished_at >= ? GROUP BY agent ORDER BY agent",
        tx.now - tallies.SPAN,
    )
    return [row for row in rows if directory.in_team(tx, row[0])]


def rounded(rows):
    return [tuple(round(x, 8) if isinstance(x, float) else x for x in row) for row in rows]


def assert_sums_are_right(tx, case, agents=("dev", "cap:a")):
    for question in product(get_args(Dimension), (1, 2, 30), (None, *agents)):
        kept = map(structs.astuple, ledger.summary(tx, *question))
        case.assertEqual(rounded(kept), rounded(summary(tx, *question)), question)
    case.assertEqual(tallies.of_team(tx), tally(tx))


def assert_charts_are_right(tx, case):
    """They count as the budgets' own table does."""
    days = activity.last_days(tx, 3)
    sql = "SELECT tokens, usd FROM daily_spend WHERE day = ? AND agent = '*'"
    shown = [(each.tokens, each.usd) for each in activity.spent_each_day(tx, days)]
    case.assertEqual(rounded(shown), rounded(tx.row(sql, day) or (0, 0) for day in days))
    shown = [
        (each.key, each.tokens, each.usd) for each in activity.biggest_spenders(tx, days[0], 9)
    ]
    counted = tx.rows(
        "SELECT agent, sum(tokens), sum(usd) FROM daily_spend WHERE day >= ? AND agent <> '*'"
        " GROUP BY agent",
        days[0],
    )
    case.assertCountEqual(rounded(shown), rounded(counted))
