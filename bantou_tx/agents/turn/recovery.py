"""At start: ends what the last daemon left running, and reopens the turns that it cut off."""

from collections.abc import Callable

from bantou_tx.agents import turns
from bantou_tx.agents.guards import holds
from bantou_tx.agents.role import Role
from bantou_tx.agents.turn import process_records, settlement
from bantou_tx.processes.families import Finding, ProcessId, end_all
from bantou_tx.store import Transaction, facts


def end_orphans(orphans: list[tuple[str, ProcessId]]) -> dict[str, Finding]:
    """Blocks. Says for each agent what became of its processes, the worst first."""
    findings: dict[str, list[Finding]] = {}
    for (agent, _), found in zip(orphans, end_all(each for _, each in orphans), strict=True):
        findings.setdefault(agent, []).append(found)
    return {
        agent: min(found, key=["stuck", "killed", "gone"].index)
        for agent, found in findings.items()
    }


def pulse(tx: Transaction) -> None:
    """Leaves the time for the next daemon to tell how long ago its turns were cut off."""
    facts.put(tx, facts.here(tx, "alive_at"), tx.now)


def reopen(tx: Transaction, role_of: Callable[[str], Role], findings: dict[str, Finding]) -> None:
    for agent, process in process_records.remembered(tx):
        if findings.get(agent) != "stuck":
            process_records.forget(tx, process)
    cut_off(tx, tx.host, role_of, facts.get(tx, facts.here(tx, "alive_at"), 0))
    # A restart is how a new key or a mended config arrives, so these deserve a try now.
    holds.release(tx, "logged_out", "backoff", "disk")


def cut_off(tx: Transaction, host: str, role_of: Callable[[str], Role], alive_at: int) -> None:
    tx.execute("UPDATE agents SET preparing = '' WHERE host = ?", host)
    for turn in turns.running(tx):
        if turn.host == host:
            report = settlement.TurnReport("cut_off", at=max(alive_at, turn.started_at))
            tx.attempt(settlement.settle, tx, role_of(turn.agent), turn.id, report)
