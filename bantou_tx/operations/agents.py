"""Listing, cloning, stopping, pausing and resuming agents."""

from typing import Annotated, get_args

from msgspec import Meta, structs

from bantou_tx.agents import directory, recap, sessions, team, turns
from bantou_tx.agents.directory import AgentRecord
from bantou_tx.agents.guards import alerts, budgets, holds, ledger, pauses, setbacks
from bantou_tx.agents.host import Host
from bantou_tx.agents.team_agent import TeamAgent
from bantou_tx.agents.turn import process_records
from bantou_tx.agents.views import agent_status
from bantou_tx.agents.views.live import Live
from bantou_tx.board import queue
from bantou_tx.config.live import LiveConfig
from bantou_tx.errors import NotRunning
from bantou_tx.mail import mailbox
from bantou_tx.operations.declare import (
    ANYONE,
    OK,
    OPERATOR,
    Caller,
    Params,
    Result,
    Status,
    Text,
    operation,
)
from bantou_tx.operations.paging import Page, Paged
from bantou_tx.runtimes.events import ToolCall
from bantou_tx.store import Store, Transaction
from bantou_tx.work import reminders


class Agent(Result):
    name: str
    kind: directory.Kind
    state: agent_status.State
    lifecycle: str
    model: str
    runtime: str
    why: str
    queued: int
    tokens_today: int
    usd_today: float
    waits_for: str | None = None
    until: int | None = None
    turn: int | None = None
    tool: ToolCall | None = None
    host: str = ""


def agent_of(tx: Transaction, entry: AgentRecord) -> Agent:
    now, spent = agent_status.of(tx, entry), ledger.today(tx, entry.address)
    if now.waits_for == "mail" and (left := reminders.left_by(tx, entry.address)):
        why = f"is idle with {left.work.short_id} still open, and is about to be reminded of it"
        now = agent_status.AgentStatus(now.state, why, "reminder", left.due)
    elif now.waits_for == "mail" and (progress := queue.progress_of(tx, entry.address)):
        now = structs.replace(now, why=f"is idle, and {progress}")
    return Agent(
        name=entry.address,
        kind=entry.kind,
        state=now.state,
        lifecycle=entry.lifecycle,
        model=entry.model,
        runtime=entry.runtime,
        why=f"{entry.address} {now.why}.",
        queued=mailbox.depth(tx, entry.address),
        tokens_today=spent.tokens,
        usd_today=spent.usd,
        waits_for=now.waits_for,
        until=now.until,
        turn=entry.turn,
        host=entry.host,
    )


def with_live(live: Live, config: LiveConfig, host: Host, agent: Agent) -> Agent:
    if config.current.headless and host.is_alone and agent.kind != "cap":
        agent.why = f"{agent.name} runs no turns, since the daemon is headless."
    if agent.waits_for is None and (tool := live.current_tool(agent.name)):
        gist = {key: value[:500] for key, value in tool.input.items() if isinstance(value, str)}
        agent.tool = structs.replace(tool, input=gist)
        agent.why = f"{agent.why[:-1]}, and is using {tool.tool}."
    return agent


class ListAgents(Page):
    caps: Annotated[bool, Meta(description="List the caps too, as `cap:<id>`.")] = False


class Agents(Paged):
    agents: list[Agent]


@operation("agent.list", callers=ANYONE, reads=True)
async def list_agents(
    store: Store, live: Live, config: LiveConfig, host: Host, caller: Caller, params: ListAgents
) -> Agents:
    """The team, with each agent's state and queue."""

    def read(tx: Transaction) -> Agents:
        kinds = get_args(directory.Kind) if params.caps else directory.TEAM
        page, cursor = params.cut(directory.page(tx, kinds, params.after or 0, params.count))
        return Agents(agents=[agent_of(tx, entry) for entry in page], next_cursor=cursor)

    found = await store.read(read)
    for agent in found.agents:
        with_live(live, config, host, agent)
    return found


class Named(Params):
    agent: Annotated[Text, Meta(description="A team agent's name, or a cap's id.")]


@operation("agent.why", callers=OPERATOR, reads=True)
async def why(
    store: Store, live: Live, config: LiveConfig, host: Host, caller: Caller, params: Named
) -> Agent:
    """What an agent is doing, or what it waits for and until when."""
    agent = await store.read(lambda tx: agent_of(tx, directory.resolve(tx, params.agent)))
    return with_live(live, config, host, agent)


