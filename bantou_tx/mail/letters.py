"""Peers' mail: sending it, and a client's polling and acknowledging."""

from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
from msgspec import Struct

from bantou_tx.errors import Conflict, Missing
from bantou_tx.mail import mailbox, numbers, roster, unclaimed
from bantou_tx.mail.mailbox import OPEN, Message
from bantou_tx.mail.roster import FormerPeer, Peer
from bantou_tx.store import Transaction

KIND = "letter"
MOST_PER_BATCH = 1000
RELAYED = roster.address("relayed")
"""Where relayed mail waits for its peer. No peer's id is this short."""

Mode = Literal["pull", "push", "ping"]
Label = Annotated[str, msgspec.Meta(max_length=128)]


class Meta(Struct, frozen=True):
    protocol: Label
    version: Label


class Letter(Struct, omit_defaults=True):
    from_id: str
    from_name: str
    text: str
    mode: Mode = "pull"
    meta: Meta | None = None
    sent_at: str | None = None
    """When another broker accepted it, if one did."""


class Receipt(Struct):
    to_id: str
    to_name: str
    message_id: int


class Numbered(Struct):
    number: int
    message: Message


def letter_of(message: Message) -> Letter:
    return msgspec.json.decode(message.body, type=Letter)


def send(tx: Transaction, to: str, letter: Letter, *, reply: bool = False) -> Receipt:
    """`to` is an id or a name. A `reply` is never refused for a full mailbox."""
    peer = recipient(tx, to, letter.from_id, reply=reply)
    if isinstance(peer, FormerPeer) and (heir := roster.sole_live(tx, peer.name, peer.hostname)):
        # Earlier mail goes first: a rival for it may only just have fallen silent.
        roster.pass_mail_on(tx, peer.name)
        peer = heir
    address = roster.address(peer.id)
    if not reply:
        mailbox.require_room(tx, address)
    number = numbers.take(tx)
    seq = post(tx, address, letter, number)
    if isinstance(peer, FormerPeer):
        unclaimed.add(tx, seq, peer.name, peer.hostname, "left")
    return Receipt(peer.id, peer.name, number)


def recipient(tx: Transaction, to: str, from_id: str, *, reply: bool = False) -> Peer | FormerPeer:
    if peer := roster.get(tx, to):
        return peer
    if (former := roster.former(tx, to)) and (reply or roster.get(tx, from_id)):
        return former
    namesakes = roster.named(tx, to)
    match [peer for peer in namesakes if roster.is_live(tx, peer)] or namesakes:
        case []:
            raise Missing(f'Peer "{to}" not found (no id or name matches)')
        case [peer]:
            return peer
        case several:
            choices = ", ".join(f"{peer.id}@{peer.hostname}" for peer in several)
            raise Conflict(f'Name "{to}" is ambiguous: {choices}')


def relay(
    tx: Transaction, name: str, hostname: str, letter: Letter, since: int | None = None
) -> Literal["delivered", "queued"]:
    """Take over mail from another broker, which knows its peer only by name."""
    peer = (hostname and roster.sole_live(tx, name, hostname)) or roster.sole_live(tx, name)
    if peer:
        send(tx, peer.id, letter)
        return "delivered"
    mailbox.require_room(tx, RELAYED)
    seq = post(tx, RELAYED, letter, numbers.take(tx))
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


def take_back(tx: Transaction, batch: Sequence[Numbered]) -> None:
    """A delivery did not reach its client."""
    current = (mailbox.get(tx, item.message.seq) for item in batch)
    still_leased = [
        message
        for message, item in zip(current, batch, strict=True)
        if message and message.state == "leased" and message.mailbox == item.message.mailbox
    ]
    mailbox.move(tx, still_leased, "waiting")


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
