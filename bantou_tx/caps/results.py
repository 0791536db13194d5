"""The results of a cap's turns and of commands, as the bantou protocol words them."""

from msgspec import json

from bantou_tx.agents import replies
from bantou_tx.agents.guards import alerts
from bantou_tx.agents.turns import Turn
from bantou_tx.caps import wire
from bantou_tx.errors import Refusal
from bantou_tx.mail.mailbox import HUMAN, Message
from bantou_tx.peers import roster
from bantou_tx.peers.letters import Letter, Meta
from bantou_tx.store import Transaction
from bantou_tx.text import phrases

META = Meta(wire.PROTOCOL, wire.VERSION)
MISMATCH = (
    "[agent-messenger warning] protocol version mismatch: you sent bantou@{version},"
    f" this server serves bantou@{wire.VERSION}\n"
)
TOO_LATE = "cut_off"
"""The reason of a turn that is refused because it was cut off too long ago."""


def failure_text(turn: Turn, timeout_ms: int) -> str:
    """In bantou's words, where it has some."""
    match turn.outcome:
        case "timed_out" if "timeoutMs" in turn.error:
            return phrases.TIMED_OUT.format(ms=timeout_ms)
        case "timed_out":
            return phrases.SILENT.format(why=turn.error)
        case "cannot_start":
            return phrases.CANNOT_START.format(why=turn.error)
        case "shutdown":
            return phrases.SHUT_DOWN
        case "cut_off":
            return phrases.ORPHAN_GONE
        case "exited" | "crashed" if turn.exit_code:
            return turn.error or phrases.EXIT_CODE.format(code=turn.exit_code)
        case "exited" | "crashed":
            return phrases.UNREADABLE
        case "failed" | "refused":
            return turn.error or phrases.UNREADABLE
    return f"the turn {turn.story}"


def result(cap_id: str, turn: Turn, timeout_ms: int) -> dict[str, object]:
    session = turn.session_id or ""
    if turn.outcome == "completed":
        fields: dict[str, object] = {"ok": True, "result_text": turn.result}
    elif turn.outcome == "refused" and turn.reason != TOO_LATE:
        return error("kick_cap", turn.error, turn.reason or "refused", cap_id=cap_id)
    else:
        why = failure_text(turn, timeout_ms)
        fields = {"ok": False, "result_text": "", "error": why, "reason": turn.reason}
    return wire.body("cap_result", cap_id=cap_id, session_id=session, **fields)


def error(command: str, message: str, reason: str, **more: object) -> dict[str, object]:
    return wire.body("error", ok=False, message=message, command=command, reason=reason, **more)


def answer(tx: Transaction, cap_id: str, message: Message, body: dict[str, object]) -> bool:
    """What no peer can be given goes to the operator, who waits on a kick of their own.

    Says whether it went to the inbox.
    """
    job = wire.job_in(message.kind, message.body)
    if isinstance(job, wire.WorkerReport):
        asker, body = wire.Asker(), {**body, "cause": "report", "worker_id": job.worker_id}
    elif job.asker:
        asker = job.asker
    else:
        return False
    if message.reply_to != HUMAN and send(tx, message.reply_to, asker, body):
        return False
    replies.send(tx, HUMAN, wire.address(cap_id), "cap_result", for_inbox(body))
    return True


def note_failure(tx: Transaction, turn: Turn, error: str | None) -> None:
    """A failure stays in the inbox until it is dismissed, or the cap completes a turn."""
    if error is None:
        alerts.clear(tx, "kick_failed", agent=turn.agent)
    elif turn.outcome != "stopped":
        alerts.replace(tx, "kick_failed", turn.agent, f"{turn.agent} has failed: {error[:2000]}")


def for_inbox(body: dict[str, object]) -> dict[str, object]:
    text = body.get("result_text") or body.get("error") or body.get("message") or ""
    return {**body, "text": str(text)}


def letter(tx: Transaction, text: str) -> Letter:
    ours = (peer for peer in roster.named(tx, wire.SERVER_NAME) if peer.resident and not peer.team)
    return Letter(next((peer.id for peer in ours), ""), wire.SERVER_NAME, text, meta=META)


def send(tx: Transaction, to: str, asker: wire.Asker, body: dict[str, object]) -> bool:
    if asker.request_id is not None:
        body = {**body, "request_id": asker.request_id}
    if body["type"] == "error":
        tx.record("cap.failed", None, type=body["command"], message=str(body["message"])[:500])
    warning = "" if asker.version == wire.VERSION else MISMATCH.format(version=asker.version)
    reply = letter(tx, warning + json.encode(body).decode())
    try:
        sent = replies.send(tx, to, wire.SERVER_NAME, reply.kind, body, reply)
    except Refusal as refusal:
        tx.record("cap.unanswered", None, to=to.removeprefix(roster.PREFIX), why=str(refusal))
        return False
    cap = body["cap_id"] if "cause" in body else None
    tx.record("cap.answered", None, to=sent.to, type=body["type"], reported=cap)
    return True
