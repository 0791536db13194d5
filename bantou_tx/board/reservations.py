"""What active tasks and capsules cover, kept so that finding an overlap is an index seek."""

from collections.abc import Iterable, Set
from typing import Literal

from bantou_tx.store import Transaction

Kind = Literal["task path", "task tree", "capsule path", "capsule directory", "capsule subsystem"]
Key = tuple[Kind, str]

MOST_NAMED = 20
"""How many holders one answer names."""


def move(tx: Transaction, holder: str, old: Set[Key], new: Set[Key]) -> None:
    tx.execute_many(
        "DELETE FROM reservations WHERE kind = ? AND name = ? AND holder = ?",
        [(*key, holder) for key in old - new],
    )
    tx.execute_many(
        "INSERT INTO reservations (kind, name, holder) VALUES (?, ?, ?)",
        [(*key, holder) for key in new - old],
    )


def holders(
    tx: Transaction, besides: Set[str], keys: Iterable[Key], below: Iterable[Key] = ()
) -> list[str]:
    """Who else holds one of `keys`, or a path inside one of the directories `below`."""
    # "0" is the character after "/".
    searches: list[tuple[str, tuple[str, ...]]] = [
        *(("name = ?", key) for key in keys),
        *(("name >= ? AND name < ?", (kind, f"{name}/", f"{name}0")) for kind, name in below),
    ]
    found: set[str] = set()
    for condition, args in searches:
        sql = f"SELECT holder FROM reservations WHERE kind = ? AND {condition} LIMIT ?"
        found |= set(tx.column(sql, *args, MOST_NAMED + len(besides))).difference(besides)
        if len(found) >= MOST_NAMED:
            break
    return sorted(found)[:MOST_NAMED]