class Spawn(Params):
    template: Annotated[Text, Meta(description="The configured agent to copy.")]
    name: Annotated[str, Meta(description="Default: `<template>-2` and so on.")] = ""


class Spawned(Result):
    name: str


@operation("agent.spawn", callers=ANYONE)
def spawn(tx: Transaction, caller: Caller, params: Spawn) -> Spawned:
    """Add an on-demand clone of an agent."""
    return Spawned(name=team.spawn(tx, params.template, params.name))


class Destroy(Params):
    name: Text


class Destroyed(Result):
    destroyed: bool


@operation("agent.destroy", callers=ANYONE)
def destroy(tx: Transaction, caller: Caller, params: Destroy) -> Destroyed:
    """Remove a clone, and free its tasks."""
    return Destroyed(destroyed=team.destroy(tx, params.name))


@operation("agent.stop", callers=OPERATOR)
def stop(tx: Transaction, caller: Caller, params: Named) -> Status:
    """End an agent's turn and all its processes. A team agent's messages become dead letters."""
    entry = directory.resolve(tx, params.agent)
    if not turns.request_stop(tx, entry.address, "stopped"):
        if entry.preparing:
            waiting = mailbox.peek(tx, entry.address, TeamAgent.batch)
            alerts.bury(tx, waiting, "the operator stopped the preparation for its turn")
        elif tried := [m for m in mailbox.peek(tx, entry.address, 1) if _is_suspect(tx, m)]:
            alerts.bury(tx, tried, "the operator stopped it between two tries")
            holds.release(tx, "backoff", scope=entry.address)
        elif not process_records.has_any(tx, entry.address):
            raise NotRunning(f"{entry.address} is not running a turn")
    tx.record("agent.stopped", entry.address)
    return OK


def _is_suspect(tx: Transaction, message: mailbox.Message) -> bool:
    last = turns.get(tx, message.turn)
    return last is not None and last.outcome in ("faltered", "unexplained")


class Reset(Result):
    sessions: int
    """How many were ended."""


@operation("agent.reset", callers=OPERATOR)
def reset(tx: Transaction, caller: Caller, params: Named) -> Reset:
    """Have an agent go on in new sessions. Its mail, tasks and files stay."""
    entry = directory.resolve(tx, params.agent)
    ended = sessions.end_all_of(tx, entry.address)
    turns.request_stop(tx, entry.address, "reset")
    entry.note = recap.RESET
    directory.save(tx, entry)
    holds.release(tx, "backoff", scope=entry.address)
    tx.record("agent.reset", entry.address)
    return Reset(sessions=ended)


@operation("agent.pause", callers=OPERATOR)
def pause_agent(tx: Transaction, caller: Caller, params: Named) -> Status:
    """Interrupt an agent's turn and start no other. The turn goes on when it is resumed."""
    pauses.pause(tx, directory.resolve(tx, params.agent).address)
    return Status(status="paused")


@operation("agent.resume", callers=OPERATOR)
def resume_agent(tx: Transaction, caller: Caller, params: Named) -> Status:
    """Let an agent try now, after a failure, a lost login or a pause, even one of everyone."""
    entry = directory.resolve(tx, params.agent)
    pauses.resume(tx, entry.address)
    holds.release(tx, "backoff", scope=entry.address)
    setbacks.close_if_idle(tx, entry)
    budgets.release_per_turn(tx, entry.address)
    if entry.waiting_on:
        holds.release(tx, "logged_out", "usage_limit", scope=entry.waiting_on)
    return Status(status="running")


class Supervision(Result):
    status: str
    agents: int
    still_paused: tuple[str, ...] = ()
    """After a resume: those that were paused before everyone was."""


@operation("supervisor.pause", callers=OPERATOR)
def pause(tx: Transaction, caller: Caller, params: Params) -> Supervision:
    """Interrupt every turn, the caps' too, and start no other."""
    pauses.pause_all(tx)
    return Supervision(status="paused", agents=directory.team_size(tx))


@operation("supervisor.resume", callers=OPERATOR)
def resume(tx: Transaction, caller: Caller, params: Params) -> Supervision:
    """End the pause of everyone or, if there is none, those of single agents.

    Whatever waits after a failure, a limit or a lost login is tried again.
    """
    pauses.resume_all(tx)
    holds.release(tx, "backoff", "logged_out", "usage_limit")
    left = tuple(pauses.paused_singly(tx))
    return Supervision(status="running", agents=directory.team_size(tx), still_paused=left)
