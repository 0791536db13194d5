"""Structured outputs. They are only ever added, and may later be marked verified."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, json

from bantou_tx import times
from bantou_tx.board import listing
from bantou_tx.errors import Missing
from bantou_tx.store.transaction import Row, Transaction

COLUMNS = "id, agent, kind, path, task_id, content_length, metadata, created_at"


class ArtifactsSummary(Struct):
    id: int
    agent: str
    kind: str
    path: str | None
    task_id: str | None
    content_length: int | None
    metadata: dict[str, Any]
    created_at: str


class Artifact(ArtifactsSummary):
    content: str | None


def add(
    tx: Transaction,
    agent: str,
    kind: str,
    path: str | None,
    task_id: str | None,
    metadata: dict[str, Any],
    content: str | None,
) -> ArtifactsSummary:
    key = tx.insert(
        "INSERT INTO artifacts (agent, kind, path, task_id, verified, created_at, content_length,"
        " metadata, content) VALUES (?, ?, ?, ?, 0, ?, ?, ?, ?)",
        *(agent, kind, path, task_id, tx.now, None if content is None else len(content)),
        *(json.encode(_unverified(metadata)).decode(), content),
    )
    tx.record("artifact.created", agent, artifact=key, type=kind, path=path, task=task_id)
    return require(tx, key)


def exists(tx: Transaction, key: int) -> bool:
    return bool(tx.row("SELECT 1 FROM artifacts WHERE id = ?", key))


def require(tx: Transaction, key: int) -> ArtifactsSummary:
    if row := tx.row(f"SELECT {COLUMNS} FROM artifacts WHERE id = ?", key):
        return ArtifactsSummary(*_decoded(row))
    raise Missing(f"Artifact {key} not found")


def get(tx: Transaction, key: int) -> Artifact | None:
    row = tx.row(f"SELECT {COLUMNS}, content FROM artifacts WHERE id = ?", key)
    return Artifact(*_decoded(row)) if row else None


def following(tx: Transaction, key: int) -> Artifact | None:
    found = tx.value("SELECT min(id) FROM artifacts WHERE id > ?", key)
    return None if found is None else get(tx, found)


def newest(
    tx: Transaction, filters: listing.Filters, before: int | None, count: int
) -> Iterator[ArtifactsSummary]:
    rows = listing.page(tx, "artifacts", COLUMNS, filters, "id", before, count, descending=True)
    return (ArtifactsSummary(*_decoded(row)) for row in rows)


def verify(tx: Transaction, key: int, verified: bool, by: str) -> ArtifactsSummary:
    artifact = require(tx, key)
    if artifact.metadata["verified"] == verified:
        return artifact
    artifact.metadata = _unverified(artifact.metadata)
    if verified:
        artifact.metadata.update(verified=True, verified_by=by, verified_at=times.to_iso(tx.now))
    tx.execute(
        "UPDATE artifacts SET verified = ?, metadata = ? WHERE id = ?",
        *(int(verified), json.encode(artifact.metadata).decode(), key),
    )
    tx.record("artifact.verified" if verified else "artifact.unverified", by, artifact=key)
    return artifact


def _unverified(metadata: dict[str, Any]) -> dict[str, Any]:
    kept = {name: metadata[name] for name in metadata if name not in ("verified_by", "verified_at")}
    return {**kept, "verified": False}


def _decoded(row: Row) -> Row:
    return (*row[:6], json.decode(row[6]), times.to_iso(row[7]), *row[8:])
