"""What all the agents are doing and have done, read without visiting each."""

import re
from datetime import timedelta
from typing import NamedTuple, get_args

from msgspec import Struct

from bantou_tx.agents import directory
from bantou_tx.agents.guards import ledger, spend_sums
from bantou_tx.agents.guards.setbacks import IN_ERROR_AFTER
from bantou_tx.agents.guards.spend_sums import Line
from bantou_tx.store import Transaction

# One failure backs off by itself, and needs nobody.
_SCOPES = "SELECT scope FROM holds WHERE reason <> 'backoff' AND (until IS NULL OR until > ?)"
_IS_HELD = (
    f"turn IS NULL AND (address IN ({_SCOPES}) OR waiting_on IN ({_SCOPES})"
    f" OR setbacks >= {IN_ERROR_AFTER})"
)
_HAS_MAIL = "(SELECT waiting FROM mailboxes WHERE mailboxes.address = agents.address) > 0"


class Place(NamedTuple):
    """Sorts the team as configured, then its clones, then the caps."""

    rank: int
    position: int
    address: str


class Totals(NamedTuple):
    members: int
    caps: int
    running: int
    queued: int


class Share(Struct, rename="camel"):
    """What was spent on a day, or by an agent."""

    key: str
    tokens: int
    """As budgets count them: input, output and cache writes."""
    usd: float
    cache_read_tokens: int
    cache_write_tokens: int

    @classmethod
    def of(cls, line: Line) -> "Share":
        tokens = line.input_tokens + line.output_tokens + line.cache_write_tokens
        cache = line.cache_read_tokens, line.cache_write_tokens
        return cls(str(line.key), tokens, line.usd or 0, *cache)


def totals(tx: Transaction) -> Totals:
    return Totals(
        directory.team_size(tx),
        tx.value("SELECT count(*) FROM agents WHERE kind = 'cap'"),
        tx.value("SELECT count(*) FROM turns WHERE finished_at IS NULL"),
        int(tx.value("SELECT sum(waiting) FROM mailboxes JOIN agents USING (address)") or 0),
    )


def held(tx: Transaction) -> list[Place]:
    """Those that are held on their own account, or keep failing."""
    return sorted(_places(tx, _IS_HELD, tx.now, tx.now))


def count_matching(tx: Transaction, match: str) -> int:
    where, args = _matching(match)
    return int(tx.value(f"SELECT count(*) FROM agents WHERE {where}", *args))


def foremost(tx: Transaction, held: list[Place], match: str, limit: int) -> list[Place]:
    """If not all fit: the held, then the running, then those with mail."""
    where, args = _matching(match)
    found = [place for place in held if match.lower() in place.address.lower()]
    running = "address IN (SELECT agent FROM turns WHERE finished_at IS NULL)"
    found += sorted(_places(tx, f"{running} AND {where}", *args))
    for condition in (_HAS_MAIL, "TRUE"):
        if len(set(found)) < limit:
            first = f"{where} AND {condition} ORDER BY kind DESC, position LIMIT ?"
            found += _places(tx, first, *args, limit)
    # They keep their order, so that no row moves away from a finger.
    return sorted(list(dict.fromkeys(found))[:limit])


def _matching(match: str) -> tuple[str, list[str]]:
    pattern = "%{}%".format(re.sub("[!%_]", r"!\g<0>", match[:200].lower()))
    return ("lower(address) LIKE ? ESCAPE '!'", [pattern]) if match else ("TRUE", [])


def _places(tx: Transaction, where: str, *args: object) -> list[Place]:
    rows = tx.rows(f"SELECT kind, position, address FROM agents WHERE {where}", *args)
    kinds = get_args(directory.Kind)
    return [Place(kinds.index(kind), position, address) for kind, position, address in rows]


def last_days(tx: Transaction, count: int) -> list[str]:
    today = ledger.day_of(tx.now)
    return [(today - timedelta(days=back)).isoformat() for back in reversed(range(count))]


def spent_each_day(tx: Transaction, days: list[str]) -> list[Share]:
    spent = {line.key: Share.of(line) for line in spend_sums.since(tx, days[0], "day")}
    return [spent.get(day) or Share(day, 0, 0, 0, 0) for day in days]


def biggest_spenders(tx: Transaction, first_day: str, limit: int) -> list[Share]:
    shares = map(Share.of, spend_sums.since(tx, first_day, "agent"))
    return sorted(shares, key=lambda share: (-share.usd, -share.tokens))[:limit]
