"""Makes a trouble of background work that keeps failing, until it works again."""

from collections.abc import Awaitable
from contextlib import suppress
from typing import Any

from twisted.internet.defer import CancelledError

from bantou_tx import times
from bantou_tx.agents.guards import troubles
from bantou_tx.concurrency.routine import Routine, Step, describe
from bantou_tx.errors import StoreUnavailable
from bantou_tx.store import Store
from bantou_tx.text.escaping import mask_credentials

FAILURES = 3
LASTING = times.MINUTE
"""Both must be reached: a few quick tries may all fall into one short outage."""


class Alarm:
    """Counts the failures in a row of one job. The store remembers whether it is raised."""

    def __init__(self, clock: times.Clock, store: Store, name: str, reason: str = "job") -> None:
        self._clock = clock
        self._store = store
        self._name = name
        self._reason = reason
        self._failures = self._failing_since = 0
        self._is_raised: bool | None = None

    async def is_raised(self) -> bool:
        if self._is_raised is None:
            self._is_raised = self._name in await self._store.read(troubles.about, self._reason)
        return self._is_raised

    async def note(self, failure: str | None) -> None:
        """None says that it has worked."""
        now = times.now(self._clock)
        if not self._failures:
            self._failing_since = now
        self._failures = 0 if failure is None else self._failures + 1
        # Such a store shows in `health` by itself, and the next note tries again.
        with suppress(StoreUnavailable):
            if failure is None:
                if await self.is_raised():
                    await self._report(None)
            elif self._failures >= FAILURES and now - self._failing_since >= LASTING:
                await self._report(mask_credentials(f"{self._name} keeps failing: {failure}"))

    async def watch(self, work: Awaitable[Any]) -> None:
        """For work that something other than a routine repeats."""
        try:
            await work
        except CancelledError:
            raise
        except Exception as error:
            await self.note(describe(error))
            raise
        await self.note(None)

    async def _report(self, text: str | None) -> None:
        await troubles.note(self._store, self._reason, text, self._name)
        self._is_raised = text is not None


class WatchedRoutine(Routine):
    """A routine with an alarm. Its name is the subject of "… keeps failing"."""

    def __init__(
        self, clock: times.Clock, store: Store, name: str, step: Step, reason: str = "job"
    ) -> None:
        super().__init__(clock, name, step)
        self.alarm = Alarm(clock, store, name, reason)

    async def _stepped(self, failure: str | None) -> None:
        await self.alarm.note(failure)
