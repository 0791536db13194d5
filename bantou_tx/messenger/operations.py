"""What the operator may ask about the messenger."""

from bantou_tx.mail import mailbox, roster
from bantou_tx.messenger import wire
from bantou_tx.operations.declare import OPERATOR, Caller, Params, operation
from bantou_tx.store import Transaction


@operation("peer.list", callers=OPERATOR, reads=True)
def list_peers(tx: Transaction, caller: Caller, params: Params) -> object:
    """List the messenger's live peers, and how much mail waits for each."""
    return {
        "peers": [
            wire.peer(tx, peer)
            | {"resident": peer.resident, "waiting": mailbox.depth(tx, _mailbox(peer))}
            | ({"origin": peer.origin} if peer.origin else {})
            for peer in roster.live(tx)
        ]
    }


def _mailbox(peer: roster.Peer) -> str:
    return peer.name if peer.team and peer.resident else roster.address(peer.id)
