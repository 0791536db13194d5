"""What has been spent, and what may be."""

from typing import Annotated

from msgspec import Meta, structs

from bantou_tx.agents import directory
from bantou_tx.agents.guards import budgets, ledger
from bantou_tx.config.schema import Budget, Limit
from bantou_tx.operations.declare import OPERATOR, Caller, Params, Result, operation
from bantou_tx.store import Transaction

NOTE = "A cap's figures include its workers', whose dollars are estimated until they end."


class Summarise(Params):
    by: ledger.Dimension = "agent"
    days: Annotated[int, Meta(ge=1, le=3660, description="Today is one of them.")] = 30
    agent: Annotated[str, Meta(description="Only this agent or cap.")] = ""


class SpendingUsage(Result):
    by: str
    lines: list[ledger.Line]
    note: str


@operation("usage.summary", callers=OPERATOR, reads=True)
def usage(tx: Transaction, caller: Caller, params: Summarise) -> SpendingUsage:
    """Tokens and dollars by agent, task, model or day."""
    agent = params.agent and directory.resolve(tx, params.agent).address
    lines = ledger.summary(tx, params.by, params.days, agent)
    return SpendingUsage(by=params.by, lines=lines, note=NOTE)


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


@operation("budget.set", callers=OPERATOR)
def set_budget(tx: Transaction, caller: Caller, params: SetBudget) -> Budgets:
    """Replace the limits that are named, until the config's own budget changes."""
    named = {name: limit for name, limit in structs.asdict(params).items() if limit is not None}
    lifts_default = params.per_day == Limit() or budgets.is_default_lifted(tx)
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
