"""Fires the team's cron lines."""

from bantou_tx.concurrency.routine import Routine
from bantou_tx.operations.core import Core
from bantou_tx.store import Change
from bantou_tx.triggers import schedule

# A lost host may have been the only one that knew when its own lines are due.
RESCHEDULES = ("config.loaded", "host.lost")


class Cron:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.routine = Routine(core.clock, "cron", self._step)
        self._is_scheduled = False

    async def start(self) -> None:
        self._unwatch = self._core.store.watch(self._follow, *RESCHEDULES)
        if not self._core.config.headless:
            await self._follow_config()
            self.routine.wake()

    async def stop(self) -> None:
        self._unwatch()
        await self.routine.stop()

    def _follow(self, changes: list[Change]) -> None:
        if not self._core.config.headless:
            self._is_scheduled = False
            self.routine.wake()

    async def _step(self) -> int | None:
        await self._follow_config()
        return await self._core.store.write(schedule.fire)

    async def _follow_config(self) -> None:
        core = self._core
        if not self._is_scheduled:
            await core.store.write(
                lambda tx: schedule.configure(tx, core.host.team(tx, core.config))
            )
            self._is_scheduled = True
