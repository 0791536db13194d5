"""Looks at the disk while every agent is idle too, when no turn's start does."""

import secrets
from collections.abc import Callable

from bantou_tx import times
from bantou_tx.agents.guards import disk
from bantou_tx.agents.guards.alarms import WatchedRoutine
from bantou_tx.config.live import LiveConfig
from bantou_tx.errors import StoreUnavailable
from bantou_tx.store import Store, Transaction, facts

EVERY = times.MINUTE
PADDING_BYTES = 64 * 1024


class DiskWatch(WatchedRoutine):
    """Tries a write each minute, and alerts once when that fails."""

    def __init__(
        self,
        clock: times.Clock,
        store: Store,
        config: LiveConfig,
        alert: Callable[[str, str], None],
    ) -> None:
        """`alert` reaches the operator without the store."""
        super().__init__(clock, store, "the disk check", self._look)
        self._store = store
        self._config = config
        self._alert = alert
        self._is_failing = False

    async def _look(self) -> int:
        due = times.now(self._clock) + EVERY
        try:
            await self._store.write(self._check, bool(self._store.write_failure))
        except StoreUnavailable as error:
            if not self._is_failing:
                self._alert("disk", f"No message is accepted and no turn starts: {error}.")
            self._is_failing = True
            raise
        self._is_failing = False
        return due

    def _check(self, tx: Transaction, has_refused: bool) -> None:
        disk.guard(tx, self._config.current)
        # A quota or a read-only disk has free space to report, so only a write shows it.
        facts.put(tx, "disk.checked_at", tx.now)
        # One page may still fit where no message does.
        facts.put(tx, "disk.padding", secrets.token_hex(PADDING_BYTES // 2) if has_refused else "")
        if has_refused:
            tx.record("store.recovered")
