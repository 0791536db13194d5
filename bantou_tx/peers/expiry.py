"""Removes peers that have gone silent, and gives up mail that nobody claims."""

from bantou_tx.mail import mailbox
from bantou_tx.peers import brokers, letters, outbox, roster, unclaimed
from bantou_tx.store import Transaction
from bantou_tx.times import DAY, HOUR, SECOND

REMOVE_AFTER = roster.LIVE_FOR + 15 * SECOND
"""A peer that is no longer listed has one more heartbeat's time to come back."""
KEEP_RELAYED = HOUR
KEEP_BROKERS = 7 * DAY

MOVED_BY = frozenset({"peer.registered", unclaimed.RECORDED, brokers.ADDED})
"""The changes that can bring `next_due` forward."""

Lost = dict[tuple[str, str], list[str]]
"""Message ids, as their sender knows them, by sender and addressee."""

_UNDER_WAY: tuple[mailbox.State, ...] = ("waiting", "leased")


def next_due(tx: Transaction, keep_mail_ms: int) -> int | None:
    """When `sweep` will next have work, unless heartbeats put it off."""
    waits = [(roster.oldest_last_seen(tx), REMOVE_AFTER)]
    waits += [(unclaimed.oldest(tx, kind), ms) for kind, ms in _kept_for(keep_mail_ms).items()]
    dues = [since + ms for since, ms in waits if since is not None]
    dues += [_broker_due(tx, broker, keep_mail_ms) for broker in brokers.everyone(tx)]
    return min(dues, default=None)


def sweep(tx: Transaction, keep_mail_ms: int) -> int:
    """Returns how many messages died. More than a batch of them leaves `next_due` in the past."""
    for peer_id in roster.silent_since(tx, tx.now - REMOVE_AFTER):
        roster.remove(tx, peer_id)
    lost: Lost = {}
    for kind, ms in _kept_for(keep_mail_ms).items():
        until = max(0, tx.now - ms)
        for message, addressee in unclaimed.give_up(tx, kind, until, letters.MOST_PER_BATCH):
            letter = letters.letter_of(message)
            number = (letter.mesh_key or str(letters.number_of(tx, message))).rpartition(":")[2]
            lost.setdefault((letter.from_id, addressee), []).append(number)
    _tell(tx, lost, "is gone and did not acknowledge your mail")
    in_outboxes = sum(_sweep_broker(tx, broker, keep_mail_ms) for broker in brokers.everyone(tx))
    return sum(map(len, lost.values())) + in_outboxes


def _kept_for(keep_mail_ms: int) -> dict[unclaimed.Kind, int]:
    return {"left": keep_mail_ms, "relayed": KEEP_RELAYED, "nameless": 0}


def _broker_due(tx: Transaction, broker: brokers.OtherBroker, keep_mail_ms: int) -> int:
    """Never later than mail sent now would be, so that a send need not move the timer."""
    sent = [at for state in _UNDER_WAY if (at := outbox.oldest(tx, broker.id, state)) is not None]
    due = min(sent, default=tx.now) + keep_mail_ms
    return due if sent or not broker.last_seen else min(due, broker.last_seen + KEEP_BROKERS)


def _sweep_broker(tx: Transaction, broker: brokers.OtherBroker, keep_mail_ms: int) -> int:
    late = outbox.give_up(tx, broker.id, tx.now - keep_mail_ms)
    lost: Lost = {}
    for outgoing in late:
        addressee = f"{outgoing.to.name or outgoing.to.id}@{broker.id}"
        lost.setdefault((outgoing.letter.from_id, addressee), []).append(str(outgoing.number))
    _tell(tx, lost, "could not be reached, and has not confirmed your mail")
    is_idle = all(outbox.oldest(tx, broker.id, state) is None for state in _UNDER_WAY)
    if is_idle and broker.last_seen and broker.last_seen + KEEP_BROKERS <= tx.now:
        brokers.forget(tx, broker.id)
    return len(late)


def _tell(tx: Transaction, lost: Lost, what_happened: str) -> None:
    for (sender, addressee), ids in lost.items():
        text = f"Undeliverable: {addressee} {what_happened}. Message ids: {', '.join(ids)}."
        letters.notify(tx, sender, text)
