"""Looks at the disk while every agent is idle too, when no turn's start does."""

from collections.abc import Callable

from bantou_tx import times
from bantou_tx.agents.guards import disk
from bantou_tx.concurrency.routine import Routine
from bantou_tx.errors import StoreUnavailable
from bantou_tx.operations.core import Core
from bantou_tx.store import Transaction, facts

EVERY = times.MINUTE


class DiskWatch:
    def __init__(self, core: Core, alert: Callable[[str, str], None]) -> None:
        """`alert` reaches the operator without the store."""
        self._core = core
        self._alert = alert
        self.routine = Routine(core.clock, "the disk check", self._step)
        self._is_failing = False

    async def start(self) -> None:
        self.routine.wake()

    async def stop(self) -> None:
        await self.routine.stop()

    async def _step(self) -> int:
        core = self._core
        due = times.now(core.clock) + EVERY
        try:
            await core.store.write(self._check)
        except StoreUnavailable as error:
            if not self._is_failing:
                self._alert("disk", f"No message is accepted and no turn starts: {error}.")
            self._is_failing = True
            raise
        self._is_failing = False
        return due

    def _check(self, tx: Transaction) -> None:
        disk.guard(tx, self._core.layout.root, self._core.config.retention.min_free_disk_mb)
        # A quota or a read-only disk has free space to report, so only a write shows it.
        facts.put(tx, "disk.checked_at", tx.now)
