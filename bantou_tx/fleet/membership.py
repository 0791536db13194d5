"""The fleet's daemons and their leases. Only the database's clock times a lease."""

from msgspec import Struct, json

from bantou_tx.agents.guards import alerts, holds, troubles
from bantou_tx.errors import Conflict
from bantou_tx.store import Transaction, facts

LEADER = "fleet.leader"
_SELECT = (
    "SELECT name, workspace, url, labels, renewed_at, expires_at, steady_since, is_lost FROM hosts"
)


class Introduction(Struct):
    """What a daemon says of itself."""

    workspace: str
    lease_ms: int
    labels: tuple[str, ...] = ()
    url: str = ""
    attended: tuple[str | None, ...] = ()


class HostRecord(Struct):
    name: str
    workspace: str
    url: str
    labels: str
    """JSON."""
    renewed_at: int
    expires_at: int
    steady_since: int
    is_lost: bool


class Renewal(Struct):
    leads: bool
    overdue: list[str]
    """The hosts that are to be declared lost."""


def clock(tx: Transaction) -> int:
    return int(tx.value("SELECT clock_ms()"))


def get(tx: Transaction, name: str) -> HostRecord | None:
    row = tx.row(f"{_SELECT} WHERE name = ?", name)
    return HostRecord(*row) if row else None


def everyone(tx: Transaction) -> list[HostRecord]:
    return [HostRecord(*row) for row in tx.rows(f"{_SELECT} ORDER BY name")]


def join(tx: Transaction, introduction: Introduction) -> Renewal:
    """Call this only while none of this host's processes runs a turn."""
    now, old = clock(tx), get(tx, tx.host)
    if old and old.workspace != introduction.workspace and old.expires_at > now:
        raise Conflict(
            f'another daemon of the fleet is named "{tx.host}": set fleet.host to another name'
        )
    tx.execute("DELETE FROM hosts WHERE name = ?", tx.host)
    tx.execute(
        "INSERT INTO hosts (name, workspace, url, labels, renewed_at, expires_at, steady_since,"
        " is_lost, attended) VALUES (?, ?, '', ?, ?, ?, ?, 0, '[]')",
        *(tx.host, introduction.workspace, json.encode(introduction.labels).decode()),
        *(now, now, now),
    )
    holds.release(tx, "host_lost", scope=holds.of_host(tx.host))
    alerts.clear(tx, "host_lost", host=tx.host)
    tx.record("host.joined", None, host=tx.host)
    return _extend(tx, introduction, now, steady_since=now)


def renew(tx: Transaction, introduction: Introduction) -> Renewal | None:
    """None if this host has been declared lost."""
    now, own = clock(tx), get(tx, tx.host)
    if own is None or own.is_lost or own.workspace != introduction.workspace:
        return None
    # A step of the database's own clock, either way, counts as an outage.
    had_gap = not 0 <= now - own.renewed_at <= introduction.lease_ms // 2
    return _extend(tx, introduction, now, now if had_gap else own.steady_since)


def _extend(tx: Transaction, introduction: Introduction, now: int, steady_since: int) -> Renewal:
    tx.execute(
        "UPDATE hosts SET url = ?, attended = ?, renewed_at = ?, expires_at = ?, steady_since = ?"
        " WHERE name = ?",
        *(introduction.url, json.encode(introduction.attended).decode()),
        *(now, now + introduction.lease_ms, steady_since, tx.host),
    )
    leader = get(tx, facts.get(tx, LEADER, ""))
    if leader is None or leader.is_lost:
        leader = None
        facts.put(tx, LEADER, tx.host)
    leads = leader is None or leader.name == tx.host
    # After an outage of the database every lease has run out, and nobody is to blame.
    is_steady = now - steady_since >= introduction.lease_ms // 2
    return Renewal(leads, overdue(tx) if is_steady else [])


def overdue(tx: Transaction) -> list[str]:
    return tx.column("SELECT name FROM hosts WHERE is_lost = 0 AND expires_at < clock_ms()")


def up(tx: Transaction) -> list[str]:
    return tx.column("SELECT name FROM hosts WHERE is_lost = 0 AND expires_at > clock_ms()")


def mark_lost(tx: Transaction, name: str) -> None:
    tx.execute("UPDATE hosts SET is_lost = 1 WHERE name = ?", name)
    detail = f"its files are on {name}, which is lost; `bantou hosts forget {name}` gives them up"
    holds.place(tx, holds.Hold(holds.of_host(name), "host_lost", detail, None))
    tx.record("host.lost", None, host=name)


def remove(tx: Transaction, name: str) -> None:
    tx.execute("DELETE FROM hosts WHERE name = ?", name)
    tx.execute("DELETE FROM processes WHERE host = ?", name)
    holds.release(tx, "host_lost", "disk", scope=holds.of_host(name))
    alerts.clear(tx, "host_lost", host=name)
    troubles.forget_host(tx, name)
    tx.record("host.forgotten", None, host=name)


def is_attended_elsewhere(tx: Transaction, agent: str) -> bool:
    lists = tx.column(
        "SELECT attended FROM hosts WHERE name <> ? AND expires_at > clock_ms()", tx.host
    )
    return any(key in (None, agent) for text in lists for key in json.decode(text))
