"""Makes a repeated request harmless: it gets the first one's answer."""

from collections.abc import Callable
from typing import Annotated

from msgspec import Meta, json

from bantou_tx.store.transaction import Transaction

Key = Annotated[
    str,
    Meta(min_length=1, max_length=256, description="Repeating a key repeats the first answer."),
]


def once(tx: Transaction, scope: str, key: str | None, rule: Callable[[], object]) -> object:
    """`scope` names the caller and the kind of request. A key counts only within its scope."""
    if key is None:
        return rule()
    answer = tx.value("SELECT answer FROM requests WHERE scope = ? AND key = ?", scope, key)
    if answer is not None:
        return json.decode(answer)
    result = rule()
    tx.execute(
        "INSERT INTO requests (scope, key, answer, at) VALUES (?, ?, ?, ?)",
        scope,
        key,
        json.encode(result).decode(),
        tx.now,
    )
    return result


def is_first(tx: Transaction, scope: str, key: str | None) -> bool:
    """For a request with no answer to repeat. Notes the key, and says whether it is new."""
    if key is None:
        return True
    insert = "INSERT INTO requests (scope, key, answer, at) VALUES (?, ?, 'null', ?)"
    return bool(tx.execute(f"{insert} ON CONFLICT DO NOTHING", scope, key, tx.now))


def forget(tx: Transaction, scope: str, key: str | None) -> None:
    """With no key, all those of the scope."""
    if key is None:
        tx.execute("DELETE FROM requests WHERE scope = ?", scope)
    else:
        tx.execute("DELETE FROM requests WHERE scope = ? AND key = ?", scope, key)
