"""What needs the operator and has not been posted yet, read from the journal."""

from collections.abc import Collection
from functools import partial

from msgspec import Struct, json

from bantou_tx.agents import conversation
from bantou_tx.agents.guards import approvals
from bantou_tx.mail import mailbox
from bantou_tx.store import Change, Transaction, facts, journal

CURSOR = "notify.cursor"
# SQLite uses the index of these rows only where a query repeats its condition.
FOR_OPERATOR = "(kind = 'approval.asked' OR (kind = 'message.posted' AND agent = 'human'))"
MOST_LISTED = 100
LONGEST_TEXT = 2000


class Notification(Struct, omit_defaults=True):
    id: int
    """Its place in the journal, or 0 if the store could not record it."""
    at: int
    type: str
    agent: str | None
    text: str
    reason: str | None = None
    message: int | None = None
    approval: int | None = None


class Backlog(Struct):
    notices: list[Notification]
    count: int
    """How many there are, including those left out of the list."""
    cursor: int


def concerns_operator(change: Change) -> bool:
    is_mail = change.kind == "message.posted" and change.agent == mailbox.HUMAN
    return is_mail or change.kind == "approval.asked"


def switch(tx: Transaction, is_on: bool) -> int | None:
    """Returns the cursor. What happened while notifications were off is never posted."""
    old: int | None = facts.get(tx, CURSOR)
    new = (journal.head(tx) if old is None else old) if is_on else None
    if new != old:
        facts.put(tx, CURSOR, new)
    return new


def after(tx: Transaction, cursor: int, attended: Collection[str | None] = ()) -> Backlog:
    """Approvals and the daemon's own alerts come first, so that no talkative agent buries them.

    The answers of the agents in `attended` are being read at a terminal.
    """
    asked, alerts, others = [], [], []
    for seq, at, kind, text in tx.stream(
        f"SELECT seq, at, kind, detail FROM journal WHERE seq > ? AND {FOR_OPERATOR} ORDER BY seq",
        cursor,
    ):
        cursor, detail = seq, json.decode(text)
        if kind == "approval.asked":
            approval = approvals.get(tx, detail["id"])
            if approval and approval.status in ("pending", "expired"):
                asked.append(partial(_of_approval, seq, at, approval))
        elif detail["sender"] == mailbox.SYSTEM:
            alerts.append(partial(_of_message, tx, seq, at, detail["message"]))
        elif detail["type"] != conversation.ANSWER or detail["sender"] not in attended:
            others.append(partial(_of_message, tx, seq, at, detail["message"]))
    found = [*asked, *alerts, *others]
    return Backlog([describe() for describe in found[:MOST_LISTED]], len(found), cursor)


def _of_approval(seq: int, at: int, approval: approvals.Approval) -> Notification:
    id = approval.id
    what = f"{approval.tool}: {approvals.subject_of(approval.input)}"
    how = f"`bantou approve {id}` or `bantou deny {id}`"
    text = f"{how if approval.status == 'pending' else 'Expired unanswered'} for {what}"
    return Notification(seq, at, "approval", approval.agent, _clip(text), approval=id)


def _of_message(tx: Transaction, seq: int, at: int, number: int) -> Notification:
    message = mailbox.get(tx, number)
    if message is None:
        return Notification(
            seq, at, "message", None, "It was read, and has been pruned.", message=number
        )
    payload = message.payload
    fields = payload if isinstance(payload, dict) else {"text": payload}

    def field(name: str) -> str | None:
        value = fields.get(name)
        return _clip(value) if value and isinstance(value, str) else None

    text = field("text") or _clip(message.body)
    if message.sender == mailbox.SYSTEM:
        return Notification(seq, at, message.kind, field("agent"), text, field("reason"), number)
    return Notification(seq, at, message.kind, message.sender, text, message=number)


def _clip(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "…"
