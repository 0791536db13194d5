"""Takes a day's budget alerts out of the inbox at midnight, even if no agent has work."""

from bantou_tx import times
from bantou_tx.agents.guards import budgets
from bantou_tx.agents.guards.alarms import WatchedRoutine
from bantou_tx.store import Change, Store


class BudgetAlerts(WatchedRoutine):
    """Keeps a timer only on a day that has such an alert."""

    def __init__(self, clock: times.Clock, store: Store) -> None:
        super().__init__(clock, store, "clearing budget alerts", self._clear)
        self._store = store
        store.watch(self._follow, "alert.raised")

    def _follow(self, changes: list[Change]) -> None:
        if any(change.detail["reason"] in budgets.ALERTS for change in changes):
            self.wake()

    async def _clear(self) -> int | None:
        return await self._store.write(budgets.clear_past_alerts)
