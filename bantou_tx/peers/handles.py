"""`name@host`: how a person or an agent names a peer, on this broker or another."""

from bantou_tx.errors import Conflict, Missing, did_you_mean
from bantou_tx.peers import brokers, roster
from bantou_tx.peers.roster import FormerPeer, Peer
from bantou_tx.store import Transaction

UNREGISTERED = "unregistered"
"""In place of a host, for a sender that is no peer and so cannot be answered."""


def of(tx: Transaction, peer_id: str, claimed_name: str) -> str:
    """A handle that `resolve` leads back to this peer, or to its heir."""
    peer = roster.known(tx, peer_id)
    if peer is None:
        return f"{claimed_name or peer_id}@{UNREGISTERED}"
    host = peer.origin or brokers.own(tx)[0]
    rivals = [each for each in _named(tx, peer.name, host) if each.id != peer.id]
    is_plain = 0 < len(peer.name) <= 64 and peer.name.isprintable() and not rivals
    return f"{peer.name if is_plain else peer.id}@{host}"


def resolve(tx: Transaction, handle: str) -> Peer | FormerPeer:
    """Before the @ is a name or an id. After it is a broker's id, or the peer's host name."""
    name, _, host = handle.rpartition("@")
    origin = _origin(tx, host)
    by_id = roster.known(tx, name)
    if by_id and (by_id.origin == origin or by_id.hostname == host):
        return by_id
    if peer := sole(tx, handle, _named(tx, name, host)):
        return peer
    if former := roster.formerly_named(tx, name, host, origin):
        return former
    known = (f"{each.name}@{each.origin or brokers.own(tx)[0]}" for each in roster.live(tx))
    raise Missing(f'Peer "{handle}" not found (no id or name matches){did_you_mean(handle, known)}')


def sole(tx: Transaction, asked_for: str, namesakes: list[Peer]) -> Peer | None:
    """A silent peer counts only if no namesake is live."""
    meant = [peer for peer in namesakes if roster.is_live(tx, peer)] or namesakes
    if len(meant) > 1:
        choices = ", ".join(f"{peer.id}@{peer.hostname}" for peer in meant)
        raise Conflict(f'Name "{asked_for}" is ambiguous: {choices}')
    return meant[0] if meant else None


def _named(tx: Transaction, name: str, host: str) -> list[Peer]:
    """Brokers may share a machine, so their ids come before host names."""
    namesakes, origin = roster.named(tx, name), _origin(tx, host)
    on_broker = [peer for peer in namesakes if peer.origin == origin]
    is_broker = origin == roster.HERE or brokers.get(tx, origin)
    return on_broker if is_broker else [peer for peer in namesakes if peer.hostname == host]


def _origin(tx: Transaction, host: str) -> str:
    return roster.HERE if brokers.is_own(tx, host) else host
