"""Lands approved capsules, as many in one check as are waiting.

Each round merges a batch onto the branch as it is, and checks the last commit. If that passes, the
branch moves there. If not, the batch is split. Only a capsule that fails by itself is sent back.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from bantou_tx import times
from bantou_tx.agents.directory import in_team
from bantou_tx.agents.guards import alerts, troubles
from bantou_tx.agents.host import Host
from bantou_tx.board import queue, steps
from bantou_tx.board.capsules import Capsule
from bantou_tx.concurrency import timers
from bantou_tx.concurrency.routine import RETRY_AFTER
from bantou_tx.config.live import LiveConfig
from bantou_tx.errors import Refusal, StoreUnavailable
from bantou_tx.git.repository import CheckedOut
from bantou_tx.landing.batches import Batch, Batches, Merge, ids
from bantou_tx.landing.checking import TRIES, CannotCheck, Checker, Failure
from bantou_tx.landing.intake import Unfit, send_back
from bantou_tx.landing.moving import Mover
from bantou_tx.landing.offers import Offers
from bantou_tx.landing.proposing import Proposer
from bantou_tx.landing.splitting import Splitter
from bantou_tx.store import Store, Transaction
from bantou_tx.work.workplaces import Workplaces

LONGEST_STALL = 10 * times.MINUTE


class Merger:
    """Takes capsules from `approved` to `landed`, or sends them back."""

    def __init__(
        self, store: Store, host: Host, config: LiveConfig, workplaces: Workplaces, checker: Checker
    ) -> None:
        self._store = store
        self._host = host
        self._config = config
        self._base = base = workplaces.base
        self._clock = base.git.runner.clock
        self._checker = checker
        if base.on_forge:
            self._batches: Batches = Offers(store, base.git, base.branch)
            self._mover: Mover = Proposer(store, host, config, workplaces, checker)
        else:
            self._batches = Batches(store, base.git, base.branch)
            self._mover = Mover(store, host, workplaces)
        self._stalled: dict[str, tuple[int, str]] = {}
        """By capsule: when to try it again, and what kept it."""
        self._stalls_in_a_row = 0

    async def step(self) -> int | None:
        store, splitter, now = self._store, Splitter(self._batches.largest), times.now(self._clock)
        # Only here, or capsules that take long to stall would keep this step from ever ending.
        self._stalled = {
            id: stall
            for id, stall in self._stalled.items()
            if times.is_ahead(stall[0], now, LONGEST_STALL)
        }
        while waiting := await self._waiting():
            with self._stalling(waiting):
                await self._round(splitter)
            if self._stalled:
                await troubles.note(store, "landing", min(self._stalled.values())[1])
        if await store.read(lambda tx: self._host.lands(tx) and queue.batch(tx)):
            await store.write(queue.set_batch, None)
        due, trouble = min(self._stalled.values(), default=(0, None))
        await troubles.note(store, "landing", trouble)
        return due or None

    async def _waiting(self) -> list[Capsule]:
        """Those that can be tried now."""
        store = self._store
        if not await store.read(self._host.lands):
            return []
        if await store.read(queue.to_retry):
            await store.write(queue.retry_on_a_new_base, in_team)
        free = await store.read(queue.free_to_land)
        self._stalled = {c.id: self._stalled[c.id] for c in free if c.id in self._stalled}
        return [each for each in free if each.id not in self._stalled]

    async def _round(self, splitter: Splitter) -> None:
        await self._mover.finish_cut_off()
        if not await self._store.read(queue.free_to_land):
            return
        tip = await self._base.open()
        await self._base.git.require_not_checked_out(self._base.branch)
        if not (batch := await self._gather(tip, splitter)):
            splitter.lost_the_suspects()
            return
        try:
            if not await self._passes(batch, splitter):
                return
            move = await self._mover.prepare(tip, batch)
        except StoreUnavailable:
            raise
        except (Refusal, OSError) as error:
            # One commit or one task's worktree may be the cause, and must not hold up the rest.
            if len(batch) > 1:
                splitter.failed(ids(batch))
            else:
                splitter.found_a_bad_one()
                self._stall([batch[0].capsule], error)
            return
        if move and await move():
            splitter.landed(ids(batch))
            self._stalls_in_a_row = 0

    async def _gather(self, tip: str, splitter: Splitter) -> Batch:
        """It asks anew for each capsule, so one that is approved meanwhile joins too."""
        batch: list[Merge] = []
        seen = set(self._stalled)
        if not splitter.suspects:
            self._batches.start_afresh()
        while len(batch) < splitter.size(tip):
            free = await self._store.read(queue.free_to_land, ids(batch))
            if not (capsule := splitter.choose([c for c in free if c.id not in seen], tip)):
                break
            seen.add(capsule.id)
            if merge := await self._merge(capsule, tip, batch):
                batch.append(merge)
                if not merge.change.paths:
                    # The branch holds its change already, so it is only recorded.
                    break
        return batch

    async def _merge(self, capsule: Capsule, tip: str, batch: Batch) -> Merge | None:
        with self._stalling([capsule]):
            await self._host.fetch_work(str(capsule.head_commit))
            try:
                return await self._batches.merge(capsule, tip, batch)
            except Unfit as unfit:
                await self._store.write(send_back, capsule, unfit)
        return None

    async def _passes(self, batch: Batch, splitter: Splitter) -> bool:
        command, last, suspects = self._config.current.landing.check, batch[-1], splitter.suspects
        if not (command and last.change.paths):
            return True
        await self._store.write(queue.set_batch, queue.InCheck(ids(batch), suspects))
        # A false failure of a half only lengthens the search.
        tries = 1 if suspects and len(batch) > 1 else TRIES
        # The last suspect has failed on these very files, as the end of its batch. But that may
        # have been in an outage that is over, so it runs at least once more.
        is_last = suspects == [last.capsule.id]
        failure = await self._checker.of_commit(command, last.commit, is_last, tries, int(is_last))
        if failure and len(batch) > 1:
            splitter.failed(ids(batch))
        elif failure:
            await self._blame(last, command, failure, splitter)
        else:
            await self._store.write(_note_the_pass, batch, self._checker.fresh.shown(command))
        return failure is None

    async def _blame(
        self, merge: Merge, command: str, failure: Failure, splitter: Splitter
    ) -> None:
        """It has failed by itself. That is its fault, unless the branch fails without it."""
        change, branch, sandbox = merge.change, self._base.branch, self._config.current.sandbox
        without = await self._checker.of_commit(
            command, change.tip, may_recall=failure.has_run, tries=TRIES if failure.has_run else 1
        )
        if self._config.current.sandbox != sandbox:
            # After a reload the two results cannot be compared, so it is checked anew.
            return
        why = f"Merged onto {branch}, it fails."
        if without:
            splitter.found_broken(change.tip)
            if await self._base.current() != change.tip:
                # The user may have mended it meanwhile.
                return
            if not (failure.has_run or without.has_run):
                error = CannotCheck(f"the check cannot run, with or without it. {without.text}")
                self._stall([merge.capsule], error)
                return
            why += f" So does {branch} by itself, and nothing lands until a change mends that."
            text = f"{branch} fails its check, so only a mend can land. {without.text}"
            await self._store.write(_alert_of_a_red_base, text, change.tip)
        else:
            splitter.found_a_bad_one()
        why += f" To see what was checked, run `{change.merge_command(branch)}`."
        unfit = Unfit(queue.RED_BASE if without else "check", f"{why} {failure.text}")
        await self._store.write(send_back, merge.capsule, unfit)

    @contextmanager
    def _stalling(self, capsules: Iterable[Capsule]) -> Iterator[None]:
        """A fault of git's or the machine's makes these wait."""
        try:
            yield
        except StoreUnavailable:
            raise
        except (Refusal, OSError) as error:
            self._stall(capsules, error)

    def _stall(self, capsules: Iterable[Capsule], error: Exception) -> None:
        """A try may cost runs of the setup, so they back off. Looking at a checkout is free."""
        pause = 5 * times.SECOND
        if not isinstance(error, CheckedOut):
            self._stalls_in_a_row += 1
            pause = timers.backoff(RETRY_AFTER, self._stalls_in_a_row, LONGEST_STALL)
        due = times.now(self._clock) + pause
        for capsule in capsules:
            self._stalled[capsule.id] = due, f"Capsule {capsule.short_id} waits to land: {error}"


def _note_the_pass(tx: Transaction, batch: Batch, command: str) -> None:
    for capsule in (merge.capsule for merge in batch):
        steps.add(tx, capsule.task_id, "check_passed", command, capsule=capsule.id)


def _alert_of_a_red_base(tx: Transaction, text: str, tip: str) -> None:
    alerts.alert(tx, "red_base", None, text, once=tip)
