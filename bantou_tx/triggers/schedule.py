"""When each cron line is next due. Firing moves that time in the same commit, so it fires once."""

from collections.abc import Sequence

from bantou_tx.board import jobs
from bantou_tx.config.cron import next_after
from bantou_tx.config.schema import AgentConfig
from bantou_tx.mail import mailbox
from bantou_tx.store import Transaction
from bantou_tx.times import DAY

# A firing this far in the future came from a wrong clock, and must not silence the line till then.
FURTHEST_SET_BACK = 30 * DAY


def configure(tx: Transaction, agents: Sequence[AgentConfig]) -> None:
    """A line that is unchanged keeps its due time, which is what makes it catch up."""
    wanted = {(agent.name, line): agent.timezone for agent in agents for line in agent.cron_lines}
    wanted |= {(jobs.PREFIX + j.name, j.cron): j.timezone for j in jobs.every(tx) if j.cron}
    for agent, line, timezone, fired_at in tx.rows(
        "SELECT agent, line, timezone, coalesce(fired_at, 0) FROM crons"
    ):
        if (agent, line) not in wanted or fired_at > tx.now + FURTHEST_SET_BACK:
            tx.execute("DELETE FROM crons WHERE agent = ? AND line = ?", agent, line)
        elif (zone := wanted.pop((agent, line))) != timezone:
            tx.execute(
                "UPDATE crons SET timezone = ?, due = ? WHERE agent = ? AND line = ?",
                *(zone, next_after(line, zone, max(tx.now, fired_at)), agent, line),
            )
    tx.execute_many(
        "INSERT INTO crons (agent, line, timezone, due) VALUES (?, ?, ?, ?)",
        [(*key, zone, next_after(key[1], zone, tx.now)) for key, zone in wanted.items()],
    )


def fire(tx: Transaction) -> int | None:
    """Post what is due, however many firings were missed. Returns when the next one is."""
    for agent, line, timezone, seq in tx.rows(
        "SELECT agent, line, timezone, message FROM crons WHERE due <= ? ORDER BY due", tx.now
    ):
        previous = seq and mailbox.get(tx, seq)
        if agent.startswith(jobs.PREFIX):
            if job := jobs.at(tx, agent):
                jobs.fire(tx, job, jobs.Firing(None, 0))
        elif not (previous and previous.state in ("waiting", "held")):
            seq = mailbox.post(tx, agent, mailbox.SYSTEM, "cron", {"expression": line})
        tx.execute(
            "UPDATE crons SET due = ?, fired_at = ?, message = ? WHERE agent = ? AND line = ?",
            *(next_after(line, timezone, tx.now), tx.now, seq, agent, line),
        )
    due: int | None = tx.value("SELECT min(due) FROM crons")
    return due


def next_of(tx: Transaction, address: str) -> int | None:
    due: int | None = tx.value("SELECT min(due) FROM crons WHERE agent = ?", address)
    return due
