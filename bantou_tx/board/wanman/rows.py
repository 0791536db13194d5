"""wanman's rows as our records. wanman checks little, so any column may hold anything."""

from typing import Any, NamedTuple, get_args

import msgspec

from bantou_tx.board import capsules, context, initiatives, tasks
from bantou_tx.board.records import TOP_PRIORITY, ScopeType
from bantou_tx.board.scopes import Scope
from bantou_tx.board.wanman.snapshot import Fields, WanmanDatabase
from bantou_tx.mail import mailbox

LATEST = 2**47
"""In milliseconds. Later times cannot be shown as dates."""


class WanmanMessage(NamedTuple):
    id: str
    to: str
    sender: str
    kind: str
    payload: object
    priority: int
    sent_at: int
    is_delivered: bool


class RowConverter:
    """Converts rows one at a time, and counts the references that it had to drop."""

    def __init__(self, snapshot: WanmanDatabase) -> None:
        self._snapshot = snapshot
        self.dropped = 0
        """References that named no record, or several."""

    def entry(self, row: Fields) -> context.Entry:
        key, value, by = (_text(row.get(name)) for name in ("key", "value", "updated_by"))
        return context.Entry(key, value, by, _number(row.get("updated_at"), LATEST), version=1)

    def initiative(self, row: Fields) -> initiatives.Initiative:
        return initiatives.Initiative(
            **_common(row, initiatives.Status),
            **_texts(row, "title", "goal", "summary", "created_by"),
            priority=_number(row.get("priority"), TOP_PRIORITY, 5),
            sources=_strings(_parsed(row.get("sources"))),
        )

    def task(self, row: Fields) -> tasks.Task:
        scope = _parsed(row.get("scope"))
        scope = scope if isinstance(scope, dict) else {"paths": scope}
        return tasks.Task(
            **_common(row, tasks.Status),
            **_texts(row, "title", "description"),
            **_optional(row, "assignee", "result", "subsystem", "execution_profile"),
            scope=Scope(_strings(scope.get("paths")), _strings(scope.get("patterns"))),
            scope_type=_scope_type(row),
            priority=_number(row.get("priority"), TOP_PRIORITY, 5),
            created_by=mailbox.SYSTEM,
            depends_on=self._ids("tasks", row.get("depends_on")),
            parent_id=self._id("tasks", row.get("parent_id")),
            initiative_id=self._id("initiatives", row.get("initiative_id")),
            capsule_id=self._id("change_capsules", row.get("capsule_id")),
        )

    def capsule(self, row: Fields) -> capsules.Capsule:
        return capsules.Capsule(
            **_common(row, capsules.Status),
            **_texts(row, "goal", "owner_agent", "branch", "base_commit", "acceptance", "reviewer"),
            **_optional(row, "subsystem"),
            allowed_paths=_strings(_parsed(row.get("allowed_paths"))),
            scope_type=_scope_type(row),
            blocked_by=self._ids("change_capsules", row.get("blocked_by")),
            supersedes=self._id("change_capsules", row.get("supersedes")),
            initiative_id=self._id("initiatives", row.get("initiative_id")),
            task_id=self._id("tasks", row.get("task_id")),
        )

    def message(self, row: Fields) -> WanmanMessage:
        text = _text(row.get("payload", row.get("content")))
        # wanman stores the string "123" and the number 123 alike, and its CLI sends strings.
        parsed = _parsed(text)
        return WanmanMessage(
            id=_text(row["id"]),
            to=_text(row["to"]),
            sender=_text(row["from"]),
            kind=_text(row.get("type")) or "message",
            payload=parsed if isinstance(parsed, dict | list) else text,
            priority=mailbox.STEER if row.get("priority") == "steer" else mailbox.NORMAL,
            sent_at=_number(row.get("timestamp"), LATEST),
            is_delivered=bool(row["delivered"]),
        )

    def _id(self, table: str, prefix: object) -> str | None:
        whole = self._snapshot.resolve(table, prefix)
        self.dropped += bool(prefix and not whole)
        return whole

    def _ids(self, table: str, text: object) -> list[str]:
        ids = (self._id(table, prefix) for prefix in _strings(_parsed(text)))
        return list(dict.fromkeys(filter(None, ids)))


def _common(row: Fields, statuses: object) -> Fields:
    allowed = get_args(statuses)
    return {
        "id": _text(row.get("id")).lower(),
        "status": row["status"] if row.get("status") in allowed else allowed[0],
        "created_at": _number(row.get("created_at"), LATEST),
        "updated_at": _number(row.get("updated_at"), LATEST),
        "version": 1,
    }


def _texts(row: Fields, *names: str) -> Fields:
    return {name: _text(row.get(name)) for name in names}


def _optional(row: Fields, *names: str) -> Fields:
    return {name: _text(row.get(name)) or None for name in names}


def _scope_type(row: Fields) -> ScopeType | None:
    return row["scope_type"] if row.get("scope_type") in get_args(ScopeType) else None


def _text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)


def _number(value: object, most: int, default: int = 0) -> int:
    return round(min(max(value, 0), most)) if isinstance(value, int | float) else default


def _parsed(value: object) -> Any:
    try:
        return msgspec.json.decode(_text(value))
    except (msgspec.DecodeError, RecursionError):
        return None


def _strings(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [item for item in items if item and isinstance(item, str)]
