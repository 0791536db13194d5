"""What the operator does with one message: read, answer, retry or dismiss it."""

from typing import Annotated

from msgspec import Meta

from bantou_tx.agents import conversation, directory, replies, turns
from bantou_tx.agents.guards import holds, questions, setbacks
from bantou_tx.errors import Conflict, Invalid
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import HUMAN, Message
from bantou_tx.operations.declare import (
    OK,
    OPERATOR,
    Caller,
    Params,
    Result,
    Status,
    Text,
    operation,
)
from bantou_tx.operations.messages import Mail, Number, Queued, queued, require_message
from bantou_tx.store import Transaction


class One(Params):
    number: Number


@operation("message.get", callers=OPERATOR, reads=True)
def get(tx: Transaction, caller: Caller, params: One) -> Mail:
    """One message, whatever has become of it."""
    return Mail.of(require_message(tx, params.number))


def _subject(tx: Transaction, number: int) -> Message:
    """The message itself, or the one that a notice in the inbox is about."""
    message = require_message(tx, number)
    about = _subject_of(message)
    return message if about is None else require_message(tx, about)


def _subject_of(message: Message) -> int | None:
    is_notice = message.mailbox == HUMAN and message.sender == mailbox.SYSTEM
    payload = message.payload if is_notice else None
    about = payload.get("message") if isinstance(payload, dict) else None
    return about if isinstance(about, int) else None


def _close_notices(tx: Transaction, about: set[int]) -> None:
    mailbox.move(tx, [n for n in mailbox.notices(tx) if _subject_of(n) in about], "settled")


@operation("message.retry", callers=OPERATOR)
def retry(tx: Transaction, caller: Caller, params: One) -> Status:
    """Deliver a message again that is dead, or was held in a loop."""
    message = _subject(tx, params.number)
    if message.state not in ("dead", "held"):
        raise Conflict(f"message {message.seq} is {message.state}, not dead or held")
    directory.require(tx, message.mailbox)
    _close_notices(tx, _revive(tx, message))
    return OK


def _revive(tx: Transaction, message: Message) -> set[int]:
    is_held = message.state == "held"
    messages = mailbox.peek(tx, message.mailbox, 1000, "held") if is_held else [message]
    mailbox.revive(tx, messages)
    holds.release(tx, "backoff", scope=message.mailbox)
    return {each.seq for each in messages}


class Several(Params):
    numbers: Annotated[list[Number], Meta(max_length=1000)]


class Retried(Result):
    retried: int


@operation("message.retry_many", callers=OPERATOR)
def retry_many(tx: Transaction, caller: Caller, params: Several) -> Retried:
    """Retry those of these messages that are dead or held, and whose agent is still there."""
    revived: set[int] = set()
    for number in params.numbers:
        message = require_message(tx, number)
        if message.state in ("dead", "held") and directory.get(tx, message.mailbox):
            revived |= _revive(tx, message)
    _close_notices(tx, revived)
    return Retried(retried=len(revived))


@operation("message.dismiss", callers=OPERATOR)
def dismiss(tx: Transaction, caller: Caller, params: Several) -> Status:
    """Clear messages from the inbox, or give up dead and held ones."""
    relieved = set()
    for number in params.numbers:
        # One at a time, since each may have 8 MiB.
        message = require_message(tx, number)
        if message.mailbox != HUMAN and message.state not in ("dead", "held", "settled"):
            raise Conflict(f"message {message.seq} is on its way to {message.mailbox}")
        if message.state == "dead":
            relieved.add(message.mailbox)
        if message.state != "settled":
            mailbox.move(tx, [message], "settled")
    _close_notices(tx, set(params.numbers))
    for entry in filter(None, (directory.get(tx, agent) for agent in relieved)):
        setbacks.close_if_idle(tx, entry)
    return OK


class Reply(One):
    text: Text
    await_answer: Annotated[
        bool, Meta(description="Get the turn's closing text even if you answer a question.")
    ] = False


@operation("message.reply", callers=OPERATOR)
def reply(tx: Transaction, caller: Caller, params: Reply) -> Queued:
    """Answer an agent's message to the operator, and clear it from the inbox."""
    if params.text.isspace():
        raise Invalid("the reply is blank: write something, or dismiss the message")
    message = require_message(tx, params.number)
    is_from_peer = "@" in message.sender
    if message.mailbox != HUMAN or not (is_from_peer or directory.get(tx, message.sender)):
        raise Invalid(f"message {message.seq} is not from an agent or a peer to you")
    mailbox.move(tx, [message], "settled")
    quoted: object = conversation.follow_up(tx, message, params.text)
    if message.kind == "question":
        asking = turns.get(tx, message.cause)
        quoted = questions.reply(tx, asking, str(message.payload), params.text)
    answer = params.text if is_from_peer else quoted
    sent = replies.send(tx, message.reply_to, HUMAN, "reply", answer, about=message.about)
    is_talk = params.await_answer or message.kind not in mailbox.QUESTIONS
    if is_talk and directory.in_team(tx, sent.to):
        conversation.await_answer(tx, sent.seq)
    return queued(tx, sent.seq)
