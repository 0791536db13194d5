"""Permission requests and questions that wait for the operator, and the rules that answer them."""

import hashlib
from collections.abc import Iterator
from typing import Any, Literal, get_args

from msgspec import Struct, json

from bantou_tx.agents import turns
from bantou_tx.agents.guards import alerts, questions
from bantou_tx.agents.turns import Turn
from bantou_tx.errors import Conflict, Invalid, Missing
from bantou_tx.mail import mailbox
from bantou_tx.runtimes.events import QUESTION, PermissionRequest
from bantou_tx.store import Transaction
from bantou_tx.store.transaction import Row

UNATTENDED = "Denied: nobody is there to ask. Carry on without it, or report what you need."
EXPIRED = "Denied: nobody answered in time. Carry on without it, or report what you need."
REFUSED = "The operator denied this."

COVERED = {
    "command": "this very command",
    "file_path": "every {tool} of this file, whatever its content",
    "url": "every {tool} of this address",
}
"""The argument that a rule is about, and what the rule then covers."""
ASIDES = ("description", "timeout")
"""Arguments that do not change what a call does."""
LONGEST_GIST = 300

Decision = Literal["allow", "deny"]
Status = Literal["pending", "allowed", "denied", "expired", "withdrawn", "deferred"]

SELECT = "SELECT id, agent, turn, tool, input, asked_at, expires_at, status, message FROM approvals"


class Approval(Struct, rename="camel"):
    id: int
    agent: str
    turn: int
    tool: str
    input: dict[str, Any]
    asked_at: int
    expires_at: int
    status: Status
    message: str
    covers: str = ""
    """What an answer with `always` would stand for."""


class Rule(Struct):
    id: int
    agent: str
    tool: str
    subject: str
    decision: Decision


def subject_of(arguments: dict[str, Any]) -> str:
    """What a rule is about: this very command, file or address, or else these very arguments."""
    key = _subject_key(arguments)
    return str(arguments[key]) if key else json.encode(arguments, order="sorted").decode()


def _subject_key(arguments: dict[str, Any]) -> str:
    return next((key for key in COVERED if isinstance(arguments.get(key), str)), "")


def coverage(tool: str, arguments: dict[str, Any]) -> str:
    return COVERED.get(_subject_key(arguments), "{tool} with these very arguments").format(
        tool=tool
    )


def gist_of(tool: str, arguments: dict[str, Any]) -> str:
    subject = subject_of(arguments)
    rest = len(subject) - LONGEST_GIST
    return f"{tool}: {subject[:LONGEST_GIST]}" + f"… ({rest:,} more characters)" * (rest > 0)


def _essence(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name not in ASIDES}


def ask(
    tx: Transaction, turn: Turn, request: PermissionRequest, wait_ms: int, is_heard: bool
) -> Approval:
    """Record a request. It stays pending unless a rule answers it or nobody would hear it."""
    agent, subject = turn.agent, subject_of(request.input)
    for same in _carried(tx, agent):
        if (same.tool, subject_of(same.input)) != (request.tool, subject):
            continue
        if _essence(same.input) == _essence(request.input):
            return _take_up(tx, same, turn, wait_ms)
        # It is the same file, say, with other content than the operator was shown.
        withdraw(tx, same.id)
    approval = Approval(
        0, agent, turn.id, request.tool, request.input, tx.now, tx.now + wait_ms, "pending", ""
    )
    decision = tx.value(
        "SELECT decision FROM approval_rules WHERE agent = ? AND tool = ? AND subject = ?",
        *(agent, request.tool, subject),
    )
    if decision == "allow":
        approval.status = "allowed"
    elif decision:
        approval.status, approval.message = "denied", REFUSED
    elif not is_heard and request.tool == QUESTION:
        approval.status, approval.message = "deferred", questions.IN_THE_INBOX
    elif not is_heard:
        approval.status, approval.message = "denied", UNATTENDED
    approval.id = tx.insert(
        "INSERT INTO approvals (agent, turn, tool, input, asked_at, expires_at, status, message)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        *(agent, turn.id, request.tool, json.encode(request.input).decode()),
        *(approval.asked_at, approval.expires_at, approval.status, approval.message),
    )
    _record_asked(tx, approval)
    if not (decision or is_heard):
        _leave_in_inbox(tx, approval, turn)
    return approval


def _take_up(tx: Transaction, approval: Approval, turn: Turn, wait_ms: int) -> Approval:
    """It keeps its id, and any answer that it has had meanwhile."""
    approval.turn, approval.expires_at = turn.id, tx.now + wait_ms
    sql = "UPDATE approvals SET turn = ?, expires_at = ?, is_carried = 0 WHERE id = ?"
    tx.execute(sql, approval.turn, approval.expires_at, approval.id)
    _record_asked(tx, approval)
    return approval


def _record_asked(tx: Transaction, approval: Approval) -> None:
    told = {"tool": approval.tool, "subject": subject_of(approval.input)[:500]}
    tx.record("approval.asked", approval.agent, id=approval.id, status=approval.status, **told)


def _leave_in_inbox(tx: Transaction, approval: Approval, turn: Turn) -> None:
    """A question waits there for its answer. A denial is there once, however often it recurs."""
    if approval.tool == QUESTION:
        questions.post(tx, turn, questions.text_of(approval.input))
        return
    key = _key_of(approval)
    if any(said.get("request") == key for said in alerts.waiting(tx, "denied")):
        return
    tool, arguments = approval.tool, approval.input
    text = (
        f"Nobody was there to answer, so {approval.agent} was denied {gist_of(tool, arguments)}\n"
        f"`bantou approve {approval.id} --always` allows from now on"
        f" {coverage(tool, arguments)}."
    )
    alerts.alert(tx, "denied", approval.agent, text, approval=approval.id, request=key)


