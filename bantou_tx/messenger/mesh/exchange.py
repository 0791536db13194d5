"""One sync, as rules: the caller offers, the other broker receives, and the caller concludes."""

from msgspec import Raw, Struct, structs

from bantou_tx import times
from bantou_tx.agents import peer_mail
from bantou_tx.errors import OverLimit
from bantou_tx.messenger import wire
from bantou_tx.messenger.mesh import shapes
from bantou_tx.peers import (
    arrivals,
    brokers,
    definitions,
    letters,
    outbox,
    remote_peers,
    roster,
)
from bantou_tx.store import Transaction


class Offer(Struct):
    batch: list[outbox.Outgoing] = []
    messages: list[Raw] = []
    after: int = 0
    holds: str = ""


def offer(tx: Transaction, broker_id: str, is_ours: bool) -> Offer:
    batch = outbox.next_batch(tx, broker_id, knows_heirs=is_ours)
    broker = brokers.get(tx, broker_id)
    return Offer(
        batch,
        [_message(tx, outgoing) for outgoing in batch],
        outbox.last_handed_over(tx, broker_id),
        broker.roster if broker else "",
    )


def receive(
    tx: Transaction, own_id: str, digest: str, request: shapes.SyncRequest
) -> shapes.SyncReply:
    broker, state = brokers.heard_from(tx, request.sender), request.bantou
    _copy_roster(tx, broker, request, state)
    reply = shapes.SyncReply(id=own_id, accepted=[])
    # If we were restored, the caller must first go back to what we have lost.
    if state is None or (state.to == own_id and state.after <= broker.received):
        reply.accepted = _take_mail(tx, broker.id, request.messages or [])
    if state:
        if reply.accepted:
            broker.received = reply.accepted[-1]
            arrivals.set_received(tx, broker.id, broker.received)
        oldest_open = arrivals.oldest_open(tx, broker.id)
        reply.bantou = shapes.ReplyState(digest, broker.roster, broker.received, oldest_open)
    return reply


def conclude(tx: Transaction, url: str, offered: Offer, reply: shapes.SyncReply) -> bool:
    """Says whether another sync might pass on more mail."""
    broker, state = brokers.reached(tx, reply.id, url), reply.bantou
    has_new_peers = _copy_roster(tx, broker, reply, state)
    # The original's answer is whatever it was sent, and may be of any type.
    accepted = {number for number in reply.accepted if isinstance(number, int)}
    outbox.hand_over(tx, offered.batch, accepted, "leased" if state else "settled")
    if state:
        outbox.take_back(tx, broker.id, state.received)
        outbox.release(tx, broker.id, state.oldest_open or state.received + 1)
    return bool(accepted or has_new_peers) and outbox.oldest(tx, broker.id, "waiting") is not None


def _message(tx: Transaction, outgoing: outbox.Outgoing) -> Raw:
    letter = outgoing.letter
    sender = roster.known(tx, letter.from_id)
    envelope = shapes.Envelope(
        outgoing.to,
        sender.hostname if sender and not sender.origin else None,
        *(letter.kind, letter.steer, letter.is_json, letter.chain),
    )
    shown = wire.message(outgoing.number, letter, outgoing.to.id, outgoing.message.sent_at)
    return shapes.raw(shown | {"bantou": envelope})


def _take_mail(tx: Transaction, broker_id: str, items: list[Raw]) -> list[int]:
    accepted: list[int] = []
    for message in shapes.well_formed(items, shapes.MeshMessage):
        envelope = message.bantou
        wanted = envelope.to if envelope else letters.Addressee(message.to_id, "", "")
        if to := arrivals.addressee(tx, wanted, by_name=envelope is not None):
            try:
                tx.attempt(_take, tx, broker_id, to, message)
            except OverLimit:
                # Later mail must not overtake it.
                break
            accepted.append(message.id)
        if len(accepted) == letters.MOST_PER_BATCH:
            break
    return accepted


def _take(
    tx: Transaction,
    broker_id: str,
    to: roster.Peer | roster.FormerPeer,
    message: shapes.MeshMessage,
) -> None:
    letter = structs.replace(message.letter(), mesh_key=f"{broker_id}:{message.id}")
    if envelope := message.bantou:
        letter.kind, letter.steer = envelope.kind, envelope.steer
        letter.is_json, letter.chain = envelope.is_json, envelope.chain
        if envelope.from_hostname is not None and not roster.get(tx, letter.from_id):
            # It came and went between two syncs, and an answer should find its heir.
            gone = roster.FormerPeer(letter.from_id, letter.from_name, envelope.from_hostname)
            roster.remember(tx, structs.replace(gone, origin=broker_id))
    seq = arrivals.take(tx, broker_id, message.id, to, letter)
    if seq and envelope:
        arrivals.follow(tx, broker_id, message.id, seq)
    if seq and letter.steer:
        peer_mail.interrupt_for(tx, seq)


def _copy_roster(
    tx: Transaction,
    broker: brokers.OtherBroker,
    shown: shapes.Roster,
    digests: shapes.Digests | None,
) -> bool:
    """Says whether its peers have changed."""
    if shown.peers is None:
        return False
    broker.roster = digests.roster if digests else ""
    peers = [
        _copy(tx, broker.id, peer) for peer in shapes.well_formed(shown.peers, shapes.MeshPeer)
    ]
    changed = remote_peers.replace(tx, broker.id, peers, broker.roster)
    for protocol in shapes.well_formed(shown.protocols, shapes.Protocol):
        remote_peers.define(tx, protocol, protocol.definition)
    return changed


def _copy(tx: Transaction, origin: str, shown: shapes.MeshPeer) -> remote_peers.RemotePeer:
    fields = structs.asdict(shown)
    declarations = list(shapes.well_formed(fields.pop("protocols"), definitions.Declaration))
    fields["registered_at"] = max(0, times.from_datetime(shown.registered_at))
    peer = roster.Peer(**fields, last_seen=tx.now, resident=False, origin=origin)
    return remote_peers.RemotePeer(peer, declarations)
