"""Every POST route but the poll, each as one rule that turns a body into its reply."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, get_args, get_type_hints

import msgspec
from msgspec import UNSET, structs

from bantou_tx.errors import Invalid, OverLimit
from bantou_tx.messenger import wire
from bantou_tx.peers import definitions, letters, protocols, roster
from bantou_tx.store import Transaction, idempotency

Rule = Callable[[Transaction, Any], object]

OK = {"ok": True}


class Route(NamedTuple):
    rule: Rule
    body: type
    reads: bool
    says_ok: bool
    """Its clients look for `ok`, and expect a refusal to come with status 200."""


ROUTES: dict[str, Route] = {}


def route(name: str, *, reads: bool = False, says_ok: bool = True) -> Callable[[Rule], Rule]:
    def declare(rule: Rule) -> Rule:
        ROUTES[name] = Route(rule, get_type_hints(rule)["body"], reads, says_ok)
        return rule

    return declare


@route("register", says_ok=False)
def register(tx: Transaction, body: wire.Register) -> object:
    fields = structs.asdict(body)
    claims = fields.pop("protocols")
    peer_id = roster.register(tx, **fields)
    protocols.adopt(tx, peer_id, claims or ())
    return {"id": peer_id}


@route("heartbeat")
def heartbeat(tx: Transaction, body: wire.Heartbeat) -> object:
    roster.heartbeat(tx, roster.require_client(tx, body.id, "unknown peer (re-register)"))
    protocols.adopt(tx, body.id, body.protocols or ())
    resend = protocols.undefined(tx, body.id)
    return {**OK, "resend": resend} if resend else OK


@route("set-name")
def set_name(tx: Transaction, body: wire.SetName) -> object:
    roster.rename(tx, roster.require_client(tx, body.id), body.name)
    return OK


@route("set-summary")
def set_summary(tx: Transaction, body: wire.SetSummary) -> object:
    roster.set_summary(tx, roster.require_client(tx, body.id), body.summary)
    return OK


@route("unregister")
def unregister(tx: Transaction, body: wire.AsPeer) -> object:
    if roster.client(tx, body.id):
        roster.remove(tx, body.id)
    return OK


@route("list-peers", reads=True, says_ok=False)
def list_peers(tx: Transaction, body: wire.ListPeers) -> object:
    peers = [p for p in roster.live(tx) if p.id != body.exclude_id and _in_scope(p, body)]
    return [wire.peer(tx, peer) for peer in peers if _serves(tx, peer, body)]


@route("send-message")
def send_message(tx: Transaction, body: wire.SendMessage) -> object:
    def send() -> object:
        letters.recipient(tx, body.to, body.from_id)
        return {**OK, **structs.asdict(letters.send(tx, body.to, _letter(body)))}

    return idempotency.once(tx, f"send-message:{body.from_id}", body.idempotency_key, send)


@route("get-buffered-messages", reads=True, says_ok=False)
def get_buffered_messages(tx: Transaction, body: wire.AsPeer) -> object:
    return wire.messages(body.id, letters.delivered(tx, body.id))


@route("acknowledge-messages")
def acknowledge_messages(tx: Transaction, body: wire.Acknowledge) -> object:
    letters.acknowledge(tx, body.id, body.message_ids)
    return OK


@route("relay-messages")
def relay_messages(tx: Transaction, body: wire.Relay) -> object:
    outcomes = Counter(delivered=0, queued=0, dropped=0)
    copies: Counter[str] = Counter()
    for item in body.messages:
        # A broker that missed our answer relays again. Equal items in one batch are no repeats.
        digest = hashlib.sha256(msgspec.json.encode(item)).hexdigest()
        copies[digest] += 1
        key = f"{digest}:{copies[digest]}" if item.sent_at else None
        outcomes[_relay(tx, item, key)] += 1
    return {**OK, **outcomes}


@route("set-protocol")
def set_protocol(tx: Transaction, body: wire.SetProtocol) -> object:
    roster.require_client(tx, body.id)
    protocols.declare(tx, body.id, body.name, body.version, body.hash, body.definition)
    return OK


@route("unset-protocol")
def unset_protocol(tx: Transaction, body: wire.UnsetProtocol) -> object:
    roster.require_client(tx, body.id)
    name = body.name
    if name is not None and not (isinstance(name, str) and re.match(definitions.NAME, name)):
        raise Invalid("invalid name")
    return {**OK, "removed": protocols.withdraw(tx, body.id, name)}


@route("get-protocol", reads=True)
def get_protocol(tx: Transaction, body: wire.GetProtocol) -> object:
    registered, servers = protocols.find(tx, body.name, body.version)
    return {**OK, "protocol": wire.protocol(registered), "servers": servers}


def _in_scope(peer: roster.Peer, wanted: wire.ListPeers) -> bool:
    match wanted.scope:
        case "host" if wanted.hostname:
            return peer.hostname == wanted.hostname
        case "repo" if wanted.git_root:
            return peer.git_root == wanted.git_root
        case "repo" | "directory":
            return peer.cwd == wanted.cwd
        case _:
            return True


def _serves(tx: Transaction, peer: roster.Peer, wanted: wire.ListPeers) -> bool:
    return not wanted.protocol or any(
        declared.name == wanted.protocol and wanted.version in (None, "", declared.version)
        for declared in protocols.declared_by(tx, peer.id)
    )


def _letter(body: wire.SendMessage) -> letters.Letter:
    if body.mode not in get_args(letters.Mode):
        raise Invalid(f"invalid mode: {body.mode}")
    try:
        meta = None if body.meta is UNSET else msgspec.convert(body.meta, letters.Meta)
    except msgspec.ValidationError as error:
        raise Invalid(
            "invalid meta: expected {protocol: string, version: string}, "
            "each at most 128 characters"
        ) from error
    return letters.Letter(body.from_id, body.from_name, body.text, body.mode, meta)


def _relay(tx: Transaction, item: wire.Relayed, key: str | None) -> str:
    if not item.to_name:
        return "dropped"
    relay = partial(letters.relay, tx, item.to_name, item.to_hostname or "", item.letter())
    try:
        return str(idempotency.once(tx, "relay-messages", key, relay))
    except OverLimit:
        return "dropped"
