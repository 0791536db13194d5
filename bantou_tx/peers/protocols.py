"""The protocol registry: what each peer declares, and the definitions behind the declarations."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct

from bantou_tx.errors import Missing
from bantou_tx.peers import definitions, roster
from bantou_tx.peers.definitions import Declaration, Definition, ProtocolRefusal
from bantou_tx.store import Transaction

MOST_DEFINITIONS = 256

_LIVE_SERVERS = (
    "FROM declarations d JOIN peers ON peers.id = d.peer WHERE (resident OR last_seen > ?)"
    " AND d.name = definitions.name AND d.version = definitions.version"
    " AND d.hash = definitions.hash"
)


class Registered(Struct):
    name: str
    version: str
    hash: str
    definition: Definition
    registered_at: int


def declare(
    tx: Transaction, peer_id: str, name: str, version: str, hash: str, definition: object
) -> None:
    """Replaces the peer's declaration of that name. `definition` is a `Definition` or its JSON."""
    if not roster.get(tx, peer_id):
        raise Missing("unknown peer")
    checked = definitions.check(name, version, hash, definition)
    _drop_foreign_definition(tx, name, version, hash)
    held = _held_hash(tx, name, version)
    if held not in (None, hash):
        servers = _servers(tx, name, version)
        raise ProtocolRefusal(
            "PROTOCOL_CONFLICT",
            f"{name}@{version} has another definition (hash {held}), served by "
            f"{', '.join(servers)}: change the version, or have each of them unset it",
            existing_hash=held,
            servers=servers,
        )
    declaration = Declaration(name, version, hash)
    if declaration not in declared_by(tx, peer_id):
        withdraw(tx, peer_id, name)
        if not _add(tx, peer_id, declaration):
            raise ProtocolRefusal("LIMIT", f"a peer may declare {MOST_DEFINITIONS} protocols")
    if held is None:
        if tx.value("SELECT count(*) FROM definitions") >= MOST_DEFINITIONS:
            raise ProtocolRefusal("LIMIT", f"the limit is {MOST_DEFINITIONS} definitions")
        store(tx, Registered(name, version, hash, checked, tx.now))


def store(tx: Transaction, protocol: Registered) -> None:
    tx.execute(
        "INSERT INTO definitions (name, version, hash, registered_at, definition)"
        " VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
        *(protocol.name, protocol.version, protocol.hash, protocol.registered_at),
        msgspec.json.encode(protocol.definition).decode(),
    )


def adopt(tx: Transaction, peer_id: str, claims: Iterable[object]) -> None:
    """Add what a client mentions when it registers or beats, skipping whatever does not fit."""
    names = {declaration.name for declaration in declared_by(tx, peer_id)}
    for claim in claims:
        try:
            new = msgspec.convert(claim, Declaration)
        except msgspec.ValidationError:
            continue
        if new.name in names:
            continue
        _drop_foreign_definition(tx, new.name, new.version, new.hash)
        if _held_hash(tx, new.name, new.version) in (None, new.hash):
            _add(tx, peer_id, new)
            names.add(new.name)


def mirror(tx: Transaction, peer_id: str, declarations: Iterable[Declaration]) -> None:
    """Another broker has checked these. They stand even if our definition differs."""
    tx.execute_many(
        "INSERT INTO declarations (peer, name, version, hash) VALUES (?, ?, ?, ?)"
        " ON CONFLICT DO NOTHING",
        [(peer_id, each.name, each.version, each.hash) for each in declarations],
    )


def supply(tx: Transaction, declared: Declaration, definition: object) -> None:
    """Keep another broker's definition, if a peer declares it and we have none."""
    key = (declared.name, declared.version, declared.hash)
    if (
        tx.row("SELECT 1 FROM declarations WHERE name = ? AND version = ? AND hash = ?", *key)
        and _held_hash(tx, declared.name, declared.version) is None
        and tx.value("SELECT count(*) FROM definitions") < MOST_DEFINITIONS
    ):
        store(tx, Registered(*key, definitions.check(*key, definition), tx.now))


