"""The team's mail with peers: clients of this broker, and the agents and clients of other hosts."""

from msgspec import json

from bantou_tx.agents import turns
from bantou_tx.agents.guards import chains
from bantou_tx.errors import Forbidden
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import HUMAN
from bantou_tx.peers import letters, residents, roster
from bantou_tx.peers.letters import Letter
from bantou_tx.peers.roster import FormerPeer, Peer
from bantou_tx.store import Transaction


def send(
    tx: Transaction, to: Peer | FormerPeer, sender: str, kind: str, payload: object, steer: bool
) -> int:
    """`sender` is a team agent or `human`. Returns the message's `seq`."""
    if to.name == roster.SERVER_NAME and sender != HUMAN:
        raise Forbidden(f"only the operator and messenger clients may command {to.name}")
    seq = letters.hand(tx, to, letter(tx, sender, kind, payload, steer)).seq
    if tx.turn:
        tx.execute(
            "UPDATE messages SET awaits_answer = FALSE WHERE turn = ? AND reply_to IN (?, ?)",
            *(tx.turn, roster.address(to.id), roster.address(_predecessor_in_turn(tx, to))),
        )
    return seq


def interrupt_for(tx: Transaction, seq: int) -> None:
    """Call this for a letter that has arrived: it may be a steer."""
    message = mailbox.get(tx, seq)
    if message and message.priority == mailbox.STEER:
        turns.request_stop(tx, message.mailbox, "steered")


def letter(tx: Transaction, sender: str, kind: str, payload: object, steer: bool = False) -> Letter:
    is_json = not isinstance(payload, str)
    text = json.encode(payload).decode() if is_json else str(payload)
    chain = None if sender == HUMAN else chains.carried(tx)
    sender_id = residents.ensure(tx, sender)
    return Letter(sender_id, sender, text, kind=kind, steer=steer, is_json=is_json, chain=chain)


def _predecessor_in_turn(tx: Transaction, to: Peer | FormerPeer) -> str:
    """A client may have registered anew since it wrote."""
    for address in tx.column("SELECT DISTINCT reply_to FROM messages WHERE turn = ?", tx.turn):
        former = address and roster.former(tx, address.removeprefix(roster.PREFIX))
        if former and (former.name, former.hostname) == (to.name, to.hostname):
            return former.id
    return to.id
