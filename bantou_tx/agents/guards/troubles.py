"""What keeps work from moving until someone acts. Each has one alert, and shows in `health`."""

from collections.abc import Container

from bantou_tx.agents.guards import alerts
from bantou_tx.store import Store, Transaction, facts

FACT = "troubles"


def current(tx: Transaction) -> dict[str, str]:
    """By `<reason>`, with `:<about>` if it has one, and in a fleet with `@<host>`."""
    found: dict[str, str] = facts.get(tx, FACT, {})
    return found


def get(tx: Transaction, reason: str, about: str = "") -> str | None:
    return current(tx).get(_key(reason, about, tx.host))


def about(tx: Transaction, reason: str) -> list[str]:
    """What this host's troubles of one reason are about."""
    start, end = f"{reason}:", facts.here(tx, "")
    ours = (key for key in current(tx) if key.startswith(start) and key.endswith(end))
    return [key.removeprefix(start).removesuffix(end) for key in ours]


def dismissed(tx: Transaction) -> list[str]:
    """Those that last, though their alerts have left the inbox."""
    if not (known := current(tx)):
        return []
    for said in alerts.waiting(tx):
        known.pop(_key(said["reason"], said.get("about", ""), said.get("host", "")), None)
    return list(known.values())


async def note(store: Store, reason: str, text: str | None, about: str = "") -> None:
    """`report`, with no write while nothing has changed."""
    if await store.read(get, reason, about) != text:
        await store.write(report, reason, text, about)


def report(tx: Transaction, reason: str, text: str | None, about: str = "") -> None:
    """None says that its cause has gone, which also takes its alert out of the inbox."""
    key, known = _key(reason, about, tx.host), current(tx)
    if (old := known.pop(key, None)) == text:
        return
    facts.put(tx, FACT, known | ({key: text} if text else {}))
    tx.record("trouble.changed", None, reason=reason)
    fields = _fields(about, tx.host)
    if old and not text:
        alerts.clear(tx, reason, **fields)
    elif text and not old:
        alerts.alert(tx, reason, None, text, **fields)
    elif text:
        alerts.reword(tx, reason, text, **fields)


def keep_only(tx: Transaction, reason: str, existing: Container[str]) -> None:
    """What has ceased to exist cannot report that its trouble is over."""
    for each in about(tx, reason):
        if each not in existing:
            report(tx, reason, None, each)


def forget_host(tx: Transaction, host: str) -> None:
    """With no host, those of a daemon that had the store to itself."""
    known, end = current(tx), host and f"@{host}"
    for key in [key for key in known if key.endswith(end)]:
        del known[key]
        alerts.clear(tx, key.removesuffix(end).partition(":")[0], **_fields("", host))
    facts.put(tx, FACT, known)


def _fields(about: str, host: str) -> dict[str, str]:
    return {name: value for name, value in (("about", about), ("host", host)) if value}


def _key(reason: str, about: str, host: str) -> str:
    return reason + (about and f":{about}") + (host and f"@{host}")
