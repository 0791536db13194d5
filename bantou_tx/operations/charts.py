"""Turns and spending over time."""

from typing import Annotated

from msgspec import Meta

from bantou_tx.agents.views import activity
from bantou_tx.operations.declare import OPERATOR, Caller, Params, Result, operation
from bantou_tx.store import Transaction
from bantou_tx.times import MINUTE

MOST_SPANS = 500
MOST_SPENDERS = 20


class Window(Params):
    minutes: Annotated[int, Meta(ge=1, le=525_600, description="How far back to look.")] = 60


class Timeline(Result):
    since: int
    """Later than asked for, if there were too many turns."""
    now: int
    turns: list[activity.Span]


@operation("turn.timeline", callers=OPERATOR, reads=True)
def timeline(tx: Transaction, caller: Caller, params: Window) -> Timeline:
    """When each of the last 500 turns began and ended, oldest first."""
    since = tx.now - params.minutes * MINUTE
    spans = activity.spans(tx, since, MOST_SPANS)
    if len(spans) >= MOST_SPANS:
        since = max(since, spans[-MOST_SPANS].started_at)
    return Timeline(since=since, now=tx.now, turns=spans)


class Days(Params):
    days: Annotated[int, Meta(ge=1, le=366, description="Today is one of them.")] = 30


class Daily(Result):
    days: list[activity.Share]
    agents: list[activity.Share]


@operation("usage.daily", callers=OPERATOR, reads=True)
def daily(tx: Transaction, caller: Caller, params: Days) -> Daily:
    """What each day has cost, as budgets count it, and the 20 agents that spent most."""
    days = activity.last_days(tx, params.days)
    return Daily(
        days=activity.spent_each_day(tx, days),
        agents=activity.biggest_spenders(tx, days[0], MOST_SPENDERS),
    )
