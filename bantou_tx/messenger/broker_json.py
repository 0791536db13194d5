"""Imports the broker.json that an agent-messenger broker left in the workspace."""

import json
import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field, structs

from bantou_tx import times
from bantou_tx.errors import StartupError
from bantou_tx.mail import mailbox
from bantou_tx.messenger import wire
from bantou_tx.peers import definitions, letters, message_ids, protocols, roster, unclaimed
from bantou_tx.store import Transaction, facts

_DONE = "messenger.imported"
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")

Moment = Annotated[datetime, Meta(tz=True)]


class SavedPeer(Struct):
    id: str
    registered_at: Moment
    last_seen: Moment
    pid: wire.Pid = 0
    name: str = ""
    hostname: str = ""
    cwd: str = ""
    git_root: str | None = None
    tty: str | None = None
    summary: str = ""
    protocols: list[Any] = []
    origin: str | None = None
    """The other broker, if this is a copy from the mesh."""


class SavedMessage(wire.WireMail, kw_only=True):
    id: wire.Number
    to_id: str
    delivered: int = 0
    acknowledged: int = 0


class SavedPending(wire.Relayed, kw_only=True):
    queued_at: Moment | wire.Number = 0


class SavedProtocol(definitions.Declaration):
    definition: definitions.Definition
    registered_at: Moment


class Saved(Struct):
    peers: list[SavedPeer]
    messages: list[SavedMessage]
    next_number: wire.Number = field(default=1, name="nextMsgId")
    pending: list[SavedPending] = []
    protocols: list[SavedProtocol] = []


def import_once(tx: Transaction, path: Path) -> Saved | None:
    """Returns what was imported, if anything was. The file is left as it is."""
    if facts.get(tx, _DONE) or not (saved := _read(path)):
        return None
    message_ids.skip_to(
        tx, max([saved.next_number, *(message.id + 1 for message in saved.messages)])
    )
    for peer in saved.peers:
        _add_peer(tx, peer, path.parent)
    for it in saved.protocols:
        at = _ms(it.registered_at)
        protocols.store(tx, protocols.Registered(it.name, it.version, it.hash, it.definition, at))
    for message in saved.messages:
        _add_message(tx, message)
    for item in saved.pending:
        if item.to_name:
            since = min(_ms(item.queued_at), tx.now)
            letters.relay(tx, item.to_name, item.to_hostname or "", item.letter(), since)
    for peer in saved.peers:
        if peer.origin:
            roster.remove(tx, peer.id)
    facts.put(tx, _DONE, True)
    return saved


def _read(path: Path) -> Saved | None:
    try:
        # JavaScript can save half a surrogate pair, which only the standard library will parse.
        text = json.dumps(json.loads(path.read_bytes()), ensure_ascii=False)
        return msgspec.json.decode(_LONE_SURROGATE.sub("\ufffd", text), type=Saved)
    except FileNotFoundError:
        return None
    except (OSError, ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise StartupError(
            f"cannot import {path}: {error}; repair it, or move it away to start without its mail"
        ) from error


def _add_peer(tx: Transaction, saved: SavedPeer, workspace: Path) -> None:
    if roster.known(tx, saved.id):
        return
    # The server that owned this workspace named it in its summary. It was a resident.
    resident = not saved.origin and saved.summary == f"{saved.hostname} {workspace}"
    fields = structs.asdict(saved)
    del fields["protocols"], fields["origin"]
    fields["registered_at"] = _ms(saved.registered_at)
    fields["last_seen"] = min(_ms(saved.last_seen), tx.now)
    roster.add(tx, roster.Peer(**fields, resident=resident))
    protocols.adopt(tx, saved.id, saved.protocols)


def _add_message(tx: Transaction, saved: SavedMessage) -> None:
    if saved.acknowledged:
        return
    seq = letters.post(tx, roster.address(saved.to_id), saved.letter(), saved.id)
    if not roster.get(tx, saved.to_id):
        unclaimed.add(tx, seq, "", "", "nameless")
    elif saved.delivered and (message := mailbox.get(tx, seq)):
        mailbox.lease(tx, [message], None)


def _ms(moment: datetime | int) -> int:
    return moment if isinstance(moment, int) else times.from_datetime(moment)
