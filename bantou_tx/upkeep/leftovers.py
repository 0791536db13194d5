"""Prunes what turns leave outside the store and the logs: the CLIs' files, and skill snapshots."""

from collections import defaultdict

from twisted.internet.threads import deferToThread

from bantou_tx import times
from bantou_tx.agents import turns
from bantou_tx.agents.guards.alarms import WatchedRoutine
from bantou_tx.agents.turn.pool import Pool
from bantou_tx.concurrency.routine import Failed, describe
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import MB
from bantou_tx.store import Store, Transaction
from bantou_tx.upkeep import cli_files, session_logs
from bantou_tx.upkeep.retention import ALWAYS_KEPT, EVERY
from bantou_tx.upkeep.session_logs import LogFile
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.snapshots import Snapshots


class Leftovers(WatchedRoutine):
    """Prunes the files of sessions that are over, and the snapshots that no turn names."""

    def __init__(
        self,
        clock: times.Clock,
        store: Store,
        config: LiveConfig,
        layout: Layout,
        snapshots: Snapshots,
    ) -> None:
        super().__init__(clock, store, "pruning the agents' homes and skills", self._prune)
        self._store = store
        self._config = config
        self._layout = layout
        self._snapshots = snapshots
        store.watch(lambda _: self.wake(), "config.loaded")

    async def _prune(self) -> int:
        now, config = times.now(self._clock), self._config.current
        before = round(min(now - config.retention.days * times.DAY, now - ALWAYS_KEPT))
        try:
            # A directory that the config names may serve other daemons too.
            if not config.skill_snapshots and (old := await self._snapshots.older_than(before)):
                await self._snapshots.remove(old - await self._store.read(_named_snapshots))
            files = await deferToThread(cli_files.find, self._layout, cli_files.LEFTOVERS)
            going = await self._store.read(_surplus, files, before, config.retention.logs_mb * MB)
            await deferToThread(cli_files.remove, self._layout, going)
        except OSError as error:
            raise Failed(describe(error), now + EVERY) from None
        return now + EVERY


class CliDatabases(WatchedRoutine):
    """Removes those that have grown too large, at a moment when their agent has no process."""

    def __init__(
        self, clock: times.Clock, store: Store, config: LiveConfig, layout: Layout, pool: Pool
    ) -> None:
        super().__init__(clock, store, "pruning the CLIs' databases", self._prune)
        self._config = config
        self._layout = layout
        self._pool = pool

    async def start(self) -> None:
        """Call this before any turn starts, for the sake of agents that are never idle."""
        self.wake()
        await self.at_rest()

    async def _prune(self) -> int:
        most, wait = self._config.current.retention.logs_mb * MB // session_logs.PARTS, EVERY
        by_agent = defaultdict(list)
        for file in await deferToThread(cli_files.find, self._layout, cli_files.DATABASES):
            by_agent[file.agent].append(file)
        for agent, files in by_agent.items():
            if sum(file.size for file in files) <= most:
                continue
            if await self._pool.vacate(agent):
                await self._remove(files)
            else:
                wait = times.MINUTE
        return times.now(self._clock) + wait

    async def _remove(self, files: list[LogFile]) -> None:
        """The names go before another process can start. The slow part is closing the files."""
        opened = []
        try:
            for file in files:
                home, name = cli_files.in_its_home(self._layout, file)
                # A WAL that has appeared since the search must not outlive its database.
                for end in ("-wal", "-shm", "") if name.suffix == ".sqlite" else ():
                    opened.append(home.open(f"{name}{end}"))
                    home.remove(f"{name}{end}")
        finally:
            for each in filter(None, opened):
                await deferToThread(each.close)


def _named_snapshots(tx: Transaction) -> set[str]:
    return set(tx.column("SELECT DISTINCT snapshot FROM turns"))


def _surplus(tx: Transaction, files: list[LogFile], before: int, most_bytes: int) -> list[LogFile]:
    running = turns.running(tx)
    kept = {*tx.column("SELECT id FROM sessions"), *(turn.session_id for turn in running)} - {None}
    over = [file for file in files if cli_files.session_of(file) not in kept]
    # A turn's subagents have sessions of their own.
    busy_since = {turn.agent: turn.started_at for turn in running}
    return [
        file
        for file in session_logs.surplus(over, before, most_bytes)
        if file.written_at < busy_since.get(file.agent, tx.now) - ALWAYS_KEPT
    ]
