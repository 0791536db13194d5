"""The messenger's peers: who is registered, who is live, and who inherits a removed one's mail."""

import secrets
import string

from msgspec import Struct, structs

from bantou_tx.errors import Missing, OverLimit
from bantou_tx.peers import unclaimed
from bantou_tx.store import Transaction
from bantou_tx.times import SECOND

LIVE_FOR = 60 * SECOND
MOST_PEERS = 10_000
SERVER_NAME = "bantou-server"
PREFIX = "peer:"
HERE = ""
"""The origin of this broker's own peers."""

_COLUMNS = (
    "id, name, pid, hostname, cwd, git_root, tty, summary, registered_at, last_seen, resident,"
    " team, origin"
)
_CLIENT = "NOT resident AND origin = ''"


class Peer(Struct):
    id: str
    name: str
    pid: int
    hostname: str
    cwd: str
    git_root: str | None
    tty: str | None
    summary: str
    registered_at: int
    last_seen: int
    resident: bool
    """One of the daemon's own: always live, and out of a client's reach."""
    team: bool = False
    """It stands for the team agent of its name, or for the operator."""
    origin: str = HERE
    """The other broker, if this is a copy of one of its peers."""

    @property
    def is_client(self) -> bool:
        return not (self.resident or self.origin)


class FormerPeer(Struct):
    id: str
    name: str
    hostname: str
    team: bool = False
    origin: str = HERE

    @classmethod
    def of(cls, peer: Peer) -> "FormerPeer":
        return cls(peer.id, peer.name, peer.hostname, peer.team, peer.origin)


def address(peer_id: str) -> str:
    return PREFIX + peer_id


def register(
    tx: Transaction,
    *,
    pid: int,
    hostname: str | None,
    name: str,
    cwd: str = "",
    git_root: str | None = None,
    tty: str | None = None,
    summary: str = "",
    resident: bool = False,
    team: bool = False,
) -> str:
    """Replaces the client that the same process registered before, if it gave a host name."""
    replaced = [] if resident else clients_of_process(tx, pid, hostname)
    count = "SELECT count(*) FROM peers WHERE origin = ''"
    if not (resident or replaced) and tx.value(count) >= MOST_PEERS:
        raise OverLimit(f"the roster is full: the limit is {MOST_PEERS:,} peers")
    peer_id = "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(8))
    now = tx.now
    peer = Peer(peer_id, name, pid, hostname or "", cwd, git_root, tty, summary, now, now, resident)
    peer.team = team
    # The newcomer goes in first, or a namesake would look like the sole heir in between.
    add(tx, peer)
    for old in replaced:
        remove(tx, old.id)
    _hand_over_waiting_mail(tx, peer)
    return peer_id


def add(tx: Transaction, peer: Peer) -> None:
    tx.execute(
        f"INSERT INTO peers ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *structs.astuple(peer),
    )
    if not peer.origin:
        tx.record("peer.registered", address(peer.id), name=peer.name, hostname=peer.hostname)


def remove(tx: Transaction, peer_id: str) -> None:
    """Its unacknowledged mail goes to its heir, or waits for one."""
    if peer := get(tx, peer_id):
        _retire(tx, peer)
        pass_mail_on(tx, peer.name)


def remove_leftovers(tx: Transaction, name: str, hostname: str) -> None:
    """Call this before registering a resident, which then inherits from those of earlier runs."""
    for peer in named_here(tx, name):
        if not peer.team and (peer.resident or peer.hostname == hostname):
            _retire(tx, peer)
    # The machine may have had another name then.
    elsewhere = "resident AND name = ? AND hostname <> ?"
    for old in tx.column(
        f"SELECT DISTINCT hostname FROM former_peers WHERE {elsewhere}", name, hostname
    ):
        unclaimed.change_host(tx, name, old, hostname)
    tx.execute(f"UPDATE former_peers SET hostname = ? WHERE {elsewhere}", hostname, name, hostname)


def heartbeat(tx: Transaction, peer: Peer) -> None:
    tx.execute("UPDATE peers SET last_seen = ? WHERE id = ?", tx.now, peer.id)
    if not is_live(tx, peer):
        pass_mail_on(tx, peer.name)


def rename(tx: Transaction, peer: Peer, name: str) -> None:
    tx.execute("UPDATE peers SET name = ? WHERE id = ?", name, peer.id)
    tx.record("peer.changed", address(peer.id), name=name)
    _hand_over_waiting_mail(tx, structs.replace(peer, name=name))
    pass_mail_on(tx, peer.name)


def set_summary(tx: Transaction, peer: Peer, summary: str) -> None:
    tx.execute("UPDATE peers SET summary = ? WHERE id = ?", summary, peer.id)
    tx.record("peer.changed", address(peer.id), name=peer.name)


def get(tx: Transaction, peer_id: str) -> Peer | None:
    return next(iter(_select(tx, "id = ?", peer_id)), None)


def client(tx: Transaction, peer_id: str) -> Peer | None:
    """The peer that a request from outside may act as."""
    peer = get(tx, peer_id)
    return peer if peer and peer.is_client else None


def clients_of_process(tx: Transaction, pid: int, hostname: str | None) -> list[Peer]:
    return _select(tx, f"pid = ? AND hostname = ? AND {_CLIENT}", pid, hostname)


