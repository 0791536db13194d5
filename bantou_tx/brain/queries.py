"""Reads what all the workspaces have mirrored."""

from datetime import datetime
from typing import TYPE_CHECKING, Any

from msgspec import json

from bantou_tx import times
from bantou_tx.board.artifacts import ArtifactsSummary
from bantou_tx.board.context import Entry
from bantou_tx.board.listing import Filters
from bantou_tx.brain.tables import key_hash
from bantou_tx.store.postgres.driver import escaped, unescaped

if TYPE_CHECKING:
    from bantou_tx.brain.tables import Cursor

_ARTIFACT = "id, agent, kind, path, task_id, content_length, metadata, created_at, origin, local_id"
_ARTIFACTS = "bantou_artifacts JOIN bantou_sources USING (source)"
_ENTRY = "key, value, updated_by, updated_at, version, origin"
_ENTRIES = "bantou_context JOIN bantou_sources USING (source)"


class PooledSummary(ArtifactsSummary):
    """`id` is its number in the brain, and `local_id` that in the workspace `origin`."""

    origin: str
    local_id: int


class PooledArtifact(PooledSummary):
    content: str | None


class PooledEntry(Entry):
    origin: str


def artifact(sql: "Cursor", id: int) -> PooledArtifact | None:
    sql.execute(f"SELECT {_ARTIFACT}, content FROM {_ARTIFACTS} WHERE id = %s", [id])
    if not (row := sql.fetchone()):
        return None
    fields: tuple[Any, ...] = (*_summary(row[:-1]), row[-1] and unescaped(row[-1]))
    return PooledArtifact(*fields)


def newest(sql: "Cursor", filters: Filters, before: int | None, count: int) -> list[PooledSummary]:
    terms = {
        f"{column} = %s": escaped(value) if isinstance(value, str) else value
        for column, value in filters.items()
        if value not in (None, "")
    }
    if before is not None:
        terms["id < %s"] = before
    sql.execute(
        f"SELECT {_ARTIFACT} FROM {_ARTIFACTS} WHERE {' AND '.join(terms) or 'TRUE'}"
        " ORDER BY id DESC LIMIT %s",
        [*terms.values(), count],
    )
    return [PooledSummary(*_summary(row)) for row in sql]


def entry(sql: "Cursor", key: str) -> PooledEntry | None:
    """Of the workspaces that have the key, the one that set it last."""
    row = sql.execute(
        f"SELECT {_ENTRY} FROM {_ENTRIES} WHERE key_hash = %s"
        " ORDER BY updated_at DESC, id DESC LIMIT 1",
        [key_hash(key)],
    ).fetchone()
    return _entry(*row) if row else None


def entries(sql: "Cursor", after: int | None, count: int) -> list[tuple[int, PooledEntry]]:
    sql.execute(
        f"SELECT id, {_ENTRY} FROM {_ENTRIES} WHERE id > %s ORDER BY id LIMIT %s",
        [after or 0, count],
    )
    return [(row[0], _entry(*row[1:])) for row in sql]


def _summary(row: tuple[Any, ...]) -> tuple[Any, ...]:
    return (*row[:6], json.decode(row[6]), times.to_iso(times.from_datetime(row[7])), *row[8:])


def _entry(key: str, value: str, by: str, at: datetime, version: int, origin: str) -> PooledEntry:
    return PooledEntry(
        unescaped(key), unescaped(value), unescaped(by), times.from_datetime(at), version, origin
    )
