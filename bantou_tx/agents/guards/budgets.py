"""Warns at 80% of a budget, and stops and holds at 100%."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import msgspec

from bantou_tx.agents import turns
from bantou_tx.agents.guards import alerts, holds, ledger
from bantou_tx.agents.guards.holds import EVERYONE, Hold
from bantou_tx.agents.guards.ledger import BILLED, TOTAL, Spent
from bantou_tx.agents.turns import Turn
from bantou_tx.config.schema import Budget, Limit, limits_of
from bantou_tx.runtimes.events import Spend
from bantou_tx.store import Transaction, facts

WARN_AT = 0.8
DEFAULT = Limit(usd=50)
"""For a day's work that is billed to a key."""
TOKENS_PER_DOLLAR = 250_000
RATE = f"where a CLI gives no price, {TOKENS_PER_DOLLAR:,} tokens count as $1"
RAISE_DEFAULT = '`bantou budget --per-day-usd N` replaces it, and "budget": "none" lifts it'
LABELS = {
    "per_turn": "per turn",
    "per_agent_per_day": "per agent per day",
    "per_day": "per day",
    "total": "in all",
}
ALERTS = ("budget", "budget_warning")
CONFIGURED = "budget.configured"
LIFTED = "budget.lifted"
REVISION = "budget.revision"
ALERTED_ON = "budget.alerted_on"


class Allowance(NamedTuple):
    """A limit that several turns share."""

    period: str
    counted: str
    """Whose spending counts, as the ledger names it."""
    held: str
    """The scope of its hold."""
    limit: Limit
    who: str
    name: str
    flag: str
    """Of `bantou budget`, without its unit."""

    @property
    def advice(self) -> str:
        return RAISE_DEFAULT if self.limit is DEFAULT else _advice(self.flag, self.limit)


def in_force(tx: Transaction) -> Budget:
    return msgspec.convert(facts.get(tx, "budget", {}), Budget)


def is_default_lifted(tx: Transaction) -> bool:
    return bool(facts.get(tx, LIFTED))


def has_default(budget: Budget, lifts_default: bool) -> bool:
    """A limit per turn does not bound a night, so it does not replace the default."""
    return not lifts_default and budget == Budget(per_turn=budget.per_turn)


def default_applies(tx: Transaction) -> bool:
    return has_default(in_force(tx), is_default_lifted(tx))


def revision(tx: Transaction) -> int:
    """How often the budget has been changed."""
    return int(facts.get(tx, REVISION, 0))


def change(tx: Transaction, budget: Budget, lifts_default: bool = False) -> None:
    facts.put(tx, "budget", budget)
    facts.put(tx, LIFTED, lifts_default)
    # Whoever is still over the new budget is held, and reported, again before its next turn.
    facts.put(tx, REVISION, revision(tx) + 1)
    holds.release(tx, "budget", "turn_budget")
    alerts.clear(tx, *ALERTS)
    tx.record("budget.changed", None, budget=describe(budget, lifts_default))


def configure(tx: Transaction, budget: Budget | Literal["none"]) -> None:
    """What the operator has set stands until the config's own budget changes."""
    # A host that joins a fleet with no budget in its config must not lift the fleet's.
    fact = facts.here(tx, CONFIGURED)
    if msgspec.convert(facts.get(tx, fact, {}), Budget | Literal["none"]) != budget:
        facts.put(tx, fact, budget)
        change(tx, limits_of(budget), lifts_default=budget == "none")


def describe(budget: Budget, lifts_default: bool = False) -> str:
    limits = [(getattr(budget, name), label) for name, label in LABELS.items()]
    if has_default(budget, lifts_default):
        limits.append((DEFAULT, "per day for work that is billed to a key (the default)"))
    text = ", ".join(f"{_amount(limit)} {label}" for limit, label in limits if _amount(limit))
    has_rate = any(limit.usd and not limit.tokens for limit, _ in limits)
    return f"{text}; {RATE}" if has_rate else text or "none"


def describe_in_force(tx: Transaction) -> str:
    return describe(in_force(tx), is_default_lifted(tx))


def _amount(limit: Limit) -> str:
    dollars = f"${limit.usd:g}" if limit.usd else ""
    tokens = f"{limit.tokens:,} tokens" if limit.tokens else ""
    return " or ".join(filter(None, (dollars, tokens)))


def share(spent: Spent, limit: Limit) -> float:
    """How much of a limit is used; 1 is all of it.

    Tokens with no price count towards the dollars, unless the limit has its own figure for tokens.
    """
    usd = spent.usd + (0 if limit.tokens else spent.unpriced_tokens / TOKENS_PER_DOLLAR)
    dollars = usd / limit.usd if limit.usd else 0
    return round(max(dollars, spent.tokens / limit.tokens if limit.tokens else 0), 9)


def _rate_note(spent: Spent, limit: Limit) -> str:
    return f" ({RATE})" if spent.unpriced_tokens and not limit.tokens else ""


def share_of_today(tx: Transaction) -> float | None:
    """Of everyone's limit for the day, or of the default. None if there is neither."""
    scope, limit = (BILLED, DEFAULT) if default_applies(tx) else (EVERYONE, in_force(tx).per_day)
    return None if limit == Limit() else share(ledger.used(tx, _today(tx), scope), limit)


