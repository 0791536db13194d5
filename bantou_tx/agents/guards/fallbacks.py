"""Remembers an agent's last turn on its fallback, and what held its own account."""

from bantou_tx.agents import turns
from bantou_tx.agents.directory import AgentRecord
from bantou_tx.agents.guards import holds
from bantou_tx.agents.guards.holds import Hold
from bantou_tx.agents.turns import Turn
from bantou_tx.store import Transaction, facts


def note(tx: Transaction, turn: Turn, cause: Hold) -> None:
    facts.put(tx, _fact(turn.agent), [turn.id, cause.scope])


def cause(tx: Transaction, entry: AgentRecord) -> Hold | None:
    """The hold that sent its latest turn there, if that still lasts."""
    if not (noted := facts.get(tx, _fact(entry.address))):
        return None
    turn, scope = noted
    return None if turns.following(tx, entry.address, turn) else holds.on(tx, [scope])


def _fact(agent: str) -> str:
    return f"fallback:{agent}"
