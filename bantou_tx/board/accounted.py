"""Commits that are no part of a new change: past tips of the integration branch, and what landed.

A branch that was cut from such a commit keeps it after the user has dropped it. Knowing them is
what keeps it from coming back with that branch. The marks of `work/copies.py` are kept here too.
"""

from collections.abc import Sequence

from bantou_tx.store.transaction import Transaction, placeholders

PER_QUERY = 500


def add(tx: Transaction, *commits: str | None) -> None:
    sql = "INSERT INTO accounted_commits (id) VALUES (?) ON CONFLICT DO NOTHING"
    tx.execute_many(sql, [(commit,) for commit in commits if commit])


def among(tx: Transaction, commits: Sequence[str]) -> list[str]:
    found: list[str] = []
    for start in range(0, len(commits), PER_QUERY):
        some = commits[start : start + PER_QUERY]
        sql = f"SELECT id FROM accounted_commits WHERE id IN ({placeholders(some)})"
        found += tx.column(sql, *some)
    return sorted(found)
