"""Fires the cron lines of the team and of the jobs."""

from bantou_tx.agents.guards.alarms import WatchedRoutine
from bantou_tx.agents.host import Host
from bantou_tx.config.live import LiveConfig
from bantou_tx.store import Store, Transaction
from bantou_tx.times import Clock
from bantou_tx.triggers import schedule


class Cron(WatchedRoutine):
    """Wakes when a line is due, and schedules again when the config or host changes."""

    def __init__(self, clock: Clock, store: Store, config: LiveConfig, host: Host) -> None:
        super().__init__(clock, store, "cron", self._fire)
        self._store = store
        self._config = config
        self._host = host
        self._changes, self._scheduled = 1, 0
        store.watch(lambda _: self._reschedule(), "config.loaded")
        host.watch(self._reschedule)

    async def start(self) -> None:
        await self._follow_config()
        self.wake()

    def _reschedule(self) -> None:
        self._changes += 1
        self.wake()

    async def _fire(self) -> int | None:
        if self._config.current.headless:
            return None
        await self._follow_config()
        return await self._store.write(schedule.fire)

    async def _follow_config(self) -> None:
        if (changes := self._changes) != self._scheduled and not self._config.current.headless:
            await self._store.write(self._schedule)
            self._scheduled = changes

    def _schedule(self, tx: Transaction) -> None:
        schedule.configure(tx, self._host.team(tx, self._config.current))
