"""The session that each next turn resumes: an agent's own, and one for each task and review."""

from typing import NamedTuple

from bantou_tx.store import Transaction


class Session(NamedTuple):
    id: str
    agent: str
    """Who last ran it. A task's session passes to each new assignee."""


def find(tx: Transaction, agent: str, runtime: str, subject: str = "") -> Session | None:
    where, key = _where(agent, subject)
    row = tx.row(f"SELECT id, agent FROM sessions WHERE {where}", key, runtime)
    return Session(*row) if row else None


def get(tx: Transaction, agent: str, runtime: str, subject: str = "") -> str | None:
    found = find(tx, agent, runtime, subject)
    return found.id if found else None


def keep(tx: Transaction, agent: str, runtime: str, id: str | None, subject: str = "") -> None:
    where, key = _where(agent, subject)
    tx.execute(f"DELETE FROM sessions WHERE {where}", key, runtime)
    if id:
        sql = "INSERT INTO sessions (agent, runtime, subject, id) VALUES (?, ?, ?, ?)"
        tx.execute(sql, agent, runtime, subject, id)


def has_any(tx: Transaction, agent: str, runtime: str) -> bool:
    return bool(tx.row("SELECT 1 FROM sessions WHERE agent = ? AND runtime = ?", agent, runtime))


def has_other(tx: Transaction, agent: str, runtime: str, subject: str) -> bool:
    """Whether another runtime has a session on the same subject."""
    where, key = _where(agent, subject, runtime_is="<>")
    return bool(tx.row(f"SELECT 1 FROM sessions WHERE {where}", key, runtime))


def is_kept(tx: Transaction, subject: str) -> bool:
    return bool(tx.row("SELECT 1 FROM sessions WHERE subject = ?", subject))


def end(tx: Transaction, subject: str) -> list[str]:
    """Returns the ids of the sessions that are over."""
    ids = tx.column("SELECT id FROM sessions WHERE subject = ?", subject)
    tx.execute("DELETE FROM sessions WHERE subject = ?", subject)
    return ids


def end_all_of(tx: Transaction, agent: str) -> int:
    return tx.execute("DELETE FROM sessions WHERE agent = ?", agent)


def _where(agent: str, subject: str, runtime_is: str = "=") -> tuple[str, str]:
    if subject:
        return f"subject = ? AND runtime {runtime_is} ?", subject
    return f"agent = ? AND runtime {runtime_is} ? AND subject = ''", agent
