"""How far polling has come."""

import msgspec

from bantou_tx.store import Transaction, facts

FACT = "forge.cursor"


class Cursor(msgspec.Struct, frozen=True):
    source: list[str] = []
    """The settings that decide which issues are taken. With others, all are looked at anew."""
    since: int = 0
    seen: dict[int, int] = {}
    """By number, the time of its last change that has been dealt with."""
    again: list[int] = []
    """These are looked at whether or not they have changed."""


def read(tx: Transaction) -> Cursor:
    return msgspec.convert(facts.get(tx, FACT, {}), Cursor, str_keys=True)


def save(tx: Transaction, cursor: Cursor) -> None:
    facts.put(tx, FACT, cursor)
