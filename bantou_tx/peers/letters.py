"""Peers' mail: sending it, and a client's polling and acknowledging."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Annotated, Literal

import msgspec
from msgspec import Struct, structs

from bantou_tx.errors import Missing, OverLimit
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import OPEN, Message
from bantou_tx.peers import brokers, handles, message_ids, roster, unclaimed
from bantou_tx.peers.roster import FormerPeer, Peer
from bantou_tx.store import Transaction

KIND = "letter"
MOST_PER_BATCH = 1000
MOST_MESH_BYTES = 4 * 1024 * 1024
"""Of one letter for another broker, and of one batch. The request also carries the roster."""
RELAYED = roster.address("relayed")
"""Where relayed mail waits for its peer. No peer's id is this short."""

Mode = Literal["pull", "push", "ping"]
Label = Annotated[str, msgspec.Meta(max_length=128)]


class Meta(Struct, frozen=True):
    protocol: Label
    version: Label


class Addressee(Struct, omit_defaults=True):
    id: str
    name: str
    hostname: str
    team: bool = False


class Letter(Struct, omit_defaults=True):
    from_id: str
    from_name: str
    text: str
    mode: Mode = "pull"
    meta: Meta | None = None
    sent_at: str | None = None
    """When another broker accepted it, if one did."""
    mesh_key: str | None = None
    """That broker's id, and its number for the letter."""
    to: Addressee | None = None
    """While it waits for another broker."""
    kind: str = "message"
    """This and what follows matter only if it is for the team."""
    steer: bool = False
    is_json: bool = False
    chain: int | None = None
    """If an agent wrote it: how many fruitless turns led to it."""


class Posted(Struct):
    to: Peer | FormerPeer
    number: int
    seq: int


class Receipt(Struct):
    to_id: str
    to_name: str
    message_id: int


class Numbered(Struct):
    number: int
    message: Message


def letter_of(message: Message) -> Letter:
    return msgspec.json.decode(message.body, type=Letter)


def send(tx: Transaction, to: str, letter: Letter) -> Receipt:
    """`to` is an id, a name or `name@host`."""
    posted = hand(tx, recipient(tx, to, letter.from_id), letter)
    return Receipt(posted.to.id, posted.to.name, posted.number)


def hand(tx: Transaction, to: Peer | FormerPeer, letter: Letter, *, reply: bool = False) -> Posted:
    """Put a letter where its peer will get it: a client, the team, an heir or another broker.

    A `reply` is never refused for a full mailbox.
    """
    if isinstance(to, FormerPeer) and not to.origin and (heir := roster.heir(tx, to)):
        # Earlier mail goes first: a rival for it may only just have fallen silent.
        roster.pass_mail_on(tx, to.name)
        to = heir
    is_team = isinstance(to, Peer) and to.team and not to.origin
    address = to.name if is_team else roster.address(to.id)
    if to.origin:
        address, letter = brokers.outbox(to.origin), _for_other_broker(to, letter)
    if not reply:
        mailbox.require_room(tx, address)
    number = message_ids.take(tx)
    seq = _post_to_team(tx, address, letter) if is_team else post(tx, address, letter, number)
    if isinstance(to, FormerPeer) and not to.origin:
        unclaimed.add(tx, seq, to.name, to.hostname, "left" if to.name else "nameless")
    return Posted(to, number, seq)


def notify(tx: Transaction, peer_id: str, text: str, chain: int | None = None) -> None:
    """Tell a sender what became of its mail."""
    # A sender such as `cli` is no id, and must not be taken for a peer's name.
    if peer := roster.known(tx, peer_id):
        notice = Letter(mailbox.SYSTEM, "broker", text, kind="dead_letter", chain=chain)
        hand(tx, peer, notice, reply=True)


def recipient(tx: Transaction, to: str, from_id: str) -> Peer | FormerPeer:
    if peer := roster.get(tx, to):
        return peer
    if (former := roster.former(tx, to)) and roster.get(tx, from_id):
        return former
    if peer := handles.sole(tx, to, roster.named(tx, to)):
        return peer
    if "@" in to:
        return handles.resolve(tx, to)
    raise Missing(f'Peer "{to}" not found (no id or name matches)')


