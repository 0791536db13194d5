"""Mail from another broker: each letter is stored once, however often it is offered."""

from bantou_tx.mail import mailbox
from bantou_tx.peers import letters, roster
from bantou_tx.peers.letters import Addressee, Letter
from bantou_tx.peers.roster import FormerPeer, Peer
from bantou_tx.store import Transaction, idempotency


def addressee(tx: Transaction, to: Addressee, by_name: bool) -> Peer | FormerPeer | None:
    """Only a peer of this broker, as mail makes one hop. With `by_name`, its id may be unknown."""
    known = roster.known(tx, to.id)
    if known and not known.origin:
        return known
    return FormerPeer(to.id, to.name, to.hostname, to.team) if by_name else None


def take(
    tx: Transaction, broker_id: str, number: int, to: Peer | FormerPeer, letter: Letter
) -> int | None:
    """Returns the new message's `seq`, or None for a repeat."""
    # A broker that has lost its store counts from 1 again, but not at the same times.
    is_first = idempotency.is_first(tx, f"mesh:{broker_id}", f"{number}:{letter.sent_at}")
    return letters.hand(tx, to, letter).seq if is_first else None


def follow(tx: Transaction, broker_id: str, number: int, seq: int) -> None:
    """Track the letter. The sending broker keeps its copy until `oldest_open` has passed it."""
    tx.execute(
        "INSERT INTO arrivals (broker, message, number) VALUES (?, ?, ?)", broker_id, seq, number
    )


def set_received(tx: Transaction, broker_id: str, number: int) -> None:
    tx.execute("UPDATE brokers SET received = ? WHERE id = ?", number, broker_id)


def oldest_open(tx: Transaction, broker_id: str) -> int | None:
    """That broker's number of the first letter that has not been dealt with here."""
    first = "SELECT message, number FROM arrivals WHERE broker = ? ORDER BY message LIMIT 1"
    for _ in range(2 * letters.MOST_PER_BATCH):
        if not (row := tx.row(first, broker_id)):
            return None
        message = mailbox.get(tx, row[0])
        if message and message.state not in ("settled", "dead"):
            break
        tx.execute("DELETE FROM arrivals WHERE broker = ? AND message = ?", broker_id, row[0])
    return int(row[1]) if row else None
