"""A request's Allow and Deny buttons. Each carries a signature that is good for it alone."""

import hmac
import re
import secrets
from typing import NamedTuple, get_args

from msgspec import json

from bantou_tx.agents.guards import approvals
from bantou_tx.agents.guards.approvals import Approval, Decision
from bantou_tx.runtimes.events import QUESTION
from bantou_tx.store import Transaction, facts
from bantou_tx.text.escaping import one_line, printable

KEY = "notify.key"
"""In the store, so that it outlasts a restart and every host of a fleet has it."""
_PRESS = re.compile(r"(allow|deny) ([0-9]{1,18}) [0-9a-f]{32}")


class Buttons(NamedTuple):
    request: str
    """All that is asked for."""
    presses: dict[Decision, str]
    """What each publishes."""


def make_key(tx: Transaction) -> None:
    if facts.get(tx, KEY) is None:
        facts.put(tx, KEY, secrets.token_hex(32))


def of(tx: Transaction, id: int) -> Buttons | None:
    """None unless it waits for a yes or a no."""
    approval = approvals.get(tx, id)
    if approval is None or approval.status != "pending" or approval.tool == QUESTION:
        return None
    lines = [one_line(f"{approval.agent} asks to use {approval.tool}")]
    for name, value in approval.input.items():
        text = value if isinstance(value, str) else json.encode(value).decode()
        # Line by line, so that a carriage return shows: it changes what a shell does.
        lines.append("\n| ".join(map(printable, f"{name}: {text}".split("\n"))))
    presses = {decision: _press(tx, approval, decision) for decision in get_args(Decision)}
    return Buttons("\n".join(lines), presses)


def is_press(text: str) -> bool:
    return bool(_PRESS.fullmatch(text))


def press(tx: Transaction, text: str) -> None:
    """Anyone may publish anything, and a press may be heard twice, so all else is ignored."""
    word, id, _ = text.split()
    decision: Decision = "allow" if word == "allow" else "deny"
    if (buttons := of(tx, int(id))) and hmac.compare_digest(buttons.presses[decision], text):
        approvals.answer(tx, int(id), decision, "", always=False)


def _press(tx: Transaction, approval: Approval, decision: Decision) -> str:
    # After a restore, another request may get the same id.
    signed = json.encode((decision, approval.id, approval.asked_at, approval.tool, approval.input))
    signature = hmac.new(facts.get(tx, KEY).encode(), signed, "sha256").hexdigest()
    return f"{decision} {approval.id} {signature[:32]}"
