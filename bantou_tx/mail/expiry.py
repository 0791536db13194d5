"""What time does to the roster: silent peers are removed, and mail that nobody claims dies."""

from bantou_tx.mail import letters, mailbox, roster, unclaimed
from bantou_tx.mail.letters import Letter
from bantou_tx.store import Transaction
from bantou_tx.times import HOUR, SECOND

REMOVE_AFTER = roster.LIVE_FOR + 15 * SECOND
"""A peer that is no longer listed has one more heartbeat's time to come back."""
KEEP_RELAYED = HOUR

MOVED_BY = frozenset({"peer.registered", unclaimed.RECORDED})
"""The changes that can bring `next_due` forward."""


def next_due(tx: Transaction, keep_mail_ms: int) -> int | None:
    """When `sweep` will next have work, unless heartbeats put it off."""
    waits = [(roster.longest_silence(tx), REMOVE_AFTER)]
    waits += [(unclaimed.oldest(tx, kind), ms) for kind, ms in _patience(keep_mail_ms).items()]
    return min((since + ms for since, ms in waits if since is not None), default=None)


def sweep(tx: Transaction, keep_mail_ms: int) -> int:
    """Returns how many messages died. More than a batch of them leaves `next_due` in the past."""
    for peer_id in roster.silent_since(tx, tx.now - REMOVE_AFTER):
        roster.remove(tx, peer_id)
    lost: dict[tuple[str, str], list[int]] = {}
    for kind, ms in _patience(keep_mail_ms).items():
        until = max(0, tx.now - ms)
        for message, addressee in unclaimed.give_up(tx, kind, until, letters.MOST_PER_BATCH):
            sender = letters.letter_of(message).from_id
            lost.setdefault((sender, addressee), []).append(letters.number_of(tx, message))
    for (sender, addressee), numbers in lost.items():
        _tell(tx, sender, addressee, numbers)
    return sum(map(len, lost.values()))


def _patience(keep_mail_ms: int) -> dict[unclaimed.Kind, int]:
    return {"left": keep_mail_ms, "relayed": KEEP_RELAYED, "nameless": 0}


def _tell(tx: Transaction, sender: str, addressee: str, numbers: list[int]) -> None:
    # A sender such as `cli` is no id, and must not be taken for a peer's name.
    if not (roster.get(tx, sender) or roster.former(tx, sender)):
        return
    text = (
        f"Undeliverable: {addressee} is gone and did not acknowledge your mail. "
        f"Message ids: {', '.join(map(str, numbers))}."
    )
    letters.send(tx, sender, Letter(mailbox.SYSTEM, "broker", text), reply=True)
