"""The operator's pauses. That of everyone and that of one agent are lifted separately."""

from bantou_tx.agents import turns
from bantou_tx.agents.guards import holds
from bantou_tx.agents.guards.holds import EVERYONE, Hold
from bantou_tx.store import Transaction, facts

PAUSED = "paused by the operator{but}; `bantou resume` ends that"


def pause(tx: Transaction, agent: str) -> None:
    """While everyone is paused, it joins that pause."""
    if holds.was_placed(tx, EVERYONE, "paused"):
        _pause_all_but(tx, [each for each in holds.exempt_from_pause(tx) if each != agent])
    else:
        holds.place(tx, Hold(agent, "paused", PAUSED.format(but=""), None))
    turns.request_stop(tx, agent, "paused")


def resume(tx: Transaction, agent: str) -> None:
    """It goes on even while the others stay paused."""
    holds.release(tx, "paused", scope=agent)
    if holds.was_placed(tx, EVERYONE, "paused"):
        _pause_all_but(tx, sorted({agent, *holds.exempt_from_pause(tx)}))
        tx.record("hold.released", None, scope=agent, reasons=["paused"])


def pause_all(tx: Transaction) -> None:
    _pause_all_but(tx, [])
    for turn in turns.running(tx):
        turns.request_stop(tx, turn.agent, "paused")


def resume_all(tx: Transaction) -> None:
    """Undoes `pause_all`. If there is none to undo, it is the single pauses that are meant."""
    is_everyones = holds.was_placed(tx, EVERYONE, "paused")
    holds.release(tx, "paused", scope=EVERYONE if is_everyones else None)
    facts.put(tx, holds.EXEMPT, [])


def paused_singly(tx: Transaction) -> list[str]:
    scopes = (hold.scope for hold in holds.in_force(tx) if hold.reason == "paused")
    return sorted(scope for scope in scopes if scope != EVERYONE)


def _pause_all_but(tx: Transaction, exempt: list[str]) -> None:
    facts.put(tx, holds.EXEMPT, exempt)
    but = f", except for {', '.join(exempt)}" if exempt else ""
    holds.place(tx, Hold(EVERYONE, "paused", PAUSED.format(but=but), None))
