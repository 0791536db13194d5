"""The peers that stand for team agents and for the operator."""

import os
import socket

from bantou_tx.mail import mailbox
from bantou_tx.peers import roster
from bantou_tx.store import Transaction


def ensure(tx: Transaction, name: str) -> str:
    """Returns the peer's id, which outlasts restarts."""
    pid, hostname = os.getpid(), socket.gethostname()
    if peer := find(tx, name):
        if (peer.pid, peer.hostname) != (pid, hostname):
            tx.execute(
                "UPDATE peers SET pid = ?, hostname = ? WHERE id = ?", pid, hostname, peer.id
            )
        return peer.id
    summary = "the operator's inbox" if name == mailbox.HUMAN else "a team agent"
    return roster.register(
        tx, pid=pid, hostname=hostname, name=name, summary=summary, resident=True, team=True
    )


def remove(tx: Transaction, name: str) -> None:
    if peer := find(tx, name):
        roster.remove(tx, peer.id)


def find(tx: Transaction, name: str) -> roster.Peer | None:
    return next((peer for peer in roster.named_here(tx, name) if peer.team), None)
