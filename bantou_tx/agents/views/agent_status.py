"""An agent's state, and in one sentence what it is doing or waiting for."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from bantou_tx.agents import directory, subjects, turns
from bantou_tx.agents.directory import AgentRecord
from bantou_tx.agents.guards import approvals, fallbacks, holds, ledger, troubles
from bantou_tx.agents.guards.holds import EVERYONE, Hold
from bantou_tx.agents.guards.setbacks import IN_ERROR_AFTER
from bantou_tx.agents.turn import leases
from bantou_tx.mail import mailbox
from bantou_tx.store import Transaction
from bantou_tx.times import SECOND

State = Literal["idle", "preparing", "running", "paused", "stopped", "error"]

STATE_UNDER: dict[holds.Reason, State] = {
    "paused": "paused",
    "budget": "stopped",
    "turn_budget": "stopped",
    "disk": "stopped",
    "logged_out": "error",
    "usage_limit": "idle",
    "host_lost": "stopped",
}


class AgentStatus(Struct, frozen=True):
    state: State
    why: str
    """Follows the agent's name."""
    waits_for: str | None = None
    """A hold's reason, or a word such as `approval`, `terminal`, `preparation` or `slot`."""
    until: int | None = None


def of(tx: Transaction, entry: AgentRecord) -> AgentStatus:
    hold = None if entry.turn else hold_on(tx, entry)
    state = _state(tx, entry, hold)
    if state == "preparing":
        return AgentStatus(state, f"is preparing: {entry.preparing}", "preparation")
    if turn := turns.get(tx, entry.turn):
        return _running(tx, entry, turn)
    queued = mailbox.depth(tx, entry.address)
    if hold:
        until = f" until {_clock_time(tx, hold.until)}" if hold.until else ""
        mail = f" with {_messages(queued)}" if queued else ""
        meanwhile = f"; meanwhile {entry.preparing}" if entry.preparing else ""
        why = f"waits{mail}{until}: {hold.detail}{meanwhile}"
        return AgentStatus(state, why, hold.reason, hold.until)
    if _lacks_host(tx, entry):
        return AgentStatus(state, "waits for a host whose config and labels let it run", "host")
    if queued and (trouble := troubles.get(tx, "agent_loop", entry.address)):
        return AgentStatus(state, trouble.removeprefix(f"{entry.address} "), "backoff")
    if queued and (other := _attached_in_its_way(tx, entry)):
        why = f"waits for you to leave its task's worktree; `bantou stop {other}` frees that"
        return AgentStatus(state, why, "terminal")
    if queued:
        return AgentStatus(state, f"has {_messages(queued)} and waits for a free slot", "slot")
    if held := mailbox.peek(tx, entry.address, 1, "held"):
        seq = held[0].seq
        return AgentStatus(state, f"has mail held in a loop; `bantou retry {seq}` frees it", "loop")
    cause = fallbacks.cause(tx, entry)
    fallback = f"; its last turn ran on its fallback, as {cause.detail}" if cause else ""
    if due := leases.self_start(tx, entry):
        why = f"is idle, and starts by itself at {_clock_time(tx, due)} unless mail comes first"
        return AgentStatus(state, why + fallback, "self_start", due)
    return AgentStatus(state, f"is idle and waits for mail{fallback}", "mail")


def states(tx: Transaction) -> list[tuple[AgentRecord, State]]:
    """Of every agent and cap. One that nothing holds costs no query."""
    held = {hold.scope for hold in holds.in_force(tx)}
    found = []
    for entry in directory.everyone(tx):
        is_held = held and not held.isdisjoint(_scopes(entry))
        found.append((entry, _state(tx, entry, hold_on(tx, entry) if is_held else None)))
    return found


def problem(tx: Transaction, entry: AgentRecord, state: State) -> str | None:
    """What needs someone to act. A failure counts until a turn succeeds, not just till a retry."""
    if state in ("error", "stopped"):
        return of(tx, entry).why
    if not entry.setbacks or state == "paused":
        return None
    turn = turns.get(tx, entry.turn)
    account = holds.of_account(turn.account) if turn else entry.waiting_on
    if account and holds.was_placed(tx, account, "logged_out"):
        return f"{of(tx, entry).why}; it was last found logged out"
    if (turn or entry.preparing) and entry.setbacks >= IN_ERROR_AFTER:
        return f"{of(tx, entry).why}, after {entry.setbacks} failures in a row"
    return None


def hold_on(tx: Transaction, entry: AgentRecord) -> Hold | None:
    return holds.on(tx, _scopes(entry))


def _scopes(entry: AgentRecord) -> list[str]:
    return [*holds.scopes_of(entry), entry.waiting_on or EVERYONE]


def _state(tx: Transaction, entry: AgentRecord, hold: Hold | None) -> State:
    if hold and hold.reason != "backoff" and not entry.turn:
        return STATE_UNDER[hold.reason]
    if entry.preparing or entry.turn:
        return "preparing" if entry.preparing else "running"
    if not hold and _lacks_host(tx, entry):
        return "stopped"
    return "error" if entry.setbacks >= IN_ERROR_AFTER else "idle"


def _lacks_host(tx: Transaction, entry: AgentRecord) -> bool:
    return directory.is_unplaced(tx, entry) and (
        entry.lifecycle == "24/7" or mailbox.depth(tx, entry.address) > 0
    )


def _attached_in_its_way(tx: Transaction, entry: AgentRecord) -> str | None:
    """A task keeps its terminal when it passes to another agent."""
    sql = "SELECT subject, agent FROM turns WHERE finished_at IS NULL AND reason = 'attached'"
    attached: dict[str, str] = {subject: agent for subject, agent in tx.rows(sql) if subject}
    waiting = mailbox.peek(tx, entry.address, 1) if attached else []
    return attached.get(subjects.of(tx, waiting[0])) if waiting else None


def _running(tx: Transaction, entry: AgentRecord, turn: turns.Turn) -> AgentStatus:
    if turn.reason == "attached":
        since = _clock_time(tx, turn.started_at)
        why = f"has been at your terminal since {since}; `bantou stop {turn.agent}` takes it back"
        return AgentStatus("running", why, "terminal")
    if pending := approvals.pending_for(tx, turn.id):
        first = pending[0]
        why = (
            f"waits until {_clock_time(tx, first.expires_at)} for you to answer its request for "
            f"{first.tool}: `bantou approve {first.id}` or `bantou deny {first.id}`"
        )
        return AgentStatus("running", why, "approval", first.expires_at)
    since = _clock_time(tx, turn.started_at)
    where = f" on {turn.host}" if turn.host else ""
    cause = fallbacks.cause(tx, entry)
    fallback = f"; it is on its fallback, as {cause.detail}" if cause else ""
    return AgentStatus("running", f"has been running turn {turn.id}{where} since {since}{fallback}")


def _messages(count: int) -> str:
    return "1 message" if count == 1 else f"{count:,} messages"


def _clock_time(tx: Transaction, ms: int) -> str:
    is_today = ledger.day_of(ms) == ledger.day_of(tx.now)
    moment = datetime.fromtimestamp(ms / SECOND).astimezone()
    return moment.strftime("%H:%M:%S %Z" if is_today else "%Y-%m-%d %H:%M %Z")
