"""How each agent's turns of the last 30 days went, without reading those turns.

The store's triggers keep a sum per agent of the turns that finished since a mark. Pruning moves the
mark along, and a reader corrects for the few turns between the mark and the time that it wants.
"""

from bantou_tx.agents.directory import TEAM
from bantou_tx.store import Transaction, facts
from bantou_tx.store.transaction import Row, placeholders
from bantou_tx.times import DAY

SPAN = 30 * DAY
MARK = "tallies.since"
STEP_TURNS = 1000


def of_team(tx: Transaction) -> list[Row]:
    """Per team agent: its finished turns, the completed and the steered ones, and their time."""
    sql, args = _correction(facts.get(tx, MARK, 0), tx.now - SPAN)
    return tx.rows(
        "SELECT agent, sum(runs), sum(completed), sum(steered), sum(duration)"
        f" FROM (SELECT * FROM tallies UNION ALL {sql}) AS parts"
        f" WHERE (SELECT kind FROM agents WHERE address = agent) IN ({placeholders(TEAM)})"
        " GROUP BY agent HAVING sum(runs) > 0 ORDER BY agent",
        *args,
        *TEAM,
    )


def move_mark(tx: Transaction) -> bool:
    """One step towards the start of the 30 days. Says whether there may be more."""
    mark, start = facts.get(tx, MARK, 0), tx.now - SPAN
    far = tx.value(
        "SELECT finished_at + 1 FROM turns WHERE finished_at >= ?"
        " ORDER BY finished_at LIMIT 1 OFFSET ?",
        *(mark, STEP_TURNS),
    )
    target = min(start, far or start)
    sql, args = _correction(mark, target)
    corrected = tx.execute(
        f"INSERT INTO tallies {sql} ON CONFLICT (agent) DO UPDATE SET"
        " runs = tallies.runs + excluded.runs, completed = tallies.completed + excluded.completed,"
        " steered = tallies.steered + excluded.steered,"
        " duration = tallies.duration + excluded.duration",
        *args,
    )
    # With nothing to correct, the mark is as good where it is, and an idle daemon writes nothing.
    if corrected or target < mark:
        facts.put(tx, MARK, target)
    tx.execute("DELETE FROM tallies WHERE runs = 0")
    return bool(target < start)


def _correction(mark: int, target: int) -> tuple[str, list[int]]:
    """What the sums need so that they begin at `target`. It is earlier if the clock went back."""
    sign = "-" if mark < target else ""
    sql = (
        f"SELECT agent, {sign}count(*), {sign}count(*) FILTER (WHERE outcome = 'completed'),"
        f" {sign}count(*) FILTER (WHERE outcome = 'steered'), {sign}sum(finished_at - started_at)"
        " FROM turns WHERE finished_at >= ? AND finished_at < ? GROUP BY agent"
    )
    return sql, sorted((mark, target))
