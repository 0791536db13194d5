"""Warns at 80% of a budget, and stops and holds at 100%."""

from collections.abc import Sequence

import msgspec

from bantou_tx.agents import turns
from bantou_tx.agents.guards import alerts, holds, ledger
from bantou_tx.agents.guards.holds import EVERYONE, Hold
from bantou_tx.agents.guards.ledger import Spent
from bantou_tx.agents.turns import Turn
from bantou_tx.config.schema import Budget, Limit
from bantou_tx.runtimes.events import Spend
from bantou_tx.store import Transaction, facts

WARN_AT = 0.8
CONFIGURED = "budget.configured"
LABELS = {
    "per_turn": "per turn",
    "per_agent_per_day": "per agent per day",
    "per_day": "per day",
    "total": "in all",
}


def in_force(tx: Transaction) -> Budget:
    return msgspec.convert(facts.get(tx, "budget", {}), Budget)


def change(tx: Transaction, budget: Budget) -> None:
    facts.put(tx, "budget", budget)
    # Whoever is still over the new budget is held again before its next turn.
    holds.release(tx, "budget", "turn_budget")
    tx.record("budget.changed", None, budget=describe(budget))


def configure(tx: Transaction, budget: Budget) -> None:
    """What the operator has set stands until the config's own budget changes."""
    # A host that joins a fleet with no budget in its config must not lift the fleet's.
    fact = facts.here(tx, CONFIGURED)
    if msgspec.convert(facts.get(tx, fact, {}), Budget) != budget:
        facts.put(tx, fact, budget)
        change(tx, budget)


def describe(budget: Budget) -> str:
    limits = ((_amount(getattr(budget, name)), label) for name, label in LABELS.items())
    return ", ".join(f"{amount} {label}" for amount, label in limits if amount) or "none"


def _amount(limit: Limit) -> str:
    dollars = f"${limit.usd:g}" if limit.usd else ""
    tokens = f"{limit.tokens:,} tokens" if limit.tokens else ""
    return " or ".join(filter(None, (dollars, tokens)))


def share(spent: Spent, limit: Limit) -> float:
    """How much of a limit is used; 1 is all of it."""
    dollars = spent.usd / limit.usd if limit.usd else 0
    return round(max(dollars, spent.tokens / limit.tokens if limit.tokens else 0), 9)


def charge(tx: Transaction, turn_id: int, totals: Sequence[Spend]) -> None:
    """Record what a running turn has spent, and stop every turn that may spend no more."""
    turn = turns.unfinished(tx, turn_id)
    if turn is None:
        return
    ledger.charge(tx, turn, totals)
    limit = in_force(tx).per_turn
    used = share(Spent.of(totals), limit)
    if used >= 1:
        turns.request_stop(tx, turn.agent, "over_budget")
    elif used >= WARN_AT:
        text = f"Turn {turn.id} of {turn.agent} has used {used:.0%} of {_amount(limit)} per turn."
        alerts.alert(tx, "budget_warning", turn.agent, text, once=(turn.id, limit))
    for scope in enforce_daily(tx, turn.agent):
        for other in turns.running(tx):
            if scope in (EVERYONE, other.agent):
                turns.request_stop(tx, other.agent, "over_budget")


def enforce_daily(tx: Transaction, agent: str) -> list[str]:
    """Hold the scopes that have used up their day or the total, and return them."""
    budget = in_force(tx)
    over = _enforce_total(tx, budget.total)
    for scope, limit in ((agent, budget.per_agent_per_day), (EVERYONE, budget.per_day)):
        used = share(ledger.today(tx, scope), limit)
        if used < WARN_AT:
            continue
        who, concerned = ("The agents have", None) if scope == EVERYONE else (f"{agent} has", agent)
        once = (ledger.day_of(tx.now), scope, limit)
        if used < 1:
            text = f"{who} used {used:.0%} of today's budget of {_amount(limit)}."
            alerts.alert(tx, "budget_warning", concerned, text, once)
            continue
        detail = f"today's budget of {_amount(limit)} is used up; `bantou budget` raises it"
        holds.place(tx, Hold(scope, "budget", detail, ledger.midnight_after(tx.now)))
        alerts.alert(tx, "budget", concerned, f"{who} stopped: {detail}.", once)
        over.append(scope)
    return over


def _enforce_total(tx: Transaction, limit: Limit) -> list[str]:
    if limit == Limit() or (used := share(ledger.total(tx), limit)) < WARN_AT:
        return []
    if used < 1:
        text = f"The agents have used {used:.0%} of the total budget of {_amount(limit)}."
        alerts.alert(tx, "budget_warning", None, text, once=(ledger.TOTAL, limit))
        return []
    detail = f"the total budget of {_amount(limit)} is used up; `bantou budget` raises it"
    holds.place(tx, Hold(EVERYONE, "budget", detail, None))
    alerts.alert(tx, "budget", None, f"The agents have stopped: {detail}.", (ledger.TOTAL, limit))
    return [EVERYONE]


def enforce_per_turn(tx: Transaction, turn: Turn) -> None:
    """A turn that was stopped at its own limit would only run into it again."""
    limit = in_force(tx).per_turn
    if share(Spent.of(ledger.of_turn(tx, turn.id)), limit) >= 1:
        detail = f"turn {turn.id} reached {_amount(limit)} per turn; `bantou budget` raises it"
        holds.place(tx, Hold(turn.agent, "turn_budget", detail, None))
        alerts.alert(tx, "budget", turn.agent, f"{turn.agent} has stopped: {detail}.")
