"""The context key in which wanman's agents look up what has been spent."""

from msgspec import json, structs

from bantou_tx.agents.guards import budgets, ledger
from bantou_tx.board import context
from bantou_tx.mail.mailbox import SYSTEM
from bantou_tx.store import Transaction

KEY = "token_usage"
_NOBODY = '"byAgent":{}'


def note(tx: Transaction) -> None:
    """Leaves `byAgent` to whoever reads it, or each turn would write a figure for every agent."""
    total, budget = ledger.today(tx).tokens, budgets.in_force(tx).per_day.tokens
    usage = {
        "total": total,
        "byAgent": {},
        "budget": budget,
        "remaining": max(budget - total, 0) if budget else None,
        "warning": budget is not None and total >= budget * budgets.WARN_AT,
        "exceeded": budget is not None and total >= budget,
    }
    context.put(tx, KEY, json.encode(usage).decode(), by=SYSTEM)


def completed(tx: Transaction, entry: context.Entry) -> context.Entry:
    """Any other entry stays as it is."""
    if (entry.key, entry.updated_by) != (KEY, SYSTEM):
        return entry
    tokens = json.encode(ledger.tokens_by_agent(tx, ledger.day_of(entry.updated_at))).decode()
    return structs.replace(entry, value=entry.value.replace(_NOBODY, f'"byAgent":{tokens}'))
