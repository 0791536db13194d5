"""Spending over time."""

from typing import Annotated

from msgspec import Meta

from bantou_tx.agents.views import activity
from bantou_tx.operations.declare import OPERATOR, Caller, Params, Result, operation
from bantou_tx.store import Transaction

MOST_SPENDERS = 20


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
