"""Permission requests and questions that wait for the operator, and the rules that answer them."""

from typing import Any, Literal

from msgspec import Struct, json

from bantou_tx.errors import Conflict, Invalid, Missing
from bantou_tx.runtimes.events import QUESTION, PermissionRequest
from bantou_tx.store import Transaction
from bantou_tx.store.transaction import Row

UNATTENDED = "Denied: nobody is there to ask. Carry on without it, or report what you need."
EXPIRED = "Denied: nobody answered in time. Carry on without it, or report what you need."
REFUSED = "The operator denied this."

Decision = Literal["allow", "deny"]
Status = Literal["pending", "allowed", "denied", "expired", "withdrawn"]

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


class Rule(Struct):
    id: int
    agent: str
    tool: str
    subject: str
    decision: Decision


def subject_of(arguments: dict[str, Any]) -> str:
    """What a rule is about: this very command, file or address, or else these very arguments."""
    for key in ("command", "file_path", "url"):
        if isinstance(value := arguments.get(key), str):
            return value
    return json.encode(arguments, order="sorted").decode()


def ask(
    tx: Transaction, agent: str, turn: int, request: PermissionRequest, wait_ms: int | None
) -> Approval:
    """Record a request. It stays pending unless a rule answers it or `wait_ms` is None."""
    approval = Approval(
        0, agent, turn, request.tool, request.input, tx.now, tx.now + (wait_ms or 0), "pending", ""
    )
    subject = subject_of(request.input)
    decision = tx.value(
        "SELECT decision FROM approval_rules WHERE agent = ? AND tool = ? AND subject = ?",
        *(agent, request.tool, subject),
    )
    if decision == "allow":
        approval.status = "allowed"
    elif decision or wait_ms is None:
        approval.status, approval.message = "denied", REFUSED if decision else UNATTENDED
    approval.id = tx.insert(
        "INSERT INTO approvals (agent, turn, tool, input, asked_at, expires_at, status, message)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        *(agent, turn, request.tool, json.encode(request.input).decode()),
        *(approval.asked_at, approval.expires_at, approval.status, approval.message),
    )
    tx.record(
        "approval.asked",
        agent,
        id=approval.id,
        tool=request.tool,
        subject=subject[:500],
        status=approval.status,
    )
    return approval


def answer(tx: Transaction, id: int, decision: Decision, message: str, always: bool) -> Approval:
    approval = get(tx, id)
    if approval is None:
        raise Missing(f"approval {id} not found")
    if approval.status != "pending":
        raise Conflict(f"approval {id} is already {approval.status}")
    if approval.tool == QUESTION and (always or (decision == "allow" and not message)):
        raise Invalid(f"approval {id} is a question: it takes an answer as `message`, and no rule")
    if always:
        tx.execute(
            "INSERT INTO approval_rules (agent, tool, subject, decision) VALUES (?, ?, ?, ?)"
            " ON CONFLICT (agent, tool, subject) DO UPDATE SET decision = excluded.decision",
            *(approval.agent, approval.tool, subject_of(approval.input), decision),
        )
        tx.record("rule.added", approval.agent, tool=approval.tool, decision=decision)
    if decision == "allow":
        return _close(tx, approval, "allowed", message)
    return _close(tx, approval, "denied", message or REFUSED)


def give_up(tx: Transaction, id: int, status: Literal["expired", "withdrawn"]) -> None:
    if (approval := get(tx, id)) and approval.status == "pending":
        _close(tx, approval, status, EXPIRED if status == "expired" else "")


def withdraw(tx: Transaction, turn: int) -> None:
    for approval in pending_for(tx, turn):
        _close(tx, approval, "withdrawn", "")


def _close(tx: Transaction, approval: Approval, status: Status, message: str) -> Approval:
    approval.status, approval.message = status, message
    tx.execute(
        "UPDATE approvals SET status = ?, message = ? WHERE id = ?", status, message, approval.id
    )
    tx.record("approval.closed", approval.agent, id=approval.id, status=status, message=message)
    return approval


def get(tx: Transaction, id: int) -> Approval | None:
    row = tx.row(f"{SELECT} WHERE id = ?", id)
    return _approval(row) if row else None


def with_status(tx: Transaction, status: Status, limit: int, after: int = 0) -> list[Approval]:
    rows = tx.rows(
        f"{SELECT} WHERE status = ? AND id > ? ORDER BY id LIMIT ?", status, after, limit
    )
    return [_approval(row) for row in rows]


def count_pending(tx: Transaction) -> int:
    count: int = tx.value("SELECT count(*) FROM approvals WHERE status = 'pending'")
    return count


def pending_for(tx: Transaction, turn: int) -> list[Approval]:
    rows = tx.rows(f"{SELECT} WHERE status = 'pending' AND turn = ? ORDER BY id", turn)
    return [_approval(row) for row in rows]


def _approval(row: Row) -> Approval:
    approval = Approval(*row)
    approval.input = json.decode(row[4])
    return approval


def rules(tx: Transaction) -> list[Rule]:
    rows = tx.rows("SELECT id, agent, tool, subject, decision FROM approval_rules ORDER BY id")
    return [Rule(*row) for row in rows]


def remove_rule(tx: Transaction, id: int) -> None:
    if not tx.execute("DELETE FROM approval_rules WHERE id = ?", id):
        raise Missing(f"rule {id} not found")
    tx.record("rule.removed", None, id=id)
