"""The brain's tables, and writing to them. Their prefix keeps them apart from wanman's."""

import hashlib
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from msgspec import json

from bantou_tx import times
from bantou_tx.brain.backlog import Batch, Position
from bantou_tx.store.postgres.driver import escaped

if TYPE_CHECKING:
    from psycopg import Cursor as _Cursor

    Cursor = _Cursor[tuple[Any, ...]]

CREATING = 0x62616E746F7542
"""The advisory lock under which the tables are made."""
SCHEMA = """
CREATE TABLE IF NOT EXISTS bantou_sources (
    source TEXT PRIMARY KEY,
    origin TEXT NOT NULL,
    position TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS bantou_artifacts (
    id BIGSERIAL PRIMARY KEY,
    source TEXT NOT NULL,
    local_id BIGINT NOT NULL,
    created_at TIMESTAMPTZ NOT NULL,
    agent TEXT NOT NULL,
    kind TEXT NOT NULL,
    path TEXT,
    task_id TEXT,
    verified BOOLEAN NOT NULL,
    content_length BIGINT,
    -- JSONB refuses a NUL, and would reorder the keys.
    metadata TEXT NOT NULL,
    content TEXT,
    -- A store that was restored from a backup gives a number out again.
    UNIQUE (source, local_id, created_at)
);
CREATE INDEX IF NOT EXISTS bantou_artifacts_by_agent ON bantou_artifacts (agent, id);
CREATE INDEX IF NOT EXISTS bantou_artifacts_by_kind ON bantou_artifacts (kind, id);
CREATE INDEX IF NOT EXISTS bantou_artifacts_by_verified ON bantou_artifacts (verified, id);
CREATE TABLE IF NOT EXISTS bantou_context (
    id BIGSERIAL PRIMARY KEY,
    source TEXT NOT NULL,
    -- A key can be longer than an index entry may be.
    key_hash TEXT NOT NULL,
    key TEXT NOT NULL,
    updated_by TEXT NOT NULL,
    updated_at TIMESTAMPTZ NOT NULL,
    version BIGINT NOT NULL,
    value TEXT NOT NULL,
    UNIQUE (key_hash, source)
)
"""


def create(sql: "Cursor") -> None:
    # Only their owner may repeat these statements, and other roles may share the tables.
    if sql.execute("SELECT to_regclass('bantou_context')").fetchone() == (None,):
        sql.execute("SELECT pg_advisory_xact_lock(%s)", [CREATING])
        sql.execute(SCHEMA)


def position(sql: "Cursor", source: str) -> Position | None:
    row = sql.execute("SELECT position FROM bantou_sources WHERE source = %s", [source]).fetchone()
    return json.decode(row[0], type=Position) if row else None


def add(sql: "Cursor", source: str, origin: str, old: Position | None, batch: Batch) -> bool:
    """Writes nothing if another daemon of the same store has moved the position meanwhile."""
    sql.execute(
        "INSERT INTO bantou_sources (source, origin, position) VALUES (%s, %s, %s)"
        " ON CONFLICT (source) DO UPDATE SET origin = excluded.origin, position = excluded.position"
        " WHERE bantou_sources.position = %s",
        [source, origin, _json(batch.position), _json(old)],
    )
    if not sql.rowcount:
        return False
    sql.executemany(
        "INSERT INTO bantou_artifacts (source, local_id, created_at, agent, kind, path, task_id,"
        " verified, content_length, metadata, content)"
        " VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s)"
        " ON CONFLICT (source, local_id, created_at)"
        " DO UPDATE SET verified = excluded.verified, metadata = excluded.metadata",
        [
            (
                *(source, a.id, datetime.fromisoformat(a.created_at), a.agent, a.kind, a.path),
                *(a.task_id, a.metadata["verified"], a.content_length, _json(a.metadata)),
                a.content and escaped(a.content),
            )
            for a in batch.artifacts
        ],
    )
    sql.executemany(
        "INSERT INTO bantou_context (source, key_hash, key, updated_by, updated_at, version, value)"
        " VALUES (%s, %s, %s, %s, %s, %s, %s) ON CONFLICT (key_hash, source) DO UPDATE SET"
        " updated_by = excluded.updated_by, updated_at = excluded.updated_at,"
        " version = excluded.version, value = excluded.value",
        [
            (
                *(source, key_hash(e.key), escaped(e.key), escaped(e.updated_by)),
                *(_moment(e.updated_at), e.version, escaped(e.value)),
            )
            for e in batch.entries
        ],
    )
    return True


def key_hash(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def _json(value: object) -> str:
    return json.encode(value).decode()


def _moment(ms: int) -> datetime:
    """An imported entry may claim any time."""
    return datetime.fromtimestamp(min(max(ms / times.SECOND, 0), 2**37), UTC)
