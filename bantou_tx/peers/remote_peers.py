"""Other brokers' peers, kept in the roster so that they can be listed and written to."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct, structs

from bantou_tx.errors import Refusal
from bantou_tx.peers import brokers, protocols, roster
from bantou_tx.peers.definitions import Declaration
from bantou_tx.store import Transaction


class RemotePeer(Struct):
    peer: roster.Peer
    declarations: list[Declaration]


def replace(tx: Transaction, origin: str, peers: Sequence[RemotePeer], digest: str) -> bool:
    """Says whether any has changed. One that has not keeps its place in the roster."""
    old = {peer.id: peer for peer in roster.of_broker(tx, origin)}
    changed = False
    for remote in peers[: roster.MOST_PEERS]:
        changed |= _keep(tx, remote, old.pop(remote.peer.id, None))
    for peer in old.values():
        _drop(tx, peer)
        roster.remember(tx, roster.FormerPeer.of(peer))
    tx.execute("UPDATE brokers SET roster = ? WHERE id = ? AND roster <> ?", digest, origin, digest)
    if changed or old:
        tx.record(brokers.CHANGED, None, id=origin)
    return changed or bool(old)


def define(tx: Transaction, declaration: Declaration, definition: object) -> None:
    """On a conflict each broker keeps its own."""
    with suppress(Refusal):
        protocols.supply(tx, declaration, definition)


def _keep(tx: Transaction, remote: RemotePeer, known: roster.Peer | None) -> bool:
    """Says whether anything changed."""
    peer = remote.peer
    if known:
        is_same = structs.replace(peer, last_seen=known.last_seen) == known
        if is_same and protocols.declared_by(tx, peer.id) == remote.declarations:
            return False
        _drop(tx, known)
    if roster.get(tx, peer.id) or roster.clients_of_process(tx, peer.pid, peer.hostname):
        return bool(known)
    roster.add(tx, peer)
    protocols.mirror(tx, peer.id, remote.declarations)
    return True


def _drop(tx: Transaction, peer: roster.Peer) -> None:
    tx.execute("DELETE FROM peers WHERE id = ?", peer.id)
