"""Tells the operator of the calls that a CLI has denied by itself, without asking anybody."""

from collections.abc import Sequence

from bantou_tx.agents.guards import alerts, approvals
from bantou_tx.agents.turns import Turn
from bantou_tx.runtimes.events import ToolCall
from bantou_tx.store import Transaction

REASON = "call_denied"
MOST_LISTED = 5
ADVICE = "Its `permissionMode`, `commands` and `allowedTools` say what it may do."


def report(tx: Transaction, turn: Turn, denied: Sequence[ToolCall]) -> None:
    """An agent has one such alert, about the last turn that had any."""
    # An interruption also counts as denying what was being asked.
    if not denied or turn.stop_reason:
        return
    asked = {approvals.gist_of(each.tool, each.input) for each in approvals.refused_in(tx, turn.id)}
    calls = dict.fromkeys(approvals.gist_of(call.tool, call.input) for call in denied)
    if not (unasked := [call for call in calls if call not in asked]):
        return
    rest = len(unasked) - MOST_LISTED
    lines = [*unasked[:MOST_LISTED], *[f"and {rest} more"] * (rest > 0)]
    text = "\n".join([f"{turn.agent} was denied this by its CLI:", *lines, ADVICE])
    alerts.replace(tx, REASON, turn.agent, text)
