"""Mail that waits for a peer of some name to appear.

It stays in the mailbox that it was posted to, which nobody polls, until it is handed over.
"""

from typing import Literal

from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import OPEN, Message
from bantou_tx.store import Transaction

Kind = Literal["left", "relayed", "nameless"]
"""left: its peer was removed. relayed: another broker sent it. nameless: nobody can claim it."""

RECORDED = "message.unclaimed"

_INSERT = "INSERT INTO unclaimed (message, name, hostname, kind, since)"
_ADDRESSED = "name = ? AND kind = ? AND hostname = ?"


def add(
    tx: Transaction, seq: int, name: str, hostname: str, kind: Kind, since: int | None = None
) -> None:
    tx.execute(f"{_INSERT} VALUES (?, ?, ?, ?, ?)", seq, name, hostname, kind, since or tx.now)
    tx.record(RECORDED, name=name, hostname=hostname, count=1)


def add_mailbox(tx: Transaction, address: str, name: str, hostname: str) -> None:
    """Everything that its peer has not acknowledged will be offered again."""
    in_state = f"mailbox = ? AND state = ? AND {OPEN}"
    tx.execute(f"UPDATE messages SET state = 'waiting' WHERE {in_state}", address, "leased")
    if count := tx.execute(
        f"{_INSERT} SELECT seq, ?, ?, ?, ? FROM messages WHERE {in_state}",
        *(name, hostname, "left" if name else "nameless", tx.now),
        *(address, "waiting"),
    ):
        tx.record(RECORDED, address, name=name, hostname=hostname, count=count)


def exists(tx: Transaction, name: str) -> bool:
    return bool(tx.row("SELECT 1 FROM unclaimed WHERE name = ? LIMIT 1", name))


def change_host(tx: Transaction, name: str, old: str, new: str) -> None:
    tx.execute(f"UPDATE unclaimed SET hostname = ? WHERE {_ADDRESSED}", new, name, "left", old)


def hand_over(tx: Transaction, name: str, hostname: str, kind: Kind, to: str) -> None:
    """The messages keep their `seq`, and so their order."""
    key = (name, kind, hostname)
    first = tx.value(f"SELECT min(message) FROM unclaimed WHERE {_ADDRESSED}", *key)
    if first is None:
        return
    count = tx.execute(
        "UPDATE messages SET mailbox = ? WHERE state = 'waiting'"
        f" AND seq IN (SELECT message FROM unclaimed WHERE {_ADDRESSED})",
        to,
        *key,
    )
    tx.execute(f"DELETE FROM unclaimed WHERE {_ADDRESSED}", *key)
    if count and (message := mailbox.get(tx, first)):
        # One row for them all wakes whoever reads the mailbox.
        detail = {"message": first, "sender": message.sender, "type": message.kind, "steer": False}
        tx.record("message.posted", to, **detail, forwarded=count)


def oldest(tx: Transaction, kind: Kind) -> int | None:
    """Since when the oldest has waited."""
    since: int | None = tx.value("SELECT min(since) FROM unclaimed WHERE kind = ?", kind)
    return since


def give_up(tx: Transaction, kind: Kind, until: int, limit: int) -> list[tuple[Message, str]]:
    """Bury a batch of what has waited since `until` or longer. Each comes with its addressee."""
    buried: list[tuple[Message, str]] = []
    room = mailbox.MOST_BYTES_PER_BATCH
    for seq, name, hostname in tx.rows(
        "SELECT message, name, hostname FROM unclaimed WHERE kind = ? AND since <= ?"
        " ORDER BY since, message LIMIT ?",
        kind,
        until,
        limit,
    ):
        tx.execute("DELETE FROM unclaimed WHERE message = ?", seq)
        message = mailbox.get(tx, seq)
        # A peer may still acknowledge its mail after it was removed.
        if message and message.state == "waiting":
            buried.append((message, f"{name}@{hostname}" if name else message.mailbox))
            if (room := room - len(message.body)) < 0:
                break
    mailbox.move(tx, [message for message, _ in buried], "dead")
    return buried
