"""Puts kicks and reports into a cap's mailbox, and takes one back out."""

from pathlib import Path

import msgspec

from bantou_tx.agents import directory, turns
from bantou_tx.agents.guards import holds
from bantou_tx.agents.role import Role
from bantou_tx.agents.turn import leases, settlement
from bantou_tx.caps import state_file, wire
from bantou_tx.mail import mailbox
from bantou_tx.peers import roster
from bantou_tx.store import Transaction

CENTER_FILE = "logs/center.json"
OPERATOR = "cli"
"""The center of a cap that was last kicked by someone who is no peer."""


class Center(msgspec.Struct):
    center_id: str


def enrol(tx: Transaction, cap_id: str, folder: Path) -> None:
    """A cap exists from its first use. One that the original made brings its center along."""
    if directory.get(tx, wire.address(cap_id)):
        return
    directory.add(tx, wire.address(cap_id), "cap", None, "idle_cached", "", state_file.RUNTIME)
    try:
        center = msgspec.json.decode((folder / CENTER_FILE).read_bytes(), type=Center).center_id
    except (OSError, ValueError):
        center = None
    tx.execute("INSERT INTO caps (id, center) VALUES (?, ?)", cap_id, center)


def center_of(tx: Transaction, cap_id: str) -> str:
    return tx.value("SELECT center FROM caps WHERE id = ?", cap_id) or OPERATOR


def kick(tx: Transaction, cap_id: str, folder: Path, job: wire.Kick, sender: str) -> int:
    """Its sender becomes the cap's center, who gets the results of reports."""
    address = wire.address(cap_id)
    mailbox.require_room(tx, address)
    enrol(tx, cap_id, folder)
    center = OPERATOR if sender == mailbox.HUMAN else sender.removeprefix(roster.PREFIX)
    if center != center_of(tx, cap_id):
        tx.execute("UPDATE caps SET center = ? WHERE id = ?", center, cap_id)
        _address_reports(tx, cap_id, f"mailbox = ? AND kind = 'report' AND {mailbox.OPEN}", address)
    return mailbox.post(tx, address, sender, "kick", job)


def report(tx: Transaction, cap_id: str, folder: Path, job: wire.WorkerReport) -> None:
    address = wire.address(cap_id)
    mailbox.require_room(tx, address)
    enrol(tx, cap_id, folder)
    # A worker that has finished or asked speaks again only if a turn of the cap starts it again,
    # which takes a tool. So such reports join that turn's chain, and a ring of them is noticed.
    tx.turn = None if job.kind == "progress" else turns.last_with_tools(tx, address)
    seq = mailbox.post(tx, address, f"worker:{job.worker_id}", "report", job)
    _address_reports(tx, cap_id, "seq = ?", seq)


def _address_reports(tx: Transaction, cap_id: str, where: str, key: object) -> None:
    center = center_of(tx, cap_id)
    reply_to = mailbox.HUMAN if center == OPERATOR else roster.address(center)
    tx.execute(f"UPDATE messages SET reply_to = ? WHERE {where}", reply_to, key)


def stop(tx: Transaction, role: Role) -> bool:
    """Stop the cap's turn, or the one that it is waiting to begin. Later ones still run."""
    entry = directory.get(tx, role.address)
    if entry is None:
        return False
    if turns.request_stop(tx, role.address, "stopped"):
        return True
    waiting = mailbox.peek(tx, role.address, 1)
    if waiting:
        turn = leases.unrun(tx, entry, waiting)
        settlement.settle(tx, role, turn.id, settlement.TurnReport("stopped"))
        holds.release(tx, "backoff", scope=role.address)
    return bool(waiting)