def definition_of(tx: Transaction, name: str, version: str) -> Registered | None:
    row = tx.row(
        "SELECT hash, definition, registered_at FROM definitions WHERE name = ? AND version = ?",
        *(name, version),
    )
    if row is None:
        return None
    return Registered(name, version, row[0], msgspec.json.decode(row[1], type=Definition), row[2])


def withdraw(tx: Transaction, peer_id: str, name: str | None = None) -> int:
    """No name means all. Returns how many went; a definition goes with its last declaration."""
    count = tx.execute(
        "DELETE FROM declarations WHERE peer = ? AND name = coalesce(?, name)", peer_id, name
    )
    if count:
        tx.record("protocol.withdrawn", roster.address(peer_id), name=name)
    return count


def declared_by(tx: Transaction, peer_id: str) -> list[Declaration]:
    rows = tx.rows(
        "SELECT name, version, hash FROM declarations WHERE peer = ? ORDER BY position", peer_id
    )
    return [Declaration(*row) for row in rows]


def undefined(tx: Transaction, peer_id: str) -> list[str]:
    """The peer's declarations that have no definition, as `name@version`."""
    return tx.column(
        "SELECT d.name || '@' || d.version FROM declarations d"
        " LEFT JOIN definitions USING (name, version)"
        " WHERE peer = ? AND definitions.hash IS NULL ORDER BY position",
        peer_id,
    )


def find(tx: Transaction, name: str, version: str | None) -> tuple[Registered, int]:
    """A definition, by default the highest version's, and how many live peers serve it."""
    served = tx.column(
        f"SELECT version FROM definitions WHERE EXISTS (SELECT 1 {_LIVE_SERVERS}) AND name = ?",
        tx.now - roster.LIVE_FOR,
        name,
    )
    served.sort(key=definitions.precedence)
    chosen = version or next(reversed(served), "")
    if not (chosen in served and (found := definition_of(tx, name, chosen))):
        wanted = f'Protocol "{name}"' + (f' version "{version}"' if version else "")
        text = f"{wanted} not found (registered versions: {', '.join(served) or 'none'})"
        raise ProtocolRefusal("PROTOCOL_NOT_FOUND", text, versions=served)
    return found, len(_servers(tx, name, chosen))


def _add(tx: Transaction, peer_id: str, new: Declaration) -> bool:
    if tx.value("SELECT count(*) FROM declarations WHERE peer = ?", peer_id) >= MOST_DEFINITIONS:
        return False
    tx.execute(
        "INSERT INTO declarations (peer, name, version, hash) VALUES (?, ?, ?, ?)",
        *(peer_id, new.name, new.version, new.hash),
    )
    tx.record("protocol.declared", roster.address(peer_id), name=new.name, version=new.version)
    return True


def _drop_foreign_definition(tx: Transaction, name: str, version: str, hash: str) -> None:
    """A definition that only other brokers' peers serve does not stand in the way of our own."""
    tx.execute(
        f"DELETE FROM definitions WHERE NOT EXISTS (SELECT 1 {_LIVE_SERVERS} AND origin = '')"
        " AND name = ? AND version = ? AND hash <> ?",
        *(tx.now - roster.LIVE_FOR, name, version, hash),
    )


def _held_hash(tx: Transaction, name: str, version: str) -> str | None:
    """The hash stored for this version. Definitions that no live peer serves are dropped first."""
    tx.execute(
        f"DELETE FROM definitions WHERE NOT EXISTS (SELECT 1 {_LIVE_SERVERS}) AND name = ?",
        tx.now - roster.LIVE_FOR,
        name,
    )
    held: str | None = tx.value(
        "SELECT hash FROM definitions WHERE name = ? AND version = ?", name, version
    )
    return held


def _servers(tx: Transaction, name: str, version: str) -> list[str]:
    ids = tx.column(
        "SELECT peer FROM declarations JOIN definitions USING (name, version, hash)"
        " WHERE name = ? AND version = ? ORDER BY position",
        name,
        version,
    )
    peers = (roster.get(tx, peer_id) for peer_id in ids)
    return [f"{p.name or p.id}@{p.hostname}" for p in peers if p and roster.is_live(tx, p)]
