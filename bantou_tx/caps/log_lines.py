"""Turns the caps' rows of the journal into bantou's log lines."""

from twisted.logger import LogLevel

from bantou_tx.caps import wire
from bantou_tx.store import Change
from bantou_tx.text.logs import say

KINDS = ("cap.", "command.", "report.received")
PROTOCOL = f"{wire.PROTOCOL}@{wire.VERSION}"


def follow(changes: list[Change]) -> None:
    for change in changes:
        if change.kind.startswith("cap."):
            _say_of_cap(change)
        else:
            say(change.kind, **change.detail)


def _say_of_cap(change: Change) -> None:
    detail, cap = change.detail, wire.cap_id(change.agent or "")
    match change.kind:
        case "cap.launched":
            say("claude.started", id=cap, **detail)
        case "cap.retried":
            say("claude.retried", **detail)
        case "cap.session_lost":
            say("session.lost", id=cap, **detail)
        case "cap.finished":
            error = f" error={detail['error']}" if detail["error"] else ""
            ending = {"ok": "false" if error else "true", "error": error}
            say("claude.finished", id=cap, **detail | ending)
        case "cap.answered" if detail["reported"]:
            say("reply.reported", cap=detail["reported"], **detail)
        case "cap.answered":
            say("reply.sent", protocol=PROTOCOL, **detail)
        case "cap.unanswered":
            say("reply.failed", LogLevel.warn, **detail)
        case "cap.failed":
            # twistd's own observer overwrites a field that is named `message`.
            say("command.failed", LogLevel.error, type=detail["type"], why=detail["message"])
