"""What the store says of the daemon's health. Nothing here reads history."""

from collections import Counter
from collections.abc import Callable, Collection

from msgspec import Struct

from bantou_tx.agents import directory
from bantou_tx.agents.guards import holds
from bantou_tx.agents.views import agent_status
from bantou_tx.mail import mailbox
from bantou_tx.store import Transaction

Spending = dict[str, tuple[int, float]]
"""Tokens and dollars, by agent."""


class StoreMetrics(Struct):
    states: Counter[str]
    waiting: Counter[str]
    stuck: dict[str, int]
    holds: Counter[str]
    approvals: int
    spending: Spending
    store_bytes: int


def label_of(address: str, members: Collection[str]) -> str:
    """Callers make up the names of caps, peers and clones, so those cannot each be a label."""
    if address in members or address == mailbox.HUMAN:
        return address
    kind, colon, _ = address.partition(":")
    if not colon:
        return "(clones)"
    return "(caps)" if kind + colon == directory.CAP_PREFIX else "(peers)"


def read(tx: Transaction, label: Callable[[str], str], first_day: str) -> StoreMetrics:
    waiting: Counter[str] = Counter()
    for address, depth in tx.rows("SELECT address, waiting FROM mailboxes WHERE waiting > 0"):
        waiting[label(address)] += depth
    stuck = tx.rows(f"SELECT state, count(*) FROM messages WHERE {mailbox.STUCK} GROUP BY state")
    return StoreMetrics(
        states=Counter(state for _, state in agent_status.states(tx)),
        waiting=waiting,
        stuck=dict(stuck),
        holds=Counter(hold.reason for hold in holds.in_force(tx)),
        approvals=tx.value("SELECT count(*) FROM approvals WHERE status = 'pending'"),
        spending=spending(tx, first_day),
        store_bytes=tx.bytes_in_use(),
    )


def spending(tx: Transaction, first_day: str) -> Spending:
    rows = tx.rows(
        "SELECT agent, sum(tokens), sum(usd) FROM daily_spend WHERE day >= ? AND agent <> ?"
        " GROUP BY agent",
        *(first_day, holds.EVERYONE),
    )
    return {agent: (tokens, usd) for agent, tokens, usd in rows}
