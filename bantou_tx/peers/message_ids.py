"""The counter behind the integer ids that the messenger's clients know messages by."""

from bantou_tx.store import Transaction, facts

MOST_PER_MS = 10
"""More than the broker can hand out, on average, over its whole life."""

_NEXT = "messenger.next_number"
_ORIGIN = "messenger.first_start"


def take(tx: Transaction) -> int:
    number: int = facts.get(tx, _NEXT, 1)
    facts.put(tx, _NEXT, number + 1)
    return number


def skip_to(tx: Transaction, number: int) -> None:
    facts.put(tx, _NEXT, max(number, facts.get(tx, _NEXT, 1)))


def start(tx: Transaction) -> None:
    """The store may be a restored copy, so skip every number that could have been used since."""
    if origin := facts.get(tx, _ORIGIN):
        started_at, first_number = origin
        skip_to(tx, first_number + MOST_PER_MS * (tx.now - started_at))
    else:
        facts.put(tx, _ORIGIN, (tx.now, facts.get(tx, _NEXT, 1)))
