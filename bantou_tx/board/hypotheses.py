"""A tree of ideas to try, each with how it turned out."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct, json

from bantou_tx import times
from bantou_tx.board import artifacts, listing
from bantou_tx.errors import Invalid
from bantou_tx.store.transaction import Row, Transaction

Status = Literal["proposed", "active", "validated", "rejected", "abandoned"]

RESOLVED = ("validated", "rejected", "abandoned")
COLUMNS = (
    "id, parent_id, agent, title, rationale, expected_value, estimated_cost, status, outcome,"
    " evidence, created_at, resolved_at"
)


class Hypothesis(Struct):
    id: int
    parent_id: int | None
    agent: str
    title: str
    rationale: str | None
    expected_value: str | None
    estimated_cost: str | None
    status: Status
    outcome: str | None
    evidence_artifact_ids: list[int]
    created_at: str
    resolved_at: str | None


def add(
    tx: Transaction,
    agent: str,
    title: str,
    parent: int | None,
    rationale: str | None,
    expected_value: str | None,
    estimated_cost: str | None,
) -> int:
    if parent is not None and get(tx, parent) is None:
        raise Invalid(f'"parentId": Hypothesis {parent} not found')
    key = tx.insert(
        "INSERT INTO hypotheses (agent, title, parent_id, rationale, expected_value,"
        " estimated_cost, created_at, status, evidence)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, 'proposed', '[]')",
        *(agent, title, parent, rationale, expected_value, estimated_cost, tx.now),
    )
    tx.record("hypothesis.created", agent, hypothesis=key, parent=parent)
    return key


def get(tx: Transaction, key: int) -> Hypothesis | None:
    row = tx.row(f"SELECT {COLUMNS} FROM hypotheses WHERE id = ?", key)
    return _load(row) if row else None


def newest(
    tx: Transaction, status: Status | None, before: int | None, count: int
) -> Iterator[Hypothesis]:
    filters = {"status": status}
    rows = listing.page(tx, "hypotheses", COLUMNS, filters, "id", before, count, descending=True)
    return map(_load, rows)


def tree(tx: Transaction, root: int, after: int | None, count: int) -> Iterator[Hypothesis]:
    """The root and its descendants by id, which puts each parent before its children."""
    rows = tx.stream(
        "WITH RECURSIVE tree (node) AS (SELECT CAST(? AS BIGINT) UNION ALL"
        " SELECT id FROM tree JOIN hypotheses ON parent_id = node)"
        f" SELECT {COLUMNS} FROM hypotheses WHERE id IN (SELECT node FROM tree WHERE node > ?)"
        " ORDER BY id LIMIT ?",
        *(root, after or 0, count),
    )
    return map(_load, rows)


def update(
    tx: Transaction,
    old: Hypothesis,
    status: Status,
    outcome: str | None,
    evidence: list[int] | None,
    by: str,
) -> None:
    """An outcome or evidence that is not given stays as it is."""
    outcome = outcome or old.outcome
    evidence = old.evidence_artifact_ids if evidence is None else list(dict.fromkeys(evidence))
    if (status, outcome, evidence) == (old.status, old.outcome, old.evidence_artifact_ids):
        return
    for artifact in evidence:
        if not artifacts.exists(tx, artifact):
            raise Invalid(f'"evidence": Artifact {artifact} not found')
    tx.execute(
        "UPDATE hypotheses SET outcome = ?, evidence = ? WHERE id = ?",
        *(outcome, json.encode(evidence).decode(), old.id),
    )
    if status != old.status:
        tx.execute(
            "UPDATE hypotheses SET status = ?, resolved_at = ? WHERE id = ?",
            *(status, tx.now if status in RESOLVED else None, old.id),
        )
    tx.record("hypothesis.updated", by, hypothesis=old.id, to=status, **{"from": old.status})


def _load(row: Row) -> Hypothesis:
    *plain, evidence, created_at, resolved_at = row
    resolved = None if resolved_at is None else times.to_iso(resolved_at)
    values: Row = (*plain, json.decode(evidence), times.to_iso(created_at), resolved)
    return Hypothesis(*values)