def relay(
    tx: Transaction, name: str, hostname: str, letter: Letter, since: int | None = None
) -> Literal["delivered", "queued"]:
    """Take over mail from another broker, which knows its peer only by name."""
    peer = (hostname and roster.sole_live(tx, name, hostname)) or roster.sole_live(tx, name)
    if peer:
        send(tx, peer.id, letter)
        return "delivered"
    mailbox.require_room(tx, RELAYED)
    seq = post(tx, RELAYED, letter, message_ids.take(tx))
    unclaimed.add(tx, seq, name, hostname, "relayed", since)
    return "queued"


def post(tx: Transaction, address: str, letter: Letter, number: int) -> int:
    sender = roster.address(letter.from_id)
    return mailbox.post(tx, address, sender, KIND, letter, peer_number=number)


def count_waiting(tx: Transaction, peer_id: str) -> int | None:
    """None if there is no such client."""
    return mailbox.depth(tx, roster.address(peer_id)) if roster.client(tx, peer_id) else None


def deliver(tx: Transaction, peer_id: str) -> list[Numbered]:
    """Lease a client its next batch."""
    batch = _batch(tx, peer_id, "waiting")
    mailbox.lease(tx, [item.message for item in batch], None)
    return batch


def delivered(tx: Transaction, peer_id: str) -> list[Numbered]:
    """The oldest batch that a client was given and has not acknowledged."""
    return _batch(tx, peer_id, "leased")


def take_back(tx: Transaction, address: str, seqs: Iterable[int]) -> None:
    """A delivery did not reach its client. What is still leased to that client waits again."""
    found = filter(None, (mailbox.get(tx, seq) for seq in seqs))
    mailbox.move(tx, [m for m in found if m.mailbox == address and m.state == "leased"], "waiting")


def acknowledge(tx: Transaction, peer_id: str, acknowledged: Sequence[int]) -> None:
    if (peer := roster.get(tx, peer_id)) and peer.resident:
        return
    for number in acknowledged:
        # With the mailbox in the query, SQLite may walk the mailbox instead of this index.
        rows = tx.rows(
            f"SELECT {mailbox.COLUMNS} FROM messages WHERE peer_number = ? AND {OPEN}", number
        )
        found = (Message(*row) for row in rows)
        own = [m for m in found if m.mailbox == roster.address(peer_id) and m.state != "dead"]
        mailbox.move(tx, own, "settled")


def number_of(tx: Transaction, message: Message) -> int:
    return int(tx.value("SELECT peer_number FROM messages WHERE seq = ?", message.seq))


def _batch(tx: Transaction, peer_id: str, state: mailbox.State) -> list[Numbered]:
    if not roster.client(tx, peer_id):
        return []
    messages = mailbox.peek(tx, roster.address(peer_id), MOST_PER_BATCH, state)
    return [Numbered(number_of(tx, message), message) for message in messages]


def _for_other_broker(to: Peer | FormerPeer, letter: Letter) -> Letter:
    if len(msgspec.json.encode(letter.text)) > MOST_MESH_BYTES:
        raise OverLimit(f"a message for another host may have {MOST_MESH_BYTES >> 20} MiB")
    return structs.replace(letter, to=Addressee(to.id, to.name, to.hostname, to.team))


def _post_to_team(tx: Transaction, name: str, letter: Letter) -> int:
    """The letter becomes the kind of message that `agent.send` posts."""
    is_notice = letter.from_id == mailbox.SYSTEM and letter.kind == "dead_letter"
    sender = mailbox.SYSTEM if is_notice else handles.of(tx, letter.from_id, letter.from_name)
    priority = mailbox.STEER if letter.steer else mailbox.NORMAL
    seq = mailbox.post(tx, name, sender, letter.kind, _payload(letter), priority)
    # An agent is never answered unasked, or two of them would go on for ever.
    awaits_answer = letter.chain is None and not sender.endswith(f"@{handles.UNREGISTERED}")
    tx.execute(
        "UPDATE messages SET reply_to = ?, awaits_answer = ?, chain = ? WHERE seq = ?",
        *(roster.address(letter.from_id), awaits_answer and not is_notice, letter.chain or 0, seq),
    )
    # A sign of life is not worth a turn.
    if letter.mode == "ping" and (message := mailbox.get(tx, seq)):
        mailbox.move(tx, [message], "settled")
    return seq


def _payload(letter: Letter) -> object:
    with suppress(msgspec.DecodeError, RecursionError):
        if letter.is_json:
            return msgspec.json.decode(letter.text)
    return letter.text
