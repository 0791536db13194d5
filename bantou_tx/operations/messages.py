"""Sending, receiving and looking at mail."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from bantou_tx.agents import conversation, directory, peer_mail, subjects, turns
from bantou_tx.agents.guards import chains
from bantou_tx.board import tasks
from bantou_tx.board.tasks import TASKS
from bantou_tx.errors import Forbidden, Invalid, Missing
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import HUMAN, NORMAL, STEER, Message
from bantou_tx.operations.board_params import Word
from bantou_tx.operations.declare import ANYONE, Caller, Params, Result, operation
from bantou_tx.operations.paging import Limit, Page, Paged
from bantou_tx.peers import handles, roster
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
    task: str | None = None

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
            task=message.about if subjects.is_task(message.about or "") else None,
        )


class Mails(Paged):
    messages: list[Mail]


class Queued(Result):
    id: str
    status: str
    number: int


def require_message(tx: Transaction, number: int) -> Message:
    if message := mailbox.get(tx, number):
        return message
    raise Missing(f"message {number} not found")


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
    task: Annotated[
        Word | None, Meta(description="The task that it is about. An answer needs none.")
    ] = None


@operation("agent.send", callers=ANYONE)
def send(tx: Transaction, caller: Caller, params: Send) -> Queued:
    """Send a message, which wakes its agent."""
    payload = params.content if params.payload in (None, "") else params.payload
    if payload in (None, ""):
        raise Invalid('"payload" is required: text, or any JSON but null')
    priority = STEER if params.priority == "steer" else NORMAL
    sender = caller.signed(params.sender)
    if "@" in params.to:
        return _deliver_to_peer(tx, params.to, sender, params.type, payload, priority)
    task = TASKS.refer(tx, params.task, "task")
    sent = deliver(tx, params.to, sender, params.type, payload, priority, task)
    if caller.agent is None and sender in (HUMAN, conversation.CLI):
        conversation.await_answer(tx, sent.number)
    return sent


def _deliver_to_peer(
    tx: Transaction, handle: str, sender: str, kind: str, payload: object, priority: int
) -> Queued:
    """Only an agent or the operator has a mailbox that an answer can come back to."""
    peer = handles.resolve(tx, handle)
    if isinstance(peer, roster.Peer) and peer.team and peer.resident:
        return deliver(tx, peer.name, sender, kind, payload, priority)
    sender = sender if directory.in_team(tx, sender) else HUMAN
    return queued(tx, peer_mail.send(tx, peer, sender, kind, payload, priority == STEER))


def deliver(
    tx: Transaction,
    to: str,
    sender: str,
    kind: str,
    payload: object,
    priority: int,
    task: str | None = None,
) -> Queued:
    waiting = directory.waiting_in_team(tx, to)
    if waiting is None:
        if to.strip().lower() not in (HUMAN, conversation.CLI):
            raise directory.unknown(tx, to)
        to = HUMAN
        conversation.note_answered(tx)
    mailbox.require_room(tx, to, waiting)
    about = task or subjects.implied(tx, to, priority == STEER)
    seq = mailbox.post(tx, to, sender, kind, payload, priority, about=about)
    # An agent that steered itself would cut off the very turn that wrote the steer.
    if priority == STEER and directory.running_turn(tx, to) != tx.turn:
        turns.request_stop(tx, to, "steered")
    return queued(tx, seq)


def queued(tx: Transaction, seq: int) -> Queued:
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
    """Take the messages on your turn's subject that have come since it began, steers first."""
    address = _whose(caller, params.agent)
    if address != HUMAN and not directory.in_team(tx, address):
        return Mails(messages=[])
    waiting = mailbox.peek(tx, address, params.limit)
    stale = {message.seq for message in waiting if tasks.is_stale(tx, message)}
    fresh = [message for message in waiting if message.seq not in stale]
    mailbox.move(tx, [message for message in waiting if message.seq in stale], "settled")
    if tx.turn:
        # If the turn is cut off, they come again.
        fresh = chains.hold_endless(tx, subjects.leading(tx, fresh, subjects.of_turn(tx, tx.turn)))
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
    messages, cursor = params.cut((message.seq, Mail.of(message)) for message in found)
    return Mails(messages=messages, next_cursor=cursor)
