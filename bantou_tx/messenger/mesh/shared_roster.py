"""The list of our peers that other brokers get. It is cached, so not every sync reads it."""

import hashlib

from msgspec import Raw, Struct, json

from bantou_tx import times
from bantou_tx.messenger import wire
from bantou_tx.messenger.mesh import shapes
from bantou_tx.peers import definitions, protocols, roster
from bantou_tx.store import Change, Store, Transaction

MOST_BYTES = 3 * 1024 * 1024
"""With a batch of mail, it must fit the limit of a request's body."""
FRESH_FOR = 4 * times.SECOND
"""The cache must also expire, since a peer that falls silent writes nothing to the journal."""


class SharedRoster(Struct):
    digest: str
    peers: list[Raw]
    protocols: list[Raw]

    def show(self, body: shapes.Roster, holds: str | None) -> None:
        if holds != self.digest:
            body.peers, body.protocols = self.peers, self.protocols


class RosterCache:
    """Keeps the shared roster until a peer changes or a few seconds pass."""

    def __init__(self, store: Store, clock: times.Clock) -> None:
        self._store = store
        self._clock = clock
        self._kept: SharedRoster | None = None
        self._read_at = self._changes = 0

    def notice(self, changes: list[Change]) -> bool:
        """Says whether it has changed."""
        if changed := any(change.kind.startswith(("peer.", "protocol.")) for change in changes):
            self._kept = None
            self._changes += 1
        return changed

    async def current(self) -> SharedRoster:
        now, changes = times.now(self._clock), self._changes
        if self._kept and 0 <= now - self._read_at < FRESH_FOR:
            return self._kept
        shared = await self._store.read(_read)
        if changes == self._changes:
            self._kept, self._read_at = shared, now
        return shared


def _read(tx: Transaction) -> SharedRoster:
    shared, digest, room = SharedRoster("", [], []), hashlib.sha256(), MOST_BYTES
    declared: dict[str, definitions.Declaration] = {}
    for peer in roster.of_broker(tx, roster.HERE):
        shown = wire.peer(tx, peer)
        if peer.team:
            shown["team"] = True
        if roster.is_live(tx, peer) and len(item := shapes.raw(shown)) <= room:
            room -= len(item)
            shared.peers.append(item)
            digest.update(json.encode({**shown, "last_seen": None}))
            declared |= {each.hash: each for each in shown.get("protocols", ())}
    for declaration in declared.values():
        registered = protocols.definition_of(tx, declaration.name, declaration.version)
        if not (registered and registered.hash == declaration.hash):
            continue
        if len(item := shapes.raw(wire.protocol(registered))) <= room:
            room -= len(item)
            shared.protocols.append(item)
            digest.update(registered.hash.encode())
    shared.digest = digest.hexdigest()
    return shared
