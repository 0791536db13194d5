"""Sending and receiving mail, and the operator's inbox."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from bantou_tx.agents import chains, correspondence, directory, holds, turns
from bantou_tx.board import tasks
from bantou_tx.errors import Conflict, Forbidden, Invalid, Missing
from bantou_tx.mail import handles, mailbox, roster
from bantou_tx.mail.mailbox import HUMAN, NORMAL, STEER, Message
from bantou_tx.operations.declare import (
    ANYONE,
    OK,
    OPERATOR,
    Caller,
    Params,
    Result,
    Status,
    Text,
    operation,
)
from bantou_tx.operations.paging import Limit, Page, Paged
from bantou_tx.store import Transaction

Label = Annotated[str, Meta(min_length=1, max_length=200)]
Number = Annotated[int, Meta(ge=1, le=2**62, description="The message's `number`.")]


class Mail(Result):
    id: str
    number: int
    sender: str = field(name="from")
    to: str
    type: str
    payload: Any
    priority: Literal["steer", "normal"]
    timestamp: int
    delivered: bool
    state: mailbox.State
    attempts: int = 0
    cause: int | None = None
    """The turn that sent it."""
    turn: int | None = None
    """The last turn that had it."""

    @classmethod
    def of(cls, message: Message) -> "Mail":
        return cls(
            id=message.uuid,
            number=message.seq,
            sender=message.sender,
            to=message.mailbox,
            type=message.kind,
            payload=message.payload,
            priority="steer" if message.priority == STEER else "normal",
            timestamp=message.sent_at,
            delivered=message.state in ("leased", "settled"),
            state=message.state,
            attempts=message.attempts,
            cause=message.cause,
            turn=message.turn,
        )


class Mails(Paged):
    messages: list[Mail]


class Queued(Result):
    id: str
    status: str
    number: int


class Send(Params):
    to: Annotated[
        Label,
        Meta(description="An agent's name, `human` for the operator, or `name@host` elsewhere."),
    ]
    payload: Annotated[Any, Meta(description="Text, or any JSON.")] = None
    content: Annotated[Any, Meta(description="Another name for `payload`.")] = None
    sender: Label = field(name="from", default="external")
    type: Annotated[Label, Meta(description="`message`, `decision`, `blocker`…")] = "message"
    priority: Annotated[
        Literal["normal", "followUp", "steer"], Meta(description="A steer interrupts the turn.")
    ] = "normal"


@operation("agent.send", callers=ANYONE)
def send(tx: Transaction, caller: Caller, params: Send) -> Queued:
    """Send a message, which wakes its agent."""
    payload = params.content if params.payload in (None, "") else params.payload
    if payload in (None, ""):
        raise Invalid('"payload" is required: text, or any JSON but null')
    priority = STEER if params.priority == "steer" else NORMAL
    sender = caller.signed(params.sender)
    if "@" in params.to:
        return _to_peer(tx, params.to, sender, params.type, payload, priority)
    return deliver(tx, params.to, sender, params.type, payload, priority)


def _to_peer(
    tx: Transaction, handle: str, sender: str, kind: str, payload: object, priority: int
) -> Queued:
    """Only an agent or the operator has a mailbox that an answer can come back to."""
    peer = handles.resolve(tx, handle)
    if isinstance(peer, roster.Peer) and peer.team and peer.resident:
        return deliver(tx, peer.name, sender, kind, payload, priority)
    sender = sender if directory.in_team(tx, sender) else HUMAN
    return _queued(tx, correspondence.send(tx, peer, sender, kind, payload, priority == STEER))


def deliver(
    tx: Transaction, to: str, sender: str, kind: str, payload: object, priority: int
) -> Queued:
    if not directory.in_team(tx, to):
        if to.strip().lower() != HUMAN:
            raise directory.unknown(tx, to)
        to = HUMAN
    mailbox.require_room(tx, to)
    seq = mailbox.post(tx, to, sender, kind, payload, priority)
    # An agent that steered itself would cut off the very turn that wrote the steer.
    if priority == STEER and directory.running_turn(tx, to) != tx.turn:
        turns.request_stop(tx, to, "steered")
    return _queued(tx, seq)


def _queued(tx: Transaction, seq: int) -> Queued:
    return Queued(id=mailbox.uuid_of(seq, tx.now), status="queued", number=seq)


class Receive(Params):
    agent: Annotated[str, Meta(description="Whose mail; an agent's own if left out.")] = ""
    limit: Limit = 10


def _whose(caller: Caller, named: str) -> str:
    if caller.agent and named not in ("", caller.agent):
        raise Forbidden(f"{caller.agent} may read only its own mailbox")
    if not (caller.agent or named):
        raise Invalid('"agent" is required')
    return caller.signed(named)


@operation("agent.recv", callers=ANYONE)
def receive(tx: Transaction, caller: Caller, params: Receive) -> Mails:
    """Take the messages that have come since your turn began, steers first."""
    address = _whose(caller, params.agent)
    if address != HUMAN and not directory.in_team(tx, address):
        return Mails(messages=[])
    waiting = mailbox.peek(tx, address, params.limit)
    stale = {message.seq for message in waiting if tasks.is_stale(tx, message)}
    fresh = [message for message in waiting if message.seq not in stale]
    mailbox.move(tx, [message for message in waiting if message.seq in stale], "settled")
    if tx.turn:
        # If the turn is cut off, they come again.
        fresh = chains.hold_endless(tx, fresh)
        turns.deliver(tx, tx.turn, fresh)
    else:
        mailbox.move(tx, fresh, "settled")
    return Mails(messages=list(map(Mail.of, fresh)))


class Peek(Page):
    agent: Annotated[str, Meta(description="Whose mail. Held and dead mail needs none.")] = ""
    state: Literal["waiting", "leased", "held", "dead"] = "waiting"
    limit: Limit = 100


@operation("message.list", callers=ANYONE, reads=True, tool=False)
def peek(tx: Transaction, caller: Caller, params: Peek) -> Mails:
    """Look at a mailbox, oldest first, without taking anything. The operator's is `human`."""
    is_everyones = not (caller.agent or params.agent) and params.state in ("held", "dead")
    address = None if is_everyones else _whose(caller, params.agent)
    found = mailbox.browse(tx, address, params.state, params.after or 0, params.count)
    messages, cursor = params.cut([(message.seq, Mail.of(message)) for message in found])
    return Mails(messages=messages, next_cursor=cursor)


