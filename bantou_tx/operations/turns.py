"""The history of turns, and their transcripts."""

from typing import Annotated, Any

from msgspec import Meta, json
from twisted.internet.threads import deferToThread

from bantou_tx.agents import directory, tallies, turns
from bantou_tx.agents.guards import ledger
from bantou_tx.agents.host import Host
from bantou_tx.agents.turns import Turn
from bantou_tx.agents.views import transcripts
from bantou_tx.agents.views.live import Live
from bantou_tx.errors import Missing
from bantou_tx.mail import mailbox
from bantou_tx.operations.declare import OPERATOR, Caller, Params, Result, operation
from bantou_tx.operations.messages import Mail
from bantou_tx.operations.paging import Limit, Page, Paged
from bantou_tx.runtimes.events import Event, Notice, Spend
from bantou_tx.store import Store, Transaction
from bantou_tx.times import SECOND

TurnId = Annotated[int, Meta(ge=1, le=2**62)]
Offset = Annotated[int, Meta(ge=0, le=2**62)]
WaitMs = Annotated[
    int, Meta(ge=0, le=60 * SECOND, description="How long to wait if there is nothing new.")
]
EXCERPT = 300


class TurnsSummary(Result, kw_only=True):
    id: int
    agent: str
    runtime: str
    started_at: int
    story: str
    """Completes "The turn …"."""
    result: str
    tokens: int
    usd: float | None = None
    model: str | None = None
    finished_at: int | None = None
    outcome: str | None = None
    session_id: str | None = None
    task: str | None = None
    snapshot: str | None = None
    denied: tuple[Any, ...] = ()
    host: str = ""


class Detail(TurnsSummary, kw_only=True):
    error: str
    account: str
    spends: list[Spend]
    messages: list[Mail]
    sent: list[Mail]
    log: str | None = None


def _fields(tx: Transaction, turn: Turn) -> dict[str, Any]:
    spends = ledger.of_turn(tx, turn.id)
    spent = ledger.Spent.of(spends, turn.runtime)
    same = ("id", "agent", "runtime", "started_at", "finished_at", "outcome", "story", "host")
    return {
        **{name: getattr(turn, name) for name in (*same, "session_id", "task", "snapshot")},
        "model": spends[0].model if spends else turn.model,
        "tokens": spent.tokens,
        "usd": spent.usd if any(spend.usd is not None for spend in spends) else None,
        "denied": tuple(json.decode(turn.denied)),
    }


def summary(tx: Transaction, turn: Turn, excerpt: int = EXCERPT) -> TurnsSummary:
    return TurnsSummary(**_fields(tx, turn), result=turn.result[:excerpt])


def require(tx: Transaction, id: int) -> Turn:
    if turn := turns.get(tx, id):
        return turn
    raise Missing(f"turn {id} not found")


class ListTurns(Page):
    agent: Annotated[str, Meta(description="A team agent's name, or a cap's id.")] = ""
    limit: Limit = 50


class Turns(Paged):
    turns: list[TurnsSummary]


@operation("turn.list", callers=OPERATOR, reads=True)
def list_turns(tx: Transaction, caller: Caller, params: ListTurns) -> Turns:
    """Turns, newest first, each with the start of its result."""
    agent = params.agent
    # An agent that is gone still has its history.
    if agent and not turns.last(tx, agent):
        agent = directory.resolve(tx, agent).address
    summaries, cursor = params.cut(
        (turn.id, summary(tx, turn)) for turn in turns.browse(tx, agent, params.count, params.after)
    )
    return Turns(turns=summaries, next_cursor=cursor)


class GetTurn(Params):
    id: TurnId


@operation("turn.get", callers=OPERATOR, reads=True)
def get_turn(tx: Transaction, caller: Caller, params: GetTurn) -> Detail:
    """One turn, with the messages that caused it and those that it sent."""
    turn = require(tx, params.id)
    return Detail(
        **_fields(tx, turn),
        result=turn.result,
        error=turn.error,
        account=turn.account,
        spends=ledger.of_turn(tx, turn.id),
        messages=list(map(Mail.of, turns.delivered(tx, turn.id))),
        sent=list(map(Mail.of, mailbox.caused_by(tx, turn.id))),
        log=turn.log,
    )


class ReadEvents(GetTurn):
    cursor: Annotated[Offset, Meta(description="The last page's `cursor`.")] = 0
    tail: Annotated[bool, Meta(description="Skip to the last page.")] = False
    wait_ms: WaitMs = 0


class Events(Result):
    events: list[Event]
    cursor: int
    skipped: bool
    """`tail` has left out earlier events."""
    ended: bool
    """The turn is over, and this page is its last."""
    more: bool = False
    """The next page is there already."""


async def read_page(host: Host, turn: Turn, cursor: int, *, tail: bool = False) -> Events:
    if other := host.elsewhere(turn):
        where = Notice(f"The transcript is on {other}: run `bantou turn {turn.id}` there.")
        ended = turn.finished_at is not None
        return Events(events=[] if cursor else [where], cursor=1, skipped=False, ended=ended)
    page = await deferToThread(transcripts.read, turn, cursor, tail=tail)
    return Events(
        events=page.events,
        cursor=page.end,
        skipped=page.start > max(cursor, turn.log_start or 0),
        ended=turn.finished_at is not None and not page.has_more,
        more=page.has_more,
    )


@operation("turn.events", callers=OPERATOR, reads=True)
async def read_events(
    store: Store, live: Live, host: Host, caller: Caller, params: ReadEvents
) -> Events:
    """A page of a turn's transcript: text, tool calls and their results."""
    agent = (await store.read(require, params.id)).agent
    with live.news_of(agent, params.wait_ms) as news:
        turn = await store.read(require, params.id)
        page = await read_page(host, turn, params.cursor, tail=params.tail)
        if page.events or page.ended or not params.wait_ms or not await news:
            return page
    return await read_page(host, await store.read(require, params.id), page.cursor)


class AwaitTurn(Params):
    agent: str
    after: Annotated[Offset, Meta(description="The id of the last turn seen.")]
    wait_ms: WaitMs = 0


class NextTurn(Result):
    id: int | None = None


@operation("turn.next", callers=OPERATOR, reads=True)
async def next_turn(store: Store, live: Live, caller: Caller, params: AwaitTurn) -> NextTurn:
    """The id of an agent's next turn, if it has begun."""
    address = (await store.read(directory.resolve, params.agent)).address
    with live.news_of(address, params.wait_ms) as news:
        found = await store.read(turns.following, address, params.after)
        if found is None and params.wait_ms and await news:
            found = await store.read(turns.following, address, params.after)
    return NextTurn(id=found)


class Metric(Result):
    agent: str
    runs: int
    success_rate: float
    avg_duration_ms: float
    avg_steer_count: float
    intervention_rate: float


class Metrics(Result):
    metrics: list[Metric]
    underperformers: list[Metric]


@operation("skill.metrics", callers=OPERATOR, reads=True)
def metrics(tx: Transaction, caller: Caller, params: Params) -> Metrics:
    """How each team agent's turns of the last 30 days went; rates are in percent."""
    found = [
        Metric(
            agent=agent,
            runs=runs,
            success_rate=round(100 * completed / max(runs - steered, 1), 1),
            avg_duration_ms=round(duration / runs),
            avg_steer_count=round(steered / runs, 2),
            intervention_rate=round(100 * steered / runs, 1),
        )
        for agent, runs, completed, steered, duration in tallies.of_team(tx)
    ]
    return Metrics(
        metrics=found, underperformers=[m for m in found if m.runs >= 3 and m.success_rate < 80]
    )