def require_client(tx: Transaction, peer_id: str, refusal: str = "unknown peer") -> Peer:
    if peer := client(tx, peer_id):
        return peer
    raise Missing(refusal)


def former(tx: Transaction, peer_id: str) -> FormerPeer | None:
    return _former(tx, "id = ?", peer_id)


def known(tx: Transaction, peer_id: str) -> Peer | FormerPeer | None:
    return get(tx, peer_id) or former(tx, peer_id)


def formerly_named(tx: Transaction, name: str, hostname: str, origin: str) -> FormerPeer | None:
    """One that had this broker, or else this host name."""
    on_broker = _former(tx, "name = ? AND origin = ?", name, origin)
    return on_broker or _former(tx, "name = ? AND hostname = ?", name, hostname)


def heir(tx: Transaction, gone: FormerPeer) -> Peer | None:
    """An agent and a client may share a name, and neither inherits from the other."""
    found = [
        peer
        for peer in named_here(tx, gone.name)
        if is_live(tx, peer) and peer.team == gone.team
        if peer.team or peer.hostname == gone.hostname
    ]
    return found[0] if len(found) == 1 else None


def remember(tx: Transaction, peer: FormerPeer, resident: bool = False) -> None:
    """Only a named peer can have an heir. Another broker's peer may be removed more than once."""
    if peer.name:
        tx.execute(
            "INSERT INTO former_peers (id, name, hostname, team, origin, resident)"
            " VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
            *structs.astuple(peer),
            resident,
        )


def named(tx: Transaction, name: str) -> list[Peer]:
    return _select(tx, "name = ?", name) if name else []


def named_here(tx: Transaction, name: str) -> list[Peer]:
    return [peer for peer in named(tx, name) if not peer.origin]


def of_broker(tx: Transaction, origin: str) -> list[Peer]:
    return _select(tx, "origin = ?", origin)


def live(tx: Transaction) -> list[Peer]:
    """In order of arrival."""
    return _select(tx, "resident OR last_seen > ?", tx.now - LIVE_FOR)


def count_live(tx: Transaction) -> int:
    return int(
        tx.value("SELECT count(*) FROM peers WHERE resident OR last_seen > ?", tx.now - LIVE_FOR)
    )


def is_live(tx: Transaction, peer: Peer) -> bool:
    return peer.last_seen > tx.now - LIVE_FOR


def sole_live(tx: Transaction, name: str, hostname: str | None = None) -> Peer | None:
    """Among this broker's own."""
    found = [p for p in named_here(tx, name) if is_live(tx, p) and hostname in (None, p.hostname)]
    return found[0] if len(found) == 1 else None


def oldest_last_seen(tx: Transaction) -> int | None:
    """When the client that has been silent longest was last seen."""
    last_seen: int | None = tx.value(f"SELECT min(last_seen) FROM peers WHERE {_CLIENT}")
    return last_seen


def silent_since(tx: Transaction, moment: int) -> list[str]:
    return tx.column(f"SELECT id FROM peers WHERE {_CLIENT} AND last_seen <= ?", moment)


def pass_mail_on(tx: Transaction, name: str) -> None:
    """Hand the mail that waits for `name` to each live peer that alone can be meant."""
    if not unclaimed.exists(tx, name):
        return
    on_host: dict[str, list[str]] = {}
    for peer in named_here(tx, name):
        if is_live(tx, peer) and not peer.team:
            on_host.setdefault(peer.hostname, []).append(address(peer.id))
    for hostname, (heir, *rivals) in on_host.items():
        if rivals:
            continue
        unclaimed.hand_over(tx, name, hostname, "left", heir)
        if hostname:
            unclaimed.hand_over(tx, name, hostname, "relayed", heir)
        if len(on_host) == 1:
            unclaimed.hand_over(tx, name, "", "relayed", heir)


def _hand_over_waiting_mail(tx: Transaction, peer: Peer) -> None:
    """Relayed mail goes to whoever takes its name next, even beside a namesake."""
    if peer.team:
        return
    for hostname in {peer.hostname, ""}:
        unclaimed.hand_over(tx, peer.name, hostname, "relayed", address(peer.id))
    pass_mail_on(tx, peer.name)


def _retire(tx: Transaction, peer: Peer) -> None:
    tx.execute("DELETE FROM peers WHERE id = ?", peer.id)
    remember(tx, FormerPeer.of(peer), peer.resident)
    tx.record("peer.removed", address(peer.id), name=peer.name, hostname=peer.hostname)
    unclaimed.add_mailbox(tx, address(peer.id), peer.name, peer.hostname)


def _former(tx: Transaction, condition: str, *args: object) -> FormerPeer | None:
    select = f"SELECT id, name, hostname, team, origin FROM former_peers WHERE {condition} LIMIT 1"
    row = tx.row(select, *args)
    return FormerPeer(row[0], row[1], row[2], bool(row[3]), row[4]) if row else None


def _select(tx: Transaction, condition: str, *args: object) -> list[Peer]:
    rows = tx.rows(f"SELECT {_COLUMNS} FROM peers WHERE {condition} ORDER BY arrival", *args)
    peers = [Peer(*row) for row in rows]
    for peer in peers:
        peer.resident, peer.team = bool(peer.resident), bool(peer.team)
        if peer.resident:
            peer.last_seen = tx.now
    return peers
