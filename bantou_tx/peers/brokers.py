"""This broker's name, and the other brokers of the mesh."""

from msgspec import Struct

from bantou_tx.peers import roster
from bantou_tx.store import Transaction, facts
from bantou_tx.times import SECOND

OUTBOX_PREFIX = "mesh:"
ADDED, CHANGED = "host.added", "host.changed"
UP_FOR = 30 * SECOND
NOTED_EVERY = 4 * SECOND
"""`last_seen` is written no more often than this, since each write touches all its peers."""

_SELF, _ALIAS = "messenger.self", "messenger.alias:"
_SELECT = "SELECT id, url, last_seen, problem, roster, received FROM brokers"


class OtherBroker(Struct):
    id: str
    url: str
    """Empty while it has called us, and we have not reached it."""
    last_seen: int | None
    problem: str | None
    """Why our last call failed, if it did."""
    roster: str
    received: int


def outbox(broker_id: str) -> str:
    """The mailbox in which mail waits for that broker."""
    return OUTBOX_PREFIX + broker_id


def introduce(tx: Transaction, own_id: str, url: str) -> None:
    facts.put(tx, _SELF, (own_id, url))
    facts.put(tx, _ALIAS + own_id, True)
    tx.execute("DELETE FROM brokers WHERE last_seen IS NULL")


def own(tx: Transaction) -> tuple[str, str]:
    """Our id and URL."""
    own_id, url = facts.get(tx, _SELF, ("", ""))
    return own_id, url


def is_own(tx: Transaction, broker_id: str) -> bool:
    """A store outlasts a change of id, and each daemon of a fleet may have one."""
    return bool(facts.get(tx, _ALIAS + broker_id)) and (
        broker_id == own(tx)[0] or get(tx, broker_id) is None
    )


def get(tx: Transaction, broker_id: str) -> OtherBroker | None:
    row = tx.row(f"{_SELECT} WHERE id = ?", broker_id)
    return OtherBroker(*row) if row else None


def everyone(tx: Transaction) -> list[OtherBroker]:
    return [OtherBroker(*row) for row in tx.rows(f"{_SELECT} ORDER BY id")]


def is_up(tx: Transaction, broker: OtherBroker) -> bool:
    return not broker.problem and (broker.last_seen or 0) > tx.now - UP_FOR


def heard_from(tx: Transaction, broker_id: str) -> OtherBroker:
    broker = get(tx, broker_id) or _add(tx, broker_id, "")
    silence = tx.now - (broker.last_seen or 0)
    if not 0 <= silence < NOTED_EVERY:
        # The definitions of peers that were no longer live may have been dropped.
        broker.roster = broker.roster if silence < roster.LIVE_FOR else ""
        broker.last_seen = tx.now
        tx.execute(
            "UPDATE brokers SET last_seen = ?, roster = ? WHERE id = ?",
            *(tx.now, broker.roster, broker_id),
        )
        tx.execute("UPDATE peers SET last_seen = ? WHERE origin = ?", tx.now, broker_id)
    if silence >= UP_FOR:
        tx.record(CHANGED, None, id=broker_id)
    return broker


def reached(tx: Transaction, broker_id: str, url: str) -> OtherBroker:
    broker = heard_from(tx, broker_id)
    if broker.problem or broker.url != url:
        tx.execute("DELETE FROM brokers WHERE id = ? AND last_seen IS NULL", url)
        tx.execute("UPDATE brokers SET url = ?, problem = NULL WHERE id = ?", url, broker_id)
        tx.record(CHANGED, None, id=broker_id)
    return broker


def failed(tx: Transaction, broker_id: str | None, url: str, problem: str) -> None:
    """Without an id, it is the broker that was last at this URL."""
    known = broker_id or tx.value("SELECT max(id) FROM brokers WHERE url = ?", url)
    broker = get(tx, known or url) or _add(tx, known or url, url)
    if broker.problem != problem:
        tx.execute("UPDATE brokers SET problem = ? WHERE id = ?", problem, broker.id)
        tx.record(CHANGED, None, id=broker.id)


def forget(tx: Transaction, broker_id: str) -> None:
    for table in ("peers", "former_peers"):
        tx.execute(f"DELETE FROM {table} WHERE origin = ?", broker_id)
    tx.execute("DELETE FROM arrivals WHERE broker = ?", broker_id)
    tx.execute("DELETE FROM brokers WHERE id = ?", broker_id)
    tx.record("host.removed", None, id=broker_id)


def _add(tx: Transaction, broker_id: str, url: str) -> OtherBroker:
    tx.execute(
        "INSERT INTO brokers (id, url, roster, received) VALUES (?, ?, '', 0)", broker_id, url
    )
    tx.record(ADDED, None, id=broker_id)
    return OtherBroker(broker_id, url, None, None, "", 0)
