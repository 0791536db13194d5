"""The whole daemon at a glance. Only the agents that are shown are looked at closely."""

from typing import Annotated, get_args

from msgspec import Meta

from bantou_tx.agents import directory
from bantou_tx.agents.guards import approvals, budgets, holds, ledger, troubles
from bantou_tx.agents.guards.holds import EVERYONE, Hold
from bantou_tx.agents.host import Host
from bantou_tx.agents.views import activity, inbox
from bantou_tx.agents.views.live import Live
from bantou_tx.board import queue
from bantou_tx.board.capsules import Capsule
from bantou_tx.board.tasks import TASKS
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import Config
from bantou_tx.config.schema import Limit as Allowance
from bantou_tx.mail import mailbox
from bantou_tx.operations import health
from bantou_tx.operations.agents import Agent, agent_of, with_live
from bantou_tx.operations.declare import OPERATOR, Caller, Params, Result, operation
from bantou_tx.operations.messages import Mail
from bantou_tx.operations.paging import Limit, Page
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
    needs: int
    """How many things need the operator: what is below, and all of `inbox.get` but its news."""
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
    on_everyone, asked = _on_everyone(tx), approvals.count_pending(tx)
    problems = [*health.unrecorded(tx, write_failure, config), *troubles.dismissed(tx)]
    mail = inbox.count_needs(tx, _shown_as_held(held, on_everyone))
    tasks = TASKS.counts(tx)
    # All blocked tasks together count as one.
    work = len(queue.for_the_operator(tx)) + bool(tasks.get("blocked"))
    return Overview(
        now=tx.now,
        needs=len(problems) + len(on_everyone) + len(held) + asked + mail + work,
        **activity.totals(tx)._asdict(),
        inbox=mailbox.depth(tx, mailbox.HUMAN),
        approvals=asked,
        today=ledger.today(tx),
        daily_budget=budgets.DEFAULT if is_default else budgets.in_force(tx).per_day,
        is_default_budget=is_default,
        budget_used=budgets.share_of_today(tx),
        tasks=tasks,
        holds=on_everyone,
        problems=problems,
        held=described(held[:MOST_HELD]),
        held_count=len(held),
        agents=described(activity.foremost(tx, held, params.match, params.limit)),
        matched=activity.count_matching(tx, params.match),
    )


def _on_everyone(tx: Transaction) -> list[Hold]:
    return [hold for hold in holds.in_force(tx) if hold.scope == EVERYONE]


def _shown_as_held(held: list[activity.Place], on_everyone: list[Hold]) -> set[str | None]:
    is_over_budget = any(hold.reason == "budget" for hold in on_everyone)
    return {*(place.address for place in held[:MOST_HELD]), *[None] * is_over_budget}


class ShowInbox(Params):
    limit: Annotated[int, Meta(ge=1, le=inbox.MOST, description="The most of each group.")] = 5


class InboxGroup(Result):
    numbers: list[int]
    """Of its latest 1,000 messages, for `message.dismiss` and `message.retry_many`."""
    messages: list[Mail]


class Inbox(Result):
    groups: dict[str, InboxGroup]
    reasons: dict[str, str]
    """Why each of those messages is dead or held, by its number."""
    reviews: list[Capsule]
    review_count: int


@operation("inbox.get", callers=OPERATOR, reads=True)
def get_inbox(tx: Transaction, caller: Caller, params: ShowInbox) -> Inbox:
    """What waits for the operator, in groups, each with its latest first.

    They are `questions`, `notices`, `mail`, `held`, `dead`, and `news`, which needs no action.
    """
    shown, groups = _shown_as_held(activity.held(tx), _on_everyone(tx)), {}
    for name in get_args(inbox.Group):
        numbers = inbox.numbers(tx, name, shown)
        found = filter(None, (mailbox.get(tx, number) for number in numbers))
        messages, _ = Page(limit=params.limit).cut((each.seq, Mail.of(each)) for each in found)
        groups[name] = InboxGroup(numbers=numbers, messages=messages)
    stuck = {each.number for name in ("held", "dead") for each in groups[name].messages}
    told = inbox.reasons(tx) if stuck else ()
    reviews = queue.for_the_operator(tx)
    return Inbox(
        groups=groups,
        reasons={str(number): text for number, text in told if number in stuck},
        reviews=reviews[: params.limit],
        review_count=len(reviews),
    )
