"""Prunes history by age and by size, a step at a time."""

from collections.abc import Callable

from twisted.internet.threads import deferToThread
from twisted.logger import Logger

from bantou_tx import times
from bantou_tx.agents import tallies
from bantou_tx.agents.guards import troubles
from bantou_tx.agents.guards.alarms import WatchedRoutine
from bantou_tx.concurrency.routine import Failed
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import MB
from bantou_tx.errors import StoreUnavailable
from bantou_tx.store import Change, Store, Transaction
from bantou_tx.upkeep import history, session_logs
from bantou_tx.upkeep.session_logs import LogFile
from bantou_tx.workspace.layout import Layout

EVERY = 15 * times.MINUTE
ALWAYS_KEPT = times.HOUR
"""However large the store is: callers wait for results, and loops are found in recent turns."""
KEYS_ALWAYS_KEPT = times.DAY

log = Logger()


class Retention(WatchedRoutine):
    """Prunes every 15 minutes, and after a reload."""

    def __init__(
        self, clock: times.Clock, store: Store, config: LiveConfig, layout: Layout
    ) -> None:
        super().__init__(clock, store, "pruning", self.prune)
        self._store = store
        self._config = config
        self._layout = layout
        self._in_use: dict[str, list[LogFile]] = {}
        """By agent, the logs to rotate as soon as its turn ends."""
        store.watch(self._follow, "config.loaded", "turn.finished")

    def _follow(self, changes: list[Change]) -> None:
        for change in changes:
            if change.kind == "config.loaded":
                self.wake()
            elif (
                change.kind == "turn.finished"
                and change.agent in self._in_use
                and not self.is_stopped
            ):
                # Handed in now, it runs before the next turn of an agent that is never idle.
                for each in self._in_use.pop(change.agent):
                    self._background.run(self._rotate_and_prune(each))

    async def _rotate_and_prune(self, each: LogFile) -> None:
        await self._store.write(session_logs.rotate, each)
        self.wake()

    async def prune(self) -> int:
        """Logs go first: on a full disk, the store needs room even to delete."""
        now, limits = times.now(self._clock), self._config.current.retention
        before = round(max(now - limits.days * times.DAY, 0))
        failure = await self._prune_logs(before, limits.logs_mb * MB)
        await self._prune_history(before)
        await self._repeat(history.forget_requests, min(before, now - KEYS_ALWAYS_KEPT))
        await self._prune_peers(before)
        await self._repeat(tallies.move_mark)
        # PostgreSQL does not tell how much of its files is free, so there only age counts.
        if self._store.is_a_file:
            await self._shrink(limits.store_mb, now - ALWAYS_KEPT)
        await self._forget_removed_caps()
        if failure:
            raise Failed(failure, now + EVERY)
        return now + EVERY

    async def _prune_logs(self, before: int, most_bytes: int) -> str | None:
        """Goes on past a log that cannot be pruned, and says why the last such could not."""
        failure = None
        logs = await deferToThread(session_logs.find, self._layout)
        going = session_logs.surplus(logs, before, most_bytes)
        self._in_use.clear()
        for each in logs:
            if self.is_stopped:
                break
            if each in going or each.size > most_bytes // session_logs.PARTS:
                try:
                    await self._prune_log(each, is_going=each in going)
                except (OSError, StoreUnavailable) as error:
                    log.warn("cannot prune {path}: {error}", path=each.path, error=error)
                    failure = f"cannot prune {each.path}: {error}"
        return failure

    async def _prune_log(self, each: LogFile, *, is_going: bool) -> None:
        is_ended = await self._store.read(session_logs.use_of, each) == "ended"
        path = each.path if is_ended else await self._store.write(session_logs.rotate, each)
        if path is None:
            self._in_use.setdefault(each.agent, []).append(each)
        elif is_going:
            await deferToThread(path.unlink, missing_ok=True)

    async def _prune_history(self, before: int) -> bool:
        """Says whether anything went."""
        store, went = self._store, False
        for table in history.TABLES:
            after: int | None = 0
            while after is not None and not self.is_stopped:
                keys, after = await store.read(history.find, table, before, after)
                if keys:
                    await store.write(history.delete, table, keys)
                    went = True
        return went

    async def _prune_peers(self, before: int) -> None:
        store = self._store
        await self._repeat(history.date_former_peers)
        await self._repeat(history.forget_empty_mailboxes)
        ids = await store.read(history.forgettable_peers, before)
        for start in range(0, len(ids), history.STEP_ROWS):
            await store.write(history.forget_peers, ids[start : start + history.STEP_ROWS])

    async def _shrink(self, most_mb: int, latest: int) -> None:
        store = self._store

        async def fits() -> bool:
            return self.is_stopped or await store.read(Transaction.bytes_in_use) <= most_mb * MB

        for before in [] if await fits() else await store.read(history.tenths):
            if await self._prune_history(min(before, latest)):
                await self._repeat(history.compact_search)
            if await fits():
                break
        if not self.is_stopped:
            await troubles.note(store, "store_size", await store.read(_too_large, most_mb))

    async def _forget_removed_caps(self) -> None:
        for reason in ("state_file", "report_file"):
            for cap in await self._store.read(troubles.about, reason):
                if not await deferToThread(self._layout.cap_dir(cap).is_dir):
                    await troubles.note(self._store, reason, None, cap)

    async def _repeat(self, step: Callable[..., bool], *args: object) -> None:
        while not self.is_stopped and await self._store.write(step, *args):
            pass


def _too_large(tx: Transaction, most_mb: int) -> str | None:
    if tx.bytes_in_use() <= most_mb * MB:
        return None
    return (
        f"The store holds {tx.bytes_in_use() // MB} MB, and retention.storeMb is {most_mb}."
        " The rest is open mail, the board and the last hour's history, which are never pruned."
    )
