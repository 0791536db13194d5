"""One alert for each thing that an agent's CLI has found amiss, though its turns go on.

Work still moves, so unlike `troubles.py` these do not show in `health`. They also follow their
agent from host to host.
"""

from collections.abc import Container

from bantou_tx.agents.guards import alerts
from bantou_tx.store import Transaction, facts

REASON = "runtime"


def note(tx: Transaction, agent: str, warning: str) -> None:
    """An alert that the operator has dismissed does not return while its cause lasts."""
    if warning not in (known := _known(tx, agent)):
        facts.put(tx, _fact(agent), [*known, warning])
        alerts.alert(tx, REASON, agent, f"{agent}: {warning}")


def keep_only(tx: Transaction, agent: str, lasting: Container[str]) -> None:
    known = _known(tx, agent)
    if gone := [each for each in known if each not in lasting]:
        facts.put(tx, _fact(agent), [each for each in known if each in lasting])
        for each in gone:
            alerts.clear(tx, REASON, text=f"{agent}: {each}")


def _known(tx: Transaction, agent: str) -> list[str]:
    found: list[str] = facts.get(tx, _fact(agent), [])
    return found


def _fact(agent: str) -> str:
    return f"{REASON}:{agent}"
