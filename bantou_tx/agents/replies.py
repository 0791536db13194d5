"""The one way back: every answer goes to its message's `reply_to` through `send`."""

from typing import NamedTuple

from bantou_tx.agents import conversation, directory, peer_mail
from bantou_tx.agents.turns import Turn
from bantou_tx.errors import Missing, Refusal
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import HUMAN, Message
from bantou_tx.peers import handles, letters, roster
from bantou_tx.peers.letters import Letter
from bantou_tx.store import Transaction


class Sent(NamedTuple):
    seq: int
    to: str
    """A mailbox, or the id of the peer or of its heir."""


def send(
    tx: Transaction,
    to: str,
    sender: str,
    kind: str,
    payload: object,
    letter: Letter | None = None,
    about: str | None = None,
) -> Sent:
    """A peer gets `letter`, if one is given. Raises a Refusal if nobody is at that address."""
    if to == HUMAN or directory.get(tx, to):
        return Sent(mailbox.post(tx, to, sender, kind, payload, about=about), to)
    if to.startswith(roster.PREFIX):
        peer = roster.known(tx, to.removeprefix(roster.PREFIX))
    else:
        peer = handles.resolve(tx, to)
    if peer is None:
        raise Missing("the sender is not a peer")
    letter = letter or peer_mail.letter(tx, sender, kind, payload)
    posted = tx.attempt(letters.hand, tx, peer, letter, reply=True)
    return Sent(posted.seq, posted.to.id)


def awaiting(messages: list[Message]) -> dict[str, str]:
    """The senders who are owed the turn's closing text, by address. None is an agent."""
    owed = (message for message in messages if message.awaits_answer)
    return {each.reply_to: HUMAN if each.reply_to == HUMAN else each.sender for each in owed}


def send_closing_text(tx: Transaction, turn: Turn, done: list[Message]) -> None:
    for address in awaiting(done) if turn.outcome == "completed" and turn.result.strip() else ():
        try:
            kind = conversation.ANSWER if address == HUMAN else "message"
            send(tx, address, turn.agent, kind, turn.result, about=turn.subject or None)
        except Refusal as refusal:
            to = address.removeprefix(roster.PREFIX)
            tx.record("agent.unanswered", turn.agent, to=to, why=str(refusal))
