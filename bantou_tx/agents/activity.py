"""What all the agents are doing and have done, read without visiting each."""

from collections.abc import Collection
from datetime import timedelta
from itertools import takewhile
from typing import NamedTuple

from msgspec import Struct

from bantou_tx.agents import ledger
from bantou_tx.agents.holds import EVERYONE
from bantou_tx.agents.setbacks import IN_ERROR_AFTER
from bantou_tx.store import Transaction

SPAN = "SELECT id, agent, started_at, finished_at, outcome FROM turns"


class Pulse(NamedTuple):
    address: str
    is_held: bool
    is_running: bool
    queued: int

    @property
    def quietness(self) -> tuple[bool, ...]:
        """Sorts the held first, then the running, then those with mail."""
        return not self.is_held, not self.is_running, not self.queued


class Span(Struct, rename="camel"):
    id: int
    agent: str
    started_at: int
    finished_at: int | None
    outcome: str | None


class Share(Struct):
    """What was spent on a day, or by an agent."""

    key: str
    tokens: int
    usd: float


def pulses(tx: Transaction, held_scopes: Collection[str]) -> list[Pulse]:
    """The team as configured, then its clones, then the caps."""
    return [
        Pulse(
            address,
            not turn and (address in held_scopes or account in held_scopes or bool(is_failing)),
            bool(turn),
            waiting or 0,
        )
        for address, turn, account, is_failing, waiting in tx.rows(
            "SELECT agents.address, turn, waiting_on, setbacks >= ?, waiting FROM agents"
            " LEFT JOIN mailboxes ON mailboxes.address = agents.address"
            " ORDER BY kind DESC, position",
            IN_ERROR_AFTER,
        )
    ]


def spans(tx: Transaction, since: int, limit: int) -> list[Span]:
    """The newest turns that began after a time, and any that still run. Oldest first."""
    newest = (Span(*row) for row in tx.stream(f"{SPAN} ORDER BY id DESC LIMIT ?", limit))
    found = list(takewhile(lambda span: span.started_at >= since, newest))
    older = found[-1].id if found else 2**62
    running = tx.rows(f"{SPAN} WHERE finished_at IS NULL AND id < ? ORDER BY id", older)
    return [Span(*row) for row in running] + found[::-1]


def last_days(tx: Transaction, count: int) -> list[str]:
    today = ledger.day_of(tx.now)
    return [(today - timedelta(days=back)).isoformat() for back in reversed(range(count))]


def spent_each_day(tx: Transaction, days: list[str]) -> list[Share]:
    sql = "SELECT tokens, usd FROM daily_spend WHERE day = ? AND agent = ?"
    return [Share(day, *(tx.row(sql, day, EVERYONE) or (0, 0))) for day in days]


def biggest_spenders(tx: Transaction, first_day: str, limit: int) -> list[Share]:
    rows = tx.rows(
        "SELECT agent, sum(tokens), sum(usd) FROM daily_spend WHERE day >= ? AND agent <> ?"
        " GROUP BY agent ORDER BY 3 DESC, 2 DESC LIMIT ?",
        *(first_day, EVERYONE, limit),
    )
    return [Share(*row) for row in rows]
