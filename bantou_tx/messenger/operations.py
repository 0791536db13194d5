"""What the operator may ask about the messenger."""

from typing import Annotated

from msgspec import Meta

from bantou_tx.mail import mailbox
from bantou_tx.messenger import wire
from bantou_tx.operations.declare import OPERATOR, Caller, Params, operation
from bantou_tx.operations.paging import Limit
from bantou_tx.peers import roster
from bantou_tx.store import Transaction


class ShowPeers(Params):
    limit: Annotated[Limit | None, Meta(description="Default: all.")] = None


@operation("peer.list", callers=OPERATOR, reads=True)
def list_peers(tx: Transaction, caller: Caller, params: ShowPeers) -> object:
    """List the messenger's live peers, and how much mail waits for each. Our own come last."""
    peers = sorted(roster.live(tx), key=lambda peer: peer.resident)
    shown = peers[: params.limit]
    return {
        "more": len(shown) < len(peers),
        "peers": [
            wire.peer(tx, peer)
            | {"resident": peer.resident, "waiting": mailbox.depth(tx, _mailbox(peer))}
            | ({"origin": peer.origin} if peer.origin else {})
            for peer in shown
        ],
    }


def _mailbox(peer: roster.Peer) -> str:
    return peer.name if peer.team and peer.resident else roster.address(peer.id)
