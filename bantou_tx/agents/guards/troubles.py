"""What keeps work from moving until someone acts. Each has one alert, and shows in `health`."""

from bantou_tx.agents.guards import alerts
from bantou_tx.store import Store, Transaction, facts

FACT = "troubles"


def current(tx: Transaction) -> dict[str, str]:
    found: dict[str, str] = facts.get(tx, FACT, {})
    return found


async def note(store: Store, reason: str, text: str | None) -> None:
    """`report`, with no write while nothing has changed."""
    if await store.read(lambda tx: current(tx).get(facts.here(tx, reason))) != text:
        await store.write(report, reason, text)


def report(tx: Transaction, reason: str, text: str | None) -> None:
    """None says that its cause has gone, which also takes its alert out of the inbox."""
    key, known = facts.here(tx, reason), current(tx)
    if (old := known.pop(key, None)) == text:
        return
    facts.put(tx, FACT, known | ({key: text} if text else {}))
    tx.record("trouble.changed", None, reason=reason)
    if old and not text:
        alerts.clear(tx, reason)
    elif text and not old:
        alerts.alert(tx, reason, None, text)
