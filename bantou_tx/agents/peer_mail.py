"""The team's mail with peers: clients of this broker, and the agents and clients of other hosts."""

from msgspec import json

from bantou_tx.agents import turns
from bantou_tx.agents.guards import chains
from bantou_tx.agents.turns import Turn
from bantou_tx.errors import Forbidden, Refusal
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import HUMAN, Message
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
    letter = _letter(tx, sender, payload)
    letter.kind, letter.steer = kind, steer
    seq = letters.hand(tx, to, letter).seq
    if tx.turn:
        tx.execute(
            "UPDATE messages SET awaits_answer = FALSE"
            " WHERE turn = ? AND from_peer IS NOT NULL AND from_peer IN (?, ?)",
            *(tx.turn, to.id, _predecessor_in_turn(tx, to)),
        )
    return seq


def awaiting(tx: Transaction, messages: list[Message]) -> dict[str, str]:
    """The handles of those who are owed the turn's closing text, by peer id. None is an agent."""
    owed = "SELECT from_peer FROM messages WHERE seq = ? AND awaits_answer"
    from_peers = (message for message in messages if "@" in message.sender)
    return {peer: each.sender for each in from_peers if (peer := tx.value(owed, each.seq))}


def answer(tx: Transaction, turn: Turn, done: list[Message]) -> None:
    if turn.outcome != "completed" or not turn.result.strip():
        return
    for peer_id in awaiting(tx, done):
        try:
            tx.attempt(letters.send, tx, peer_id, _letter(tx, turn.agent, turn.result), reply=True)
        except Refusal as refusal:
            tx.record("agent.unanswered", turn.agent, to=peer_id, why=str(refusal))


def interrupt_for(tx: Transaction, seq: int) -> None:
    """Call this for a letter that has arrived: it may be a steer."""
    message = mailbox.get(tx, seq)
    if message and message.priority == mailbox.STEER:
        turns.request_stop(tx, message.mailbox, "steered")


def _letter(tx: Transaction, sender: str, payload: object) -> Letter:
    text = payload if isinstance(payload, str) else json.encode(payload).decode()
    letter = Letter(residents.ensure(tx, sender), sender, text)
    letter.is_json = not isinstance(payload, str)
    letter.chain = None if sender == HUMAN else chains.carried(tx)
    return letter


def _predecessor_in_turn(tx: Transaction, to: Peer | FormerPeer) -> str:
    """A client may have registered anew since it wrote."""
    for peer_id in tx.column("SELECT DISTINCT from_peer FROM messages WHERE turn = ?", tx.turn):
        former = roster.former(tx, peer_id)
        if former and (former.name, former.hostname) == (to.name, to.hostname):
            return former.id
    return to.id
