"""Why no turn may start. Mail waits behind a hold and loses no attempt to it."""

import random
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from bantou_tx.agents.directory import AgentRecord
from bantou_tx.store import Transaction, facts
from bantou_tx.store.transaction import placeholders

EVERYONE = "*"
EXEMPT = "pause.exempt"

Reason = Literal[
    "paused", "disk", "budget", "turn_budget", "usage_limit", "logged_out", "backoff", "host_lost"
]


class Hold(Struct, frozen=True):
    scope: str
    """`*`, an agent's address, `host:<name>`, `account:<name>` or `billed:`."""
    reason: Reason
    detail: str
    until: int | None
    """None: until the operator releases it."""


def of_account(account: str) -> str:
    return f"account:{account}"


def of_host(host: str) -> str:
    return f"host:{host}" if host else EVERYONE


def scopes_of(agent: AgentRecord) -> list[str]:
    return [EVERYONE, agent.address, of_host(agent.host)]


def jittered(delay: int) -> int:
    """Agents that failed together must not come back together."""
    return round(delay * random.uniform(0.75, 1))


def place(tx: Transaction, hold: Hold) -> None:
    tx.execute(
        "INSERT INTO holds (scope, reason, detail, until) VALUES (?, ?, ?, ?)"
        " ON CONFLICT (scope, reason) DO UPDATE"
        " SET detail = excluded.detail, until = excluded.until",
        *(hold.scope, hold.reason, hold.detail, hold.until),
    )
    tx.record("hold.placed", None, scope=hold.scope, reason=hold.reason, until=hold.until)


def release(tx: Transaction, *reasons: Reason, scope: str | None = None) -> None:
    """With no scope, in every scope."""
    where, args = ("AND scope = ?", [scope]) if scope else ("", [])
    sql = f"DELETE FROM holds WHERE reason IN ({placeholders(reasons)}) {where}"
    if tx.execute(sql, *reasons, *args):
        tx.record("hold.released", None, scope=scope, reasons=reasons)


def cut_short(tx: Transaction, reason: Reason) -> None:
    """Unlike a release, this remembers them, so the same failure again is no news."""
    sql = "UPDATE holds SET until = ? WHERE reason = ? AND (until > ? OR until IS NULL)"
    if tx.execute(sql, tx.now, reason, tx.now):
        tx.record("hold.released", None, scope=None, reasons=[reason])


def follow_clock_back(tx: Transaction, step: int) -> None:
    """A back-off keeps its length. Midnight and a usage limit's reset are dates, and stay."""
    sql = "UPDATE holds SET until = until - ? WHERE until IS NOT NULL AND reason NOT IN (?, ?)"
    # In a fleet, another host's holds go by that host's clock, as an account's may.
    ours = " AND (? = '' OR scope IN (SELECT address FROM agents WHERE host = ?))"
    if tx.execute(sql + ours, step, "budget", "usage_limit", tx.host, tx.host):
        tx.record("hold.released", None, scope=None, reasons=[])


def was_placed(tx: Transaction, scope: str, reason: Reason) -> bool:
    """A hold that has run out is remembered until a turn shows that its cause is gone."""
    return bool(tx.row("SELECT 1 FROM holds WHERE scope = ? AND reason = ?", scope, reason))


def forget_expired(tx: Transaction, scope: str) -> bool:
    return bool(tx.execute("DELETE FROM holds WHERE scope = ? AND until <= ?", scope, tx.now))


def on(tx: Transaction, scopes: Sequence[str]) -> Hold | None:
    """Of the holds in force on any of these scopes, the one that lasts longest."""
    rows = tx.rows(
        f"SELECT scope, reason, detail, until FROM holds WHERE scope IN ({placeholders(scopes)})"
        " AND (until IS NULL OR until > ?) ORDER BY until IS NULL DESC, until DESC",
        *scopes,
        tx.now,
    )
    for hold in (Hold(*row) for row in rows):
        is_everyones_pause = (hold.scope, hold.reason) == (EVERYONE, "paused")
        if not is_everyones_pause or set(scopes).isdisjoint(exempt_from_pause(tx)):
            return hold
    return None


def exempt_from_pause(tx: Transaction) -> list[str]:
    """The agents that have been resumed one by one since everyone was paused."""
    found: list[str] = facts.get(tx, EXEMPT, [])
    return found


def in_force(tx: Transaction) -> list[Hold]:
    rows = tx.rows(
        "SELECT scope, reason, detail, until FROM holds WHERE until IS NULL OR until > ?", tx.now
    )
    return [Hold(*row) for row in rows]
