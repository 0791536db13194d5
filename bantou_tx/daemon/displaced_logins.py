"""Says when a key wins over a subscription login, so that each turn costs money."""

from twisted.internet.threads import deferToThread
from twisted.logger import Logger

from bantou_tx.agents.guards import alerts
from bantou_tx.caps.state_file import RUNTIME
from bantou_tx.config import places
from bantou_tx.config.live import LiveConfig
from bantou_tx.runtimes.registry import displacement
from bantou_tx.runtimes.runtime import Setup
from bantou_tx.store import Store, Transaction, facts

REASON = "key_displaces_login"

log = Logger()


async def report(store: Store, config: LiveConfig) -> None:
    found = await deferToThread(_find, config)
    for text in found:
        log.warn("{text}", text=text)
    await store.write(_alert, found)


def _find(config: LiveConfig) -> list[str]:
    """It blocks."""
    current, home = config.current, places.home(config.session_env)
    caps = Setup(current.session, config.session_env, home, is_cap=True)
    found = {None if current.agents else displacement(RUNTIME, caps)}
    for agent in current.agents:
        setup = Setup(agent, config.child_env | agent.env, home)
        found.update(displacement(runtime, setup) for runtime in agent.runtimes)
    return sorted(filter(None, found))


def _alert(tx: Transaction, found: list[str]) -> None:
    fact = facts.here(tx, REASON)
    told = facts.get(tx, fact, [])
    where = f"On {tx.host}, " if tx.host else ""
    for text in set(told) - set(found):
        alerts.clear(tx, REASON, text=where + text)
    for text in found:
        if text not in told:
            alerts.alert(tx, REASON, None, where + text)
    if found != told:
        facts.put(tx, fact, found)
