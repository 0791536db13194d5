"""Fires the team's cron lines."""

from bantou_tx.config.schema import Agent
from bantou_tx.operations.core import Core
from bantou_tx.routine import Routine
from bantou_tx.store import Change
from bantou_tx.triggers import schedule


class Cron:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.routine = Routine(core.clock, "cron", self._step)
        self._scheduled: tuple[Agent, ...] | None = None

    async def start(self) -> None:
        self._unwatch = self._core.store.watch(self._follow)
        if not self._core.config.headless:
            await self._follow_config()
            self.routine.wake()

    async def stop(self) -> None:
        self._unwatch()
        await self.routine.stop()

    def _follow(self, changes: list[Change]) -> None:
        if not self._core.config.headless and any(c.kind == "config.loaded" for c in changes):
            self.routine.wake()

    async def _step(self) -> int | None:
        await self._follow_config()
        return await self._core.store.write(schedule.fire)

    async def _follow_config(self) -> None:
        agents = self._core.config.agents
        if agents is not self._scheduled:
            await self._core.store.write(schedule.configure, agents)
            self._scheduled = agents
