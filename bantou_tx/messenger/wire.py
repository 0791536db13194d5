"""The shapes in which agent-messenger 0.10.0 sends and shows peers, messages and protocols."""

from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, structs

from bantou_tx.peers import letters, protocols, roster
from bantou_tx.store import Transaction, idempotency
from bantou_tx.times import to_iso

VERSION = "0.10.0"

Name = Annotated[str, Meta(max_length=256)]
Directory = Annotated[str, Meta(max_length=4096)]
Summary = Annotated[str, Meta(max_length=16384)]
# The desktop reads every listed pid as an unsigned integer, so one bad pid would blind it.
Pid = Annotated[int, Meta(ge=0, lt=2**32)]
Number = Annotated[int, Meta(ge=0, le=2**53)]
Batch = Meta(max_length=letters.MOST_PER_BATCH)
Claims = Annotated[list[Any], Meta(max_length=protocols.MOST_DEFINITIONS)] | None


class Register(Struct):
    pid: Pid
    hostname: Name | None = None
    cwd: Directory = ""
    git_root: Directory | None = None
    tty: Name | None = None
    summary: Summary = ""
    name: Name = ""
    protocols: Claims = None


class AsPeer(Struct):
    id: str


class Heartbeat(AsPeer):
    protocols: Claims = None


class SetName(AsPeer):
    name: Name = ""


class SetSummary(AsPeer):
    summary: Summary = ""


class Acknowledge(AsPeer):
    message_ids: Annotated[list[Number], Batch] = []


class SetProtocol(AsPeer):
    name: str = ""
    version: str = ""
    hash: str = ""
    definition: Any = None


class UnsetProtocol(AsPeer):
    name: Any = None


class GetProtocol(Struct):
    name: str
    version: str | None = None


class ListPeers(Struct):
    scope: str | None = None
    hostname: str | None = None
    cwd: str | None = None
    git_root: str | None = None
    exclude_id: str | None = None
    protocol: str | None = None
    version: str | None = None


class SendMessage(Struct, rename={"idempotency_key": "idempotencyKey"}):
    """A bad `mode` or `meta` is refused with status 200, and only once `to` is known to be good."""

    to: Name
    text: str = ""
    mode: Any = "pull"
    from_id: Name = "cli"
    from_name: Name = ""
    meta: Any = UNSET
    idempotency_key: idempotency.Key | None = None


class WireMail(Struct, kw_only=True):
    """A message as another broker hands it over."""

    from_id: Name = "cli"
    from_name: Name = ""
    text: str = ""
    mode: letters.Mode = "pull"
    meta: letters.Meta | None = None
    sent_at: Name | None = None

    def letter(self) -> letters.Letter:
        return letters.Letter(
            self.from_id, self.from_name, self.text, self.mode, self.meta, self.sent_at
        )


class Relayed(WireMail, kw_only=True):
    to_name: Name | None = None
    to_hostname: Name | None = None


class Relay(Struct):
    messages: Annotated[list[Relayed], Batch] = []


def peer(tx: Transaction, peer: roster.Peer) -> dict[str, Any]:
    shown = structs.asdict(peer)
    del shown["resident"], shown["team"], shown["origin"]
    shown |= {"registered_at": to_iso(peer.registered_at), "last_seen": to_iso(peer.last_seen)}
    if declared := protocols.declared_by(tx, peer.id):
        shown["protocols"] = declared
    return shown


def messages(peer_id: str, batch: list[letters.Numbered]) -> dict[str, Any]:
    return {"messages": [_delivered(peer_id, item) for item in batch]}


def protocol(registered: protocols.Registered) -> dict[str, Any]:
    return structs.asdict(registered) | {"registered_at": to_iso(registered.registered_at)}


def message(number: int, letter: letters.Letter, to_id: str, posted_at: int) -> dict[str, Any]:
    shown = {
        "id": number,
        "from_id": letter.from_id,
        "from_name": letter.from_name,
        "to_id": to_id,
        "text": letter.text,
        "mode": letter.mode,
        "sent_at": letter.sent_at or to_iso(posted_at),
        "delivered": 0,
        "acknowledged": 0,
    }
    return shown | ({"meta": letter.meta} if letter.meta else {})


def _delivered(peer_id: str, item: letters.Numbered) -> dict[str, Any]:
    letter = letters.letter_of(item.message)
    shown = message(item.number, letter, peer_id, item.message.sent_at) | {"delivered": 1}
    return shown | ({"mesh_key": letter.mesh_key} if letter.mesh_key else {})
