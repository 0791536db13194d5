"""Versions of an agent's role guide. While none is active, its AGENT.md is the guide."""

from collections.abc import Iterator

from msgspec import Struct

from bantou_tx import times
from bantou_tx.board import listing
from bantou_tx.errors import Invalid
from bantou_tx.store.transaction import Row, Transaction

COLUMNS = "id, agent, version, content, created_by, is_active, created_at"


class Version(Struct, rename="camel"):
    id: int
    agent: str
    version: int
    content: str
    created_by: str
    is_active: bool
    created_at: str
    eval_pass_rate: None = None
    """wanman's clients read it. Nothing evaluates a guide."""


def active(tx: Transaction, agent: str) -> str | None:
    text: str | None = tx.value(
        "SELECT content FROM guides WHERE agent = ? AND is_active = 1", agent
    )
    return text


def active_version(tx: Transaction, agent: str) -> int:
    """0 stands for AGENT.md."""
    return tx.value("SELECT version FROM guides WHERE agent = ? AND is_active = 1", agent) or 0


def newest(tx: Transaction, agent: str, before: int | None, count: int) -> Iterator[Version]:
    filters = {"agent": agent}
    rows = listing.page(tx, "guides", COLUMNS, filters, "version", before, count, descending=True)
    return map(_load, rows)


def add(tx: Transaction, agent: str, content: str, by: str) -> int:
    """Returns the new version's number."""
    version = (tx.value("SELECT max(version) FROM guides WHERE agent = ?", agent) or 0) + 1
    tx.execute(
        "INSERT INTO guides (agent, version, content, is_active, created_at, created_by)"
        " VALUES (?, ?, ?, 0, ?, ?)",
        *(agent, version, content, tx.now, by),
    )
    tx.record("guide.added", agent, version=version, by=by)
    return version


def activate(tx: Transaction, agent: str, version: int) -> None:
    if version == active_version(tx, agent):
        return
    tx.execute("UPDATE guides SET is_active = 0 WHERE agent = ? AND is_active = 1", agent)
    if version and not tx.execute(
        "UPDATE guides SET is_active = 1 WHERE agent = ? AND version = ?", agent, version
    ):
        raise Invalid(f'"version": the guide of "{agent}" has no version {version}')
    tx.record("guide.activated", agent, version=version)


def _load(row: Row) -> Version:
    key, agent, version, content, by, is_active, at = row
    return Version(key, agent, version, content, by, bool(is_active), times.to_iso(at))
