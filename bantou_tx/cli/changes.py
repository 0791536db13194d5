"""The journal's changes, as a person would read and filter them."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from bantou_tx.cli.output import gist, text_of, when
from bantou_tx.text.escaping import one_line

Change = Mapping[str, Any]

CLASSES = ("productive", "idle", "blocked", "backlog_stuck", "error")
BOARD = ("task", "initiative", "capsule", "artifact", "hypothesis")
CUT_SHORT = ("steered", "paused", "stopped", "reset", "shutdown")
HELD_UP = ("usage_limit", "over_budget", "overloaded", "account_refused")


def classification(change: Change) -> str | None:
    kind, detail = change["kind"], change["detail"]
    if "classification" in detail:
        return str(detail["classification"])
    if kind == "turn.finished":
        return _of_turn(detail)
    if kind in ("message.dead", "cap.failed"):
        return "error"
    if kind == "message.held":
        return "backlog_stuck"
    is_asking = kind == "approval.asked" and detail["status"] == "pending"
    if is_asking or kind in ("hold.placed", "agent.held") or detail.get("to") == "blocked":
        return "blocked"
    return "productive" if kind.partition(".")[0] in BOARD or kind == "context.set" else None


def _of_turn(detail: Change) -> str | None:
    if detail["outcome"] == "completed":
        return "productive" if detail.get("progress") else "idle"
    if detail["outcome"] in CUT_SHORT:
        return None
    return "blocked" if detail["outcome"] in HELD_UP else "error"


def wanman_types(change: Change) -> list[str]:
    """The names that wanman has for this change, where they differ from its kind."""
    match change["kind"], change["detail"]:
        case "turn.started", _:
            return ["agent.spawned", "loop.tick"]
        case "turn.finished", _:
            return ["loop.classified"]
        case "task.updated", {"to": status}:
            return ["task.transition", *["task.blocked"] * (status == "blocked")]
        case "agent.held" | "message.held", _:
            return ["queue.backlog"]
        case "alert.raised", {"reason": "budget"}:
            return ["agent.budget_exceeded"]
    return []


def has_type(change: Change, pattern: str) -> bool:
    """`task` means `task.*`."""
    if "." not in pattern:
        return fnmatchcase(change["kind"], f"{pattern}.*")
    return fnmatchcase(change["kind"], pattern) or pattern in wanman_types(change)


def line(change: Change) -> str:
    details = (
        f"{key}={gist(text_of(value), 200)}"
        for key, value in change["detail"].items()
        if value not in (None, "") and value is not False
    )
    head = f"{when(change['at'])}  {change['kind']:<19} {change['agent'] or '-':<12}"
    return one_line(f"{head} {' '.join(details)}".rstrip())
