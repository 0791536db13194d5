"""The bodies of `/mesh/sync`. What only our own brokers understand is under the key `bantou`."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct, field

from bantou_tx.messenger import wire
from bantou_tx.peers import definitions, letters, protocols

T = TypeVar("T")

PATH = "/mesh/sync"

Id = Annotated[str, Meta(min_length=1, max_length=256)]
Port = Annotated[int, Meta(ge=1, le=65535)]
Claims = Annotated[list[Raw], Meta(max_length=protocols.MOST_DEFINITIONS)]


class MeshPeer(Struct):
    id: Id
    registered_at: Annotated[datetime, Meta(tz=True)]
    pid: wire.Pid = 0
    name: wire.Name = ""
    hostname: wire.Name = ""
    cwd: wire.Directory = ""
    git_root: wire.Directory | None = None
    tty: wire.Name | None = None
    summary: wire.Summary = ""
    protocols: Claims = []
    team: bool = False


class Protocol(definitions.Declaration):
    definition: Any


class Envelope(Struct, omit_defaults=True):
    to: letters.Addressee
    from_hostname: wire.Name | None = None
    """Only if the sender is a peer, and so can be answered."""
    kind: wire.Name = "message"
    steer: bool = False
    is_json: bool = False
    chain: Annotated[int, Meta(ge=0, le=2**16)] | None = None


class MeshMessage(wire.WireMail, kw_only=True):
    id: wire.Number
    to_id: Id
    bantou: Envelope | None = None


class Roster(Struct, kw_only=True, omit_defaults=True):
    """Items stay undecoded, so that a bad one costs only itself."""

    peers: list[Raw] | None = None
    """Left out if the other side holds the current ones."""
    protocols: list[Raw] = []


class Digests(Struct):
    roster: wire.Name
    holds: wire.Name
    """The digest of the other side's roster, as this side has it."""


class RequestState(Digests):
    port: Port
    tls: bool
    to: wire.Name | None
    """The broker that the mail is for."""
    after: wire.Number
    """The last letter that it took from us."""


class ReplyState(Digests):
    received: wire.Number
    oldest_open: wire.Number | None


class SyncRequest(Roster, kw_only=True):
    sender: wire.Name = field(name="from", default="")
    messages: list[Raw] | None = None
    bantou: RequestState | None = None


class SyncReply(Roster, kw_only=True):
    id: Id
    accepted: list[Any]
    bantou: ReplyState | None = None


def well_formed(items: Iterable[Raw], shape: type[T]) -> Iterator[T]:
    """The original broker passes on whatever its clients gave it."""
    for item in items:
        with suppress(msgspec.MsgspecError, UnicodeError, RecursionError):
            yield msgspec.json.decode(item, type=shape)


def raw(value: object) -> Raw:
    return Raw(msgspec.json.encode(value))
