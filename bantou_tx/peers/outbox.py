"""Mail for another broker's peers.

It is `waiting` until that broker has it, and `leased` until that broker's peers have dealt with it.
If the broker is restored from an older copy meanwhile, what it has lost can be sent again.
"""

from collections.abc import Collection, Iterable, Iterator
from itertools import takewhile

from msgspec import Struct, structs

from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import OPEN, Message
from bantou_tx.peers import brokers, letters, roster
from bantou_tx.peers.letters import Addressee, Letter
from bantou_tx.store import Transaction
from bantou_tx.store.transaction import Row

_IN_STATE = f"FROM messages WHERE mailbox = ? AND state = ? AND {OPEN}"
_NEWEST_FIRST = "priority DESC, seq DESC"


class Outgoing(Struct):
    number: int
    message: Message
    letter: Letter
    to: Addressee


def next_batch(tx: Transaction, broker_id: str, *, knows_heirs: bool) -> list[Outgoing]:
    """A broker that knows no heirs is offered only mail for the peers that it has now."""
    batch: list[Outgoing] = []
    room = letters.MOST_MESH_BYTES
    for outgoing in _waiting(tx, broker_id):
        if to := (outgoing.to if knows_heirs else _present(tx, broker_id, outgoing.to)):
            if (room := room - len(outgoing.message.body.encode())) < 0 and batch:
                break
            batch.append(structs.replace(outgoing, to=to))
            if len(batch) == letters.MOST_PER_BATCH:
                break
    return batch


def last_handed_over(tx: Transaction, broker_id: str) -> int:
    """The number that the broker must already have, or 0."""
    newest = f"SELECT peer_number {_IN_STATE} ORDER BY {_NEWEST_FIRST} LIMIT 1"
    return tx.value(newest, brokers.outbox(broker_id), "leased") or 0


def hand_over(
    tx: Transaction, batch: list[Outgoing], accepted: Collection[int], state: mailbox.State
) -> None:
    mailbox.move(tx, [outgoing.message for outgoing in batch if outgoing.number in accepted], state)


def release(tx: Transaction, broker_id: str, below: int) -> None:
    """The broker's peers have dealt with everything before this number."""
    oldest_first = _leased(tx, broker_id, "priority, seq")
    _move(tx, list(takewhile(lambda row: row[0] < below, oldest_first)), "settled")


def take_back(tx: Transaction, broker_id: str, received: int) -> None:
    """The broker has nothing after this number."""
    newest_first = _leased(tx, broker_id, _NEWEST_FIRST)
    _move(tx, list(takewhile(lambda row: row[0] > received, newest_first)), "waiting")


def oldest(tx: Transaction, broker_id: str, state: mailbox.State) -> int | None:
    first = f"SELECT sent_at {_IN_STATE} ORDER BY priority, seq LIMIT 1"
    sent_at: int | None = tx.value(first, brokers.outbox(broker_id), state)
    return sent_at


def give_up(tx: Transaction, broker_id: str, until: int) -> list[Outgoing]:
    """Give up a batch of mail sent by `until`. Mail that the broker has taken is settled."""
    address = brokers.outbox(broker_id)
    taken = mailbox.peek(tx, address, letters.MOST_PER_BATCH, "leased")
    mailbox.move(tx, [message for message in taken if message.sent_at <= until], "settled")
    batch = next_batch(tx, broker_id, knows_heirs=True)
    late = [outgoing for outgoing in batch if outgoing.message.sent_at <= until]
    mailbox.move(tx, [outgoing.message for outgoing in late], "dead")
    return late


def _waiting(tx: Transaction, broker_id: str) -> Iterator[Outgoing]:
    for number, *row in tx.stream(
        f"SELECT peer_number, {mailbox.COLUMNS} {_IN_STATE} ORDER BY priority, seq",
        *(brokers.outbox(broker_id), "waiting"),
    ):
        message = Message(*row)
        letter = letters.letter_of(message)
        assert letter.to
        yield Outgoing(number, message, letter, letter.to)


def _present(tx: Transaction, broker_id: str, to: Addressee) -> Addressee | None:
    if roster.get(tx, to.id):
        return to
    namesakes = roster.named(tx, to.name)
    heirs = [peer for peer in namesakes if (peer.origin, peer.hostname) == (broker_id, to.hostname)]
    return structs.replace(to, id=heirs[0].id) if len(heirs) == 1 else None


def _leased(tx: Transaction, broker_id: str, order: str) -> Iterable[Row]:
    """Numbers rise with `seq`, so a caller reads one end of the mailbox and stops."""
    select = f"SELECT peer_number, seq {_IN_STATE} ORDER BY {order}"
    return tx.stream(select, brokers.outbox(broker_id), "leased")


def _move(tx: Transaction, rows: list[Row], state: mailbox.State) -> None:
    mailbox.move(tx, [message for _, seq in rows if (message := mailbox.get(tx, seq))], state)
