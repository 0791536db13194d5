"""Tells the operator what needs them, through the `human` mailbox."""

from collections.abc import Sequence
from typing import Any

from bantou_tx.agents import directory
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import HUMAN, SYSTEM, Message
from bantou_tx.peers import letters, roster
from bantou_tx.store import Transaction, idempotency


def alert(
    tx: Transaction,
    /,
    reason: str,
    agent: str | None,
    text: str,
    once: object = None,
    **more: object,
) -> None:
    """An alert with the same reason and the same `once` is not raised again."""
    if idempotency.is_first(tx, f"alert:{reason}", None if once is None else str(once)):
        payload = {"reason": reason, "agent": agent, "text": text, **more}
        mailbox.post(tx, HUMAN, SYSTEM, "alert", payload)
        tx.record("alert.raised", agent, reason=reason, text=text)


def replace(tx: Transaction, reason: str, agent: str, text: str) -> None:
    """Takes the place of the agent's last alert of that reason, unless that says the same."""
    if not any((said["agent"], said["text"]) == (agent, text) for said in waiting(tx, reason)):
        clear(tx, reason, agent=agent)
        alert(tx, reason, agent, text)


def clear(tx: Transaction, /, *reasons: str, **fields: object) -> None:
    """Take alerts whose cause has gone out of the inbox: those that were raised with `fields`."""
    mailbox.move(tx, _raised(tx, reasons, fields), "settled")


def reword(tx: Transaction, /, reason: str, text: str, **fields: object) -> None:
    """Its cause has changed. That is no new alert, so nobody is notified again."""
    for each in _raised(tx, [reason], fields):
        mailbox.reword(tx, each, each.payload | {"text": text})


def waiting(tx: Transaction, *reasons: str) -> list[dict[str, Any]]:
    """The payloads of the alerts in the inbox. With no reasons, of all."""
    return [said for _, said in _in_inbox(tx) if not reasons or said["reason"] in reasons]


def is_well_formed(payload: object) -> bool:
    """A client may sign any message `system`, and call it an alert."""
    match payload:
        case {"reason": str(), "agent": str() | None, "text": str()}:
            return True
    return False


def _in_inbox(tx: Transaction) -> list[tuple[Message, dict[str, Any]]]:
    found = ((each, each.payload) for each in mailbox.notices(tx) if each.kind == "alert")
    return [(each, said) for each, said in found if is_well_formed(said)]


def _raised(tx: Transaction, reasons: Sequence[str], fields: dict[str, object]) -> list[Message]:
    return [
        each
        for each, said in _in_inbox(tx)
        if said["reason"] in reasons and fields.items() <= said.items()
    ]


def rearm(tx: Transaction, reason: str, once: object = None) -> None:
    """Let an alert that was raised with this `once`, or with any, be raised again."""
    idempotency.forget(tx, f"alert:{reason}", None if once is None else str(once))


def bury(tx: Transaction, messages: Sequence[Message], why: str) -> None:
    """Make dead letters of messages, and tell the operator and each sender."""
    mailbox.move(tx, messages, "dead")
    for message in messages:
        text = f"Message {message.seq} from {message.sender} to {message.mailbox} is dead: {why}"
        notice = {
            "message": message.seq,
            "agent": message.mailbox,
            "text": text,
            "excerpt": message.body[:500],
        }
        mailbox.post(tx, HUMAN, SYSTEM, "dead_letter", notice)
        # Telling an agent of its own dead letter would hand it the same trouble again.
        if message.sender != message.mailbox and directory.in_team(tx, message.sender):
            mailbox.post(tx, message.sender, SYSTEM, "dead_letter", notice)
        if "@" in message.sender:
            chain = tx.value("SELECT chain FROM messages WHERE seq = ?", message.seq)
            told = f"Undeliverable: your message to {message.mailbox} is dead: {why}"
            peer_id = message.reply_to.removeprefix(roster.PREFIX)
            letters.notify(tx, peer_id, f"{told}\nIt began: {message.body[:200]}", chain + 1)