class One(Params):
    number: Number


def _message(tx: Transaction, number: int) -> Message:
    if message := mailbox.get(tx, number):
        return message
    raise Missing(f"message {number} not found")


@operation("message.get", callers=OPERATOR, reads=True)
def get(tx: Transaction, caller: Caller, params: One) -> Mail:
    """One message, whatever has become of it."""
    return Mail.of(_message(tx, params.number))


def _subject(tx: Transaction, number: int) -> Message:
    """The message itself, or the one that a notice in the inbox is about."""
    message = _message(tx, number)
    about = _subject_of(message)
    return message if about is None else _message(tx, about)


def _subject_of(message: Message) -> int | None:
    is_notice = message.mailbox == HUMAN and message.sender == mailbox.SYSTEM
    payload = message.payload if is_notice else None
    about = payload.get("message") if isinstance(payload, dict) else None
    return about if isinstance(about, int) else None


def _close_notices(tx: Transaction, about: set[int]) -> None:
    mailbox.move(tx, [n for n in mailbox.notices(tx) if _subject_of(n) in about], "settled")


@operation("message.retry", callers=OPERATOR)
def retry(tx: Transaction, caller: Caller, params: One) -> Status:
    """Give a dead letter its attempts back, or let a held chain go on."""
    message = _subject(tx, params.number)
    if message.state not in ("dead", "held"):
        raise Conflict(f"message {message.seq} is {message.state}, not dead or held")
    directory.require(tx, message.mailbox)
    is_held = message.state == "held"
    messages = mailbox.peek(tx, message.mailbox, 1000, "held") if is_held else [message]
    mailbox.revive(tx, messages)
    holds.release(tx, "backoff", scope=message.mailbox)
    _close_notices(tx, {each.seq for each in messages})
    return OK


class Dismiss(Params):
    numbers: Annotated[list[Number], Meta(max_length=1000)]


@operation("message.dismiss", callers=OPERATOR)
def dismiss(tx: Transaction, caller: Caller, params: Dismiss) -> Status:
    """Clear messages from the inbox, or give up dead and held ones."""
    messages = [_message(tx, number) for number in params.numbers]
    for message in messages:
        if message.mailbox != HUMAN and message.state not in ("dead", "held", "settled"):
            raise Conflict(f"message {message.seq} is on its way to {message.mailbox}")
    mailbox.move(tx, [message for message in messages if message.state != "settled"], "settled")
    _close_notices(tx, set(params.numbers))
    return OK


class Reply(One):
    text: Text


@operation("message.reply", callers=OPERATOR)
def reply(tx: Transaction, caller: Caller, params: Reply) -> Queued:
    """Answer an agent's message to the operator, and clear it from the inbox."""
    message = _message(tx, params.number)
    is_from_peer = "@" in message.sender
    if message.mailbox != HUMAN or not (is_from_peer or directory.in_team(tx, message.sender)):
        raise Invalid(f"message {message.seq} is not from a team agent or a peer to you")
    mailbox.move(tx, [message], "settled")
    if is_from_peer:
        return _to_peer(tx, message.sender, HUMAN, "reply", params.text, NORMAL)
    answer = {"inReplyTo": message.body[:300], "text": params.text}
    return deliver(tx, message.sender, HUMAN, "reply", answer, NORMAL)