def charge(tx: Transaction, turn_id: int, totals: Sequence[Spend]) -> None:
    """Record what a running turn has spent, and stop every turn that may spend no more."""
    turn = turns.unfinished(tx, turn_id)
    if turn is None:
        return
    ledger.charge(tx, turn, totals)
    limit = in_force(tx).per_turn
    used = share(Spent.of(totals, turn.runtime), limit)
    if used >= 1:
        turns.request_stop(tx, turn.agent, "over_budget")
    elif used >= WARN_AT:
        text = f"Turn {turn.id} of {turn.agent} has used {used:.0%} of {_amount(limit)} per turn."
        alerts.alert(tx, "budget_warning", turn.agent, text, (turn.id, limit), turn=turn.id)
    stop_the_spent(tx, turn)


def settle(tx: Transaction, turn: Turn, totals: Sequence[Spend] | None) -> None:
    """Record all that a turn has spent. A warning about its own limit ends with it."""
    if totals is not None:
        ledger.charge(tx, turn, totals)
    if in_force(tx).per_turn != Limit():
        alerts.clear(tx, "budget_warning", turn=turn.id)


def stop_the_spent(tx: Transaction, spender: Turn) -> list[Hold]:
    """Hold what this turn has used up, and stop every turn that shares it."""
    over = enforce(tx, spender.agent, spender.template, spender.is_billed)
    for hold in over:
        for other in turns.running(tx):
            if (
                hold.scope == EVERYONE
                or (hold.scope == BILLED and other.is_billed)
                or (hold.scope == spender.agent and other.allowance == spender.allowance)
            ):
                turns.request_stop(tx, other.agent, "over_budget")
    return over


def enforce(tx: Transaction, agent: str, template: str | None, is_billed: bool) -> list[Hold]:
    """Place a hold for each of the agent's allowances that is used up, and return them.

    The last of them lasts longest.
    """
    over = []
    for each in _allowances(tx, agent, template or agent, is_billed):
        if each.limit == Limit():
            continue
        spent = ledger.used(tx, each.period, each.counted)
        if (used := share(spent, each.limit)) < WARN_AT:
            continue
        concerned = agent if each.held == agent else None
        about = {"period": each.period, "scope": each.counted}
        note = _rate_note(spent, each.limit)
        if used < 1:
            text = f"{each.who} used {used:.0%} of {each.name}{note}."
            alert(tx, "budget_warning", concerned, text, **about)
            continue
        detail = f"{each.name} is used up{note}; {each.advice}"
        until = None if each.period == TOTAL else ledger.midnight_after(tx.now)
        over.append(Hold(each.held, "budget", detail, until))
        holds.place(tx, over[-1])
        alerts.clear(tx, "budget_warning", **about)
        alert(tx, "budget", concerned, f"{each.who} stopped: {detail}.", **about)
    return over


def _advice(flag: str, limit: Limit) -> str:
    return f"`bantou budget --{flag}-{'usd' if limit.usd else 'tokens'} N` raises it"


def _allowances(tx: Transaction, agent: str, template: str, is_billed: bool) -> Iterator[Allowance]:
    budget, today, everyone = in_force(tx), _today(tx), "The agents have"
    limit = budget.per_agent_per_day
    sharing = "" if template == agent else f" for {template} and its clones"
    name = f"today's budget of {_amount(limit)}{sharing}"
    yield Allowance(today, template, agent, limit, f"{agent} has", name, "per-agent-per-day")
    if is_billed and has_default(budget, is_default_lifted(tx)):
        name = f"today's default budget of {_amount(DEFAULT)} for work that is billed to a key"
        yield Allowance(today, BILLED, BILLED, DEFAULT, "Agents on a key have", name, "per-day")
    name = f"today's budget of {_amount(budget.per_day)}"
    yield Allowance(today, EVERYONE, EVERYONE, budget.per_day, everyone, name, "per-day")
    name = f"the total budget of {_amount(budget.total)}"
    yield Allowance(TOTAL, EVERYONE, EVERYONE, budget.total, everyone, name, "total")


def enforce_per_turn(tx: Transaction, turn: Turn) -> None:
    """A turn that was stopped at its own limit would only run into it again."""
    limit, spent = in_force(tx).per_turn, Spent.of(ledger.of_turn(tx, turn.id), turn.runtime)
    if share(spent, limit) >= 1:
        note = _rate_note(spent, limit)
        advice = _advice("per-turn", limit)
        detail = f"turn {turn.id} reached {_amount(limit)} per turn{note}; {advice}"
        holds.place(tx, Hold(turn.agent, "turn_budget", detail, None))
        text = f"{turn.agent} has stopped: {detail}."
        alerts.alert(tx, "budget", turn.agent, text, period="turn")


def release_per_turn(tx: Transaction, agent: str) -> None:
    holds.release(tx, "turn_budget", scope=agent)
    alerts.clear(tx, "budget", agent=agent, period="turn")


def alert(
    tx: Transaction, reason: str, agent: str | None, text: str, period: str, scope: str
) -> None:
    """Once, until the period ends or the budget changes. Either clears it."""
    if period != TOTAL and facts.get(tx, ALERTED_ON) != period:
        clear_past_alerts(tx)
        facts.put(tx, ALERTED_ON, period)
    once = (period, scope, revision(tx))
    alerts.alert(tx, reason, agent, text, once, period=period, scope=scope)


def clear_past_alerts(tx: Transaction) -> int | None:
    """Says when those that are left will be past."""
    day = facts.get(tx, ALERTED_ON)
    if day == _today(tx):
        return ledger.midnight_after(tx.now)
    if day:
        alerts.clear(tx, *ALERTS, period=day)
        facts.put(tx, ALERTED_ON, None)
    return None


def _today(tx: Transaction) -> str:
    return ledger.day_of(tx.now).isoformat()
