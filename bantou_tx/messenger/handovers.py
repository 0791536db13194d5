"""Batches that are leased to a poll whose reply has not left yet.

The store cannot tell whether a daemon died just before or just after it wrote a reply. The next
one offers such a batch again, since a repeat is better than a loss.
"""

from msgspec import json

from bantou_tx.peers import letters
from bantou_tx.peers.letters import Numbered
from bantou_tx.store import Transaction, facts

PREFIX = "handover:"


def begin(tx: Transaction, peer_id: str) -> list[Numbered]:
    if batch := letters.deliver(tx, peer_id):
        facts.put(tx, _name(batch), _lease(batch))
    return batch


def complete(tx: Transaction, batch: list[Numbered]) -> None:
    if batch:
        tx.execute("DELETE FROM facts WHERE name = ?", _name(batch))


def undo(tx: Transaction, batch: list[Numbered]) -> None:
    if batch:
        letters.take_back(tx, *_lease(batch))
    complete(tx, batch)


def undo_all(tx: Transaction) -> None:
    for text in tx.column("SELECT value FROM facts WHERE name LIKE ?", f"{PREFIX}%"):
        letters.take_back(tx, *json.decode(text))
    tx.execute("DELETE FROM facts WHERE name LIKE ?", f"{PREFIX}%")


def _lease(batch: list[Numbered]) -> tuple[str, list[int]]:
    return batch[0].message.mailbox, [item.message.seq for item in batch]


def _name(batch: list[Numbered]) -> str:
    return f"{PREFIX}{batch[0].message.seq}"
