"""Lets one issue or pull request fail without holding up the others."""

from collections.abc import Awaitable, Callable, Container
from typing import NamedTuple

from bantou_tx import times
from bantou_tx.concurrency import timers
from bantou_tx.errors import Refusal, StoreUnavailable
from bantou_tx.forge.api.contract import Unavailable

LONGEST_PAUSE = 30 * times.MINUTE


class _Refusals(NamedTuple):
    in_a_row: int
    due: int
    why: str


class Attempts:
    """Remembers which pieces of work were refused, and backs off from each."""

    def __init__(self, clock: times.Clock, first_pause: Callable[[], int]) -> None:
        self._clock = clock
        self._first_pause = first_pause
        self._refused: dict[str, _Refusals] = {}
        self._met_an_outage: set[str] = set()

    @property
    def troubles(self) -> list[str]:
        return [each.why for each in self._refused.values()]

    async def make(self, what: str, work: Callable[[], Awaitable[object]]) -> bool:
        """Says whether it is done. `what` names it, as the subject of "… waits"."""
        last = self._refused.get(what)
        if last and times.is_ahead(last.due, times.now(self._clock), LONGEST_PAUSE):
            return False
        try:
            await work()
        except StoreUnavailable:
            raise
        except Refusal as refusal:
            # After an outage, nothing is attempted until a poll has worked. So if the same thing
            # fails again, the fault is its own.
            if isinstance(refusal, Unavailable) and (
                refusal.wait or what not in self._met_an_outage
            ):
                self._met_an_outage.add(what)
                raise
            count = last.in_a_row + 1 if last else 1
            due = times.now(self._clock) + timers.backoff(self._first_pause(), count, LONGEST_PAUSE)
            self._refused[what] = _Refusals(count, due, f"{what} waits: {refusal}")
            return False
        self._refused.pop(what, None)
        self._met_an_outage.discard(what)
        return True

    def retry_now(self) -> None:
        self._refused = {what: last._replace(due=0) for what, last in self._refused.items()}

    def keep_only(self, wanted: Container[str]) -> None:
        """What is no longer attempted cannot succeed, and so end its trouble."""
        self._refused = {what: last for what, last in self._refused.items() if what in wanted}
        self._met_an_outage = {what for what in self._met_an_outage if what in wanted}
