"""The whole daemon at a glance. Only the agents that are shown are looked at closely."""

from typing import Annotated

from msgspec import Meta

from bantou_tx.agents import directory
from bantou_tx.agents.guards import approvals, budgets, holds, ledger, troubles
from bantou_tx.agents.guards.holds import EVERYONE, Hold
from bantou_tx.agents.host import Host
from bantou_tx.agents.views import activity
from bantou_tx.agents.views.live import Live
from bantou_tx.board.tasks import TASKS
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import Config
from bantou_tx.config.schema import Limit as Allowance
from bantou_tx.mail import mailbox
from bantou_tx.operations import health
from bantou_tx.operations.agents import Agent, agent_of, with_live
from bantou_tx.operations.declare import OPERATOR, Caller, Params, Result, operation
from bantou_tx.operations.paging import Limit
from bantou_tx.store import Store, Transaction

MOST_HELD = 10


class ShowOverview(Params):
    limit: Annotated[Limit, Meta(description="The most agents to describe.")] = 20
    match: Annotated[str, Meta(description="Only agents with this in their name.")] = ""


class Overview(Result):
    now: int
    members: int
    caps: int
    running: int
    queued: int
    inbox: int
    approvals: int
    """How many wait for an answer."""
    today: ledger.Spent
    daily_budget: Allowance
    is_default_budget: bool
    """`dailyBudget` is the default, which counts only work that is billed to a key."""
    budget_used: float | None
    """How much is used of `dailyBudget`; 1 is all of it."""
    tasks: dict[str, int]
    """How many have each status."""
    holds: list[Hold]
    """Those on everyone."""
    problems: list[str]
    """What `health.check` reports, and no hold, agent or alert in the inbox shows."""
    held: list[Agent]
    """The first ten that are held on their own account, or keep failing."""
    held_count: int
    agents: list[Agent]
    """If not all fit: the held, then those at work, then those with mail."""
    matched: int


@operation("overview.get", callers=OPERATOR, reads=True)
async def overview(
    store: Store, live: Live, config: LiveConfig, host: Host, caller: Caller, params: ShowOverview
) -> Overview:
    """Totals, holds, and the agents and caps that matter most right now."""
    found = await store.read(_read, params, store.write_failure, config.current)
    for agent in found.agents:
        with_live(live, config, host, agent)
    return found


def _read(tx: Transaction, params: ShowOverview, write_failure: str, config: Config) -> Overview:
    def described(places: list[activity.Place]) -> list[Agent]:
        return [agent_of(tx, directory.require(tx, place.address)) for place in places]

    held, is_default = activity.held(tx), budgets.default_applies(tx)
    return Overview(
        now=tx.now,
        **activity.totals(tx)._asdict(),
        inbox=mailbox.depth(tx, mailbox.HUMAN),
        approvals=approvals.count_pending(tx),
        today=ledger.today(tx),
        daily_budget=budgets.DEFAULT if is_default else budgets.in_force(tx).per_day,
        is_default_budget=is_default,
        budget_used=budgets.share_of_today(tx),
        tasks=TASKS.counts(tx),
        holds=[hold for hold in holds.in_force(tx) if hold.scope == EVERYONE],
        problems=[*health.unrecorded(tx, write_failure, config), *troubles.dismissed(tx)],
        held=described(held[:MOST_HELD]),
        held_count=len(held),
        agents=described(activity.foremost(tx, held, params.match, params.limit)),
        matched=activity.count_matching(tx, params.match),
    )
