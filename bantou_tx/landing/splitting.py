"""Chooses what is checked next: all that waits, or half of a batch that has failed.

It remembers capsules and not commits, so a search goes on when the branch moves or one of them is
withdrawn. Nothing lands or is sent back on its word, so a restart may forget it all.
"""

from collections.abc import Sequence

from bantou_tx.board.capsules import Capsule

LARGEST_BATCH = 64


class Splitter:
    """The state of the search for a bad capsule, and the size of the next batch."""

    def __init__(self, largest: int = LARGEST_BATCH) -> None:
        self.suspects: list[str] = []
        """They fail together, on top of what has landed. In the order of their batch."""
        self._limit = self._largest = largest
        self._broken_tip: str | None = None

    def size(self, tip: str) -> int:
        if self.suspects:
            return max(1, len(self.suspects) // 2)
        # Where every batch without a mend fails, halving one finds nothing.
        return 1 if tip == self._broken_tip else self._limit

    def choose(self, free: Sequence[Capsule], tip: str) -> Capsule | None:
        """The next for a batch, of those that are free to join it, the oldest first."""
        if self.suspects:
            by_id = {capsule.id: capsule for capsule in free}
            return next((by_id[id] for id in self.suspects if id in by_id), None)
        # A mend is written after the failure is known, so it is likely to be the newest.
        return next(reversed(free) if tip == self._broken_tip else iter(free), None)

    def failed(self, batch: Sequence[str]) -> None:
        self.suspects = list(batch)

    def landed(self, batch: Sequence[str]) -> None:
        if not self.suspects:
            self._limit = min(2 * self._limit, self._largest)
        self.suspects = [id for id in self.suspects if id not in batch]

    def found_a_bad_one(self) -> None:
        """Where many are bad, small batches cost fewer runs than a search for each."""
        self.suspects, self._limit = [], max(1, self._limit // 2)

    def found_broken(self, tip: str) -> None:
        self.suspects, self._broken_tip = [], tip

    def lost_the_suspects(self) -> None:
        self.suspects = []