def _key_of(approval: Approval) -> str:
    request = (approval.agent, approval.tool, subject_of(approval.input))
    return hashlib.sha256(ascii(request).encode()).hexdigest()[:16]


def answer(tx: Transaction, id: int, decision: Decision, message: str, always: bool) -> Approval:
    """One that was denied for want of an operator can still be given a rule."""
    approval = require(tx, id)
    is_question = approval.tool == QUESTION
    was_missed = approval.message in (UNATTENDED, EXPIRED) and not is_question
    if approval.status != "pending" and not (was_missed and always):
        hint = "; `--always` answers the next such request" if was_missed else ""
        hint = "; answer it in `bantou inbox`" if approval.status == "deferred" else hint
        raise Conflict(f"approval {id} is already {approval.status}{hint}")
    if is_question and (always or (decision == "allow" and not message.strip())):
        raise Invalid(f"approval {id} is a question: it takes an answer as `message`, and no rule")
    if always:
        tx.execute(
            "INSERT INTO approval_rules (agent, tool, subject, decision) VALUES (?, ?, ?, ?)"
            " ON CONFLICT (agent, tool, subject) DO UPDATE SET decision = excluded.decision",
            *(approval.agent, approval.tool, subject_of(approval.input), decision),
        )
        tx.record("rule.added", approval.agent, tool=approval.tool, decision=decision)
        alerts.clear(tx, "denied", request=_key_of(approval))
    if was_missed:
        return approval
    if decision == "allow":
        return _close(tx, approval, "allowed", message)
    return _close(tx, approval, "denied", message or REFUSED)


def expire(tx: Transaction, id: int, turn: Turn) -> None:
    if (approval := get(tx, id)) and approval.status == "pending":
        if approval.tool == QUESTION:
            _close(tx, approval, "deferred", questions.IN_THE_INBOX)
        else:
            _close(tx, approval, "expired", EXPIRED)
        _leave_in_inbox(tx, approval, turn)


def withdraw(tx: Transaction, id: int) -> None:
    if (approval := get(tx, id)) and approval.status == "pending":
        _close(tx, approval, "withdrawn", "")


def after_turn(tx: Transaction, turn: Turn, goes_on: bool) -> None:
    """If another turn is to carry its work on, its requests stay open for that one."""
    if goes_on:
        sql = "UPDATE approvals SET is_carried = 1 WHERE status = 'pending' AND turn = ?"
        tx.execute(sql, turn.id)
        return
    for approval in (*pending_for(tx, turn.id), *_carried(tx, turn.agent)):
        asking = turns.get(tx, approval.turn) or turn
        if turn.subject != asking.subject and mailbox.depth(tx, turn.agent):
            # A steer about something else has come between.
            continue
        tx.execute("UPDATE approvals SET is_carried = 0 WHERE id = ?", approval.id)
        if approval.tool != QUESTION or turn.outcome == "stopped":
            withdraw(tx, approval.id)
        elif approval.status == "allowed":
            reply = questions.reply(tx, asking, questions.text_of(approval.input), approval.message)
            mailbox.post(
                tx, turn.agent, mailbox.HUMAN, "reply", reply, about=asking.subject or None
            )
        else:
            expire(tx, approval.id, asking)


def _carried(tx: Transaction, agent: str) -> list[Approval]:
    rows = tx.rows(f"{SELECT} WHERE is_carried = 1 AND agent = ? ORDER BY id", agent)
    return [_approval(row) for row in rows]


def _close(tx: Transaction, approval: Approval, status: Status, message: str) -> Approval:
    approval.status, approval.message = status, message
    tx.execute(
        "UPDATE approvals SET status = ?, message = ? WHERE id = ?", status, message, approval.id
    )
    tx.record("approval.closed", approval.agent, id=approval.id, status=status, message=message)
    return approval


def require(tx: Transaction, id: int) -> Approval:
    if approval := get(tx, id):
        return approval
    raise Missing(f"approval {id} not found")


def get(tx: Transaction, id: int) -> Approval | None:
    row = tx.row(f"{SELECT} WHERE id = ?", id)
    return _approval(row) if row else None


def with_status(tx: Transaction, status: Status, limit: int, after: int = 0) -> Iterator[Approval]:
    rows = tx.stream(
        f"{SELECT} WHERE status = ? AND id > ? ORDER BY id LIMIT ?", status, after, limit
    )
    return map(_approval, rows)


def count_pending(tx: Transaction) -> int:
    count: int = tx.value("SELECT count(*) FROM approvals WHERE status = 'pending'")
    return count


def pending_for(tx: Transaction, turn: int) -> list[Approval]:
    rows = tx.rows(f"{SELECT} WHERE status = 'pending' AND turn = ? ORDER BY id", turn)
    return [_approval(row) for row in rows]


def refused_in(tx: Transaction, turn: int) -> list[Approval]:
    """Its requests that were not allowed."""
    statuses = tuple(each for each in get_args(Status) if each != "allowed")
    return [
        _approval(row) for row in tx.rows(f"{SELECT} WHERE status IN {statuses} AND turn = ?", turn)
    ]


def _approval(row: Row) -> Approval:
    approval = Approval(*row)
    approval.input = json.decode(row[4])
    approval.covers = coverage(approval.tool, approval.input)
    return approval


def rules(tx: Transaction) -> list[Rule]:
    rows = tx.rows("SELECT id, agent, tool, subject, decision FROM approval_rules ORDER BY id")
    return [Rule(*row) for row in rows]


def remove_rule(tx: Transaction, id: int) -> None:
    if not tx.execute("DELETE FROM approval_rules WHERE id = ?", id):
        raise Missing(f"rule {id} not found")
    tx.record("rule.removed", None, id=id)
