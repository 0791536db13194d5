"""An agent's state, and in one sentence what it is doing or waiting for."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from bantou_tx.agents import approvals, holds, leases, ledger, turns
from bantou_tx.agents.directory import Entry
from bantou_tx.agents.holds import EVERYONE, Hold
from bantou_tx.agents.setbacks import IN_ERROR_AFTER
from bantou_tx.mail import mailbox
from bantou_tx.store import Transaction
from bantou_tx.times import SECOND

State = Literal["idle", "running", "paused", "stopped", "error"]

STATE_UNDER: dict[holds.Reason, State] = {
    "paused": "paused",
    "budget": "stopped",
    "turn_budget": "stopped",
    "disk": "stopped",
    "logged_out": "error",
    "usage_limit": "idle",
    "backoff": "idle",
    "host_lost": "stopped",
}


class Standing(Struct, frozen=True):
    state: State
    why: str
    """Follows the agent's name."""
    waits_for: str | None = None
    """A hold's reason, `approval`, `host`, `slot`, `mail` or `self_start`."""
    until: int | None = None


def of(tx: Transaction, entry: Entry) -> Standing:
    if turn := turns.get(tx, entry.turn):
        return _running(tx, turn)
    queued = mailbox.depth(tx, entry.address)
    at_rest: State = "error" if entry.setbacks >= IN_ERROR_AFTER else "idle"
    if hold := hold_on(tx, entry):
        state = at_rest if hold.reason == "backoff" else STATE_UNDER[hold.reason]
        until = f" until {_clock_time(tx, hold.until)}" if hold.until else ""
        mail = f" with {_messages(queued)}" if queued else ""
        return Standing(state, f"waits{mail}{until}: {hold.detail}", hold.reason, hold.until)
    if tx.host and not entry.host and (queued or entry.lifecycle == "24/7"):
        return Standing("stopped", "waits for a host whose config and labels let it run", "host")
    if queued:
        return Standing(at_rest, f"has {_messages(queued)} and waits for a free slot", "slot")
    if held := mailbox.peek(tx, entry.address, 1, "held"):
        seq = held[0].seq
        return Standing(at_rest, f"has mail held in a loop; `bantou retry {seq}` frees it", "loop")
    if due := leases.self_start(tx, entry):
        why = f"is idle, and starts by itself at {_clock_time(tx, due)} unless mail comes first"
        return Standing(at_rest, why, "self_start", due)
    return Standing(at_rest, "is idle and waits for mail", "mail")


def hold_on(tx: Transaction, entry: Entry) -> Hold | None:
    return holds.on(tx, [*holds.scopes_of(entry.address, entry.host), entry.waiting_on or EVERYONE])


def _running(tx: Transaction, turn: turns.Turn) -> Standing:
    if pending := approvals.pending_for(tx, turn.id):
        first = pending[0]
        why = (
            f"waits until {_clock_time(tx, first.expires_at)} for you to answer its request for "
            f"{first.tool}: `bantou approve {first.id}` or `bantou deny {first.id}`"
        )
        return Standing("running", why, "approval", first.expires_at)
    since = _clock_time(tx, turn.started_at)
    where = f" on {turn.host}" if turn.host else ""
    return Standing("running", f"has been running turn {turn.id}{where} since {since}")


def _messages(count: int) -> str:
    return "1 message" if count == 1 else f"{count:,} messages"


def _clock_time(tx: Transaction, ms: int) -> str:
    is_today = ledger.day_of(ms) == ledger.day_of(tx.now)
    moment = datetime.fromtimestamp(ms / SECOND).astimezone()
    return moment.strftime("%H:%M:%S %Z" if is_today else "%Y-%m-%d %H:%M %Z")
