"""What has been spent, and what may be."""

from typing import Annotated

from msgspec import Meta, structs

from bantou_tx.agents import directory
from bantou_tx.agents.guards import budgets, ledger, spend_sums
from bantou_tx.agents.guards.spend_sums import Dimension, Line
from bantou_tx.agents.views import activity, landed_cost
from bantou_tx.config.schema import Budget, Limit
from bantou_tx.operations.declare import OPERATOR, Caller, Params, Result, operation
from bantou_tx.store import Transaction

NOTE = "A cap's figures include its workers', whose dollars are estimated until they end."
MOST_SPENDERS = 20

Days = Annotated[int, Meta(ge=1, le=3660, description="Today is one of them.")]


class Summarise(Params):
    by: Dimension = "agent"
    days: Days = 30
    agent: Annotated[str, Meta(description="Only this agent or cap.")] = ""


class SpendingUsage(Result):
    by: str
    lines: list[Line]
    note: str


@operation("usage.summary", callers=OPERATOR, reads=True)
def usage(tx: Transaction, caller: Caller, params: Summarise) -> SpendingUsage:
    """Tokens and dollars by agent, task, model or day."""
    agent = params.agent and directory.resolve(tx, params.agent).address
    lines = ledger.summary(tx, params.by, params.days, agent)
    return SpendingUsage(by=params.by, lines=lines, note=NOTE)


class ShowDaily(Params):
    days: Annotated[int, Meta(ge=1, le=366, description="Today is one of them.")] = 30


class Daily(Result):
    days: list[activity.Share]
    agents: list[activity.Share]


@operation("usage.daily", callers=OPERATOR, reads=True)
def daily(tx: Transaction, caller: Caller, params: ShowDaily) -> Daily:
    """What each day has cost, as budgets count it, and the 20 agents that spent most."""
    days = activity.last_days(tx, params.days)
    return Daily(
        days=activity.spent_each_day(tx, days),
        agents=activity.biggest_spenders(tx, days[0], MOST_SPENDERS),
    )


class ListLanded(Params):
    days: Days = 30
    limit: Annotated[int, Meta(ge=0, le=1000, description="How many tasks to list.")] = 10


class LandedUsage(Result):
    count: int
    """The tasks that landed in those days, and that the branch still holds."""
    own: Line
    """All their turns and reviews, on whatever days those ran."""
    shared: Line
    """The turns of those days that were about no task, such as a lead's or a cap's."""
    overall: Line
    """All that was spent in those days, also on tasks that have not landed."""
    tasks: list[landed_cost.LandedTask]


@operation("usage.landed", callers=OPERATOR, reads=True)
def landed(tx: Transaction, caller: Caller, params: ListLanded) -> LandedUsage:
    """What the tasks that landed in the last days have cost, and the latest of them.

    `own` is all their turns and reviews, on whatever days those ran. `overall` is all that was
    spent in the last days, and `shared` is the part of that which was about no task.
    """
    first = ledger.first_of_last(tx, params.days)
    count, own = landed_cost.total(tx, ledger.start_of(first))
    return LandedUsage(
        count=count,
        own=own,
        shared=spend_sums.outside_tasks(tx, first.isoformat()),
        overall=spend_sums.total(spend_sums.since(tx, first.isoformat(), "agent")),
        tasks=landed_cost.latest(tx, ledger.start_of(first), params.limit),
    )


class Budgets(Result):
    budget: Budget
    text: str
    today: ledger.Spent
    is_default: bool
    """Work that is billed to a key stops at the default limit."""
    used_today: float | None
    """How much is used of `perDay`, or of the default; 1 is all of it."""


@operation("budget.get", callers=OPERATOR, reads=True)
def get_budget(tx: Transaction, caller: Caller, params: Params) -> Budgets:
    """The budget in force, and today's spending."""
    return _budgets(tx)


class SetBudget(Params):
    per_turn: Annotated[Limit | None, Meta(description="`{}` lifts a limit.")] = None
    per_agent_per_day: Limit | None = None
    per_day: Annotated[Limit | None, Meta(description="`{}` lifts the default too.")] = None
    total: Limit | None = None
    keep_default: Annotated[
        bool, Meta(description="An empty `perDay` leaves the default of $50 a day in force.")
    ] = False


@operation("budget.set", callers=OPERATOR)
def set_budget(tx: Transaction, caller: Caller, params: SetBudget) -> Budgets:
    """Replace the limits that are named, until the config's own budget changes."""
    named = {name: each for name, each in structs.asdict(params).items() if isinstance(each, Limit)}
    is_lifting = params.per_day == Limit() and not params.keep_default
    lifts_default = is_lifting or budgets.is_default_lifted(tx)
    budgets.change(tx, structs.replace(budgets.in_force(tx), **named), lifts_default)
    return _budgets(tx)


def _budgets(tx: Transaction) -> Budgets:
    return Budgets(
        budget=budgets.in_force(tx),
        text=budgets.describe_in_force(tx),
        today=ledger.today(tx),
        is_default=budgets.default_applies(tx),
        used_today=budgets.share_of_today(tx),
    )
