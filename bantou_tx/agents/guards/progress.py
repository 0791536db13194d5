"""Tells progress from going to and fro: only a state that work has not been in of late counts."""

from collections import OrderedDict
from collections.abc import Hashable

from bantou_tx.board import progress_mark
from bantou_tx.store import Change

REMEMBERED = 10_000


class Progress:
    """The latest states of the board's records and of the agents' files."""

    def __init__(self) -> None:
        self._seen: OrderedDict[Hashable, None] = OrderedDict()

    def is_made_by(self, change: Change) -> bool:
        mark = progress_mark(change)
        return mark is not None and self.is_new(mark)

    def is_new(self, mark: Hashable) -> bool:
        was_seen = mark in self._seen
        self._seen[mark] = None
        self._seen.move_to_end(mark)
        if len(self._seen) > REMEMBERED:
            self._seen.popitem(last=False)
        return not was_seen
