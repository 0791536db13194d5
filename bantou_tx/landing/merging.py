"""Lands approved capsules, one at a time.

The branch moves in one `update-ref`, after the check, so a crash leaves it old or new. A capsule
whose change the branch already holds is only recorded.
"""

from functools import partial

from bantou_tx import times
from bantou_tx.agents.directory import in_team
from bantou_tx.agents.guards import alerts, troubles
from bantou_tx.agents.host import Host
from bantou_tx.board import queue, tasks
from bantou_tx.board.capsules import Capsule
from bantou_tx.board.records import short
from bantou_tx.concurrency import timers
from bantou_tx.concurrency.routine import RETRY_AFTER
from bantou_tx.config.live import LiveConfig
from bantou_tx.errors import Refusal, StoreUnavailable
from bantou_tx.git import merges
from bantou_tx.git.repository import CheckedOut
from bantou_tx.landing.checking import CannotCheck, Checker
from bantou_tx.landing.intake import Unfit, carried_by, require_within_paths, send_back
from bantou_tx.mail.mailbox import SYSTEM
from bantou_tx.store import Store, Transaction
from bantou_tx.work import audit, own_change, submissions
from bantou_tx.work.own_change import OwnChange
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
        self._workplaces = workplaces
        self._base = workplaces.base
        self._checker = checker
        self._stalled: dict[str, tuple[int, str]] = {}
        """By capsule: when to try it again, and what kept it."""
        self._stalls_in_a_row = 0

    async def step(self) -> int | None:
        store, clock = self._store, self._base.git.runner.clock
        if await store.read(queue.to_retry):
            await store.write(queue.retry_on_a_new_base, in_team)
        approved = {capsule.id for capsule in await store.read(_waiting)}
        self._stalled = {
            id: stall
            for id, stall in self._stalled.items()
            if id in approved and times.is_ahead(stall[0], times.now(clock), LONGEST_STALL)
        }
        while capsule := await store.read(queue.next_to_land, set(self._stalled)):
            try:
                await self._land(capsule)
                self._stalls_in_a_row = 0
            except Unfit as unfit:
                await store.write(send_back, capsule, unfit)
            except StoreUnavailable:
                raise
            except (Refusal, OSError) as error:
                self._stall(capsule, error)
        due, trouble = min(self._stalled.values(), default=(0, None))
        await troubles.note(store, "landing", trouble)
        return due or None

    def _stall(self, capsule: Capsule, error: Exception) -> None:
        """A try may cost two runs of the setup, so they back off. Looking at a checkout is free."""
        pause = 5 * times.SECOND
        if not isinstance(error, CheckedOut):
            self._stalls_in_a_row += 1
            pause = timers.backoff(RETRY_AFTER, self._stalls_in_a_row, LONGEST_STALL)
        why = f"Capsule {capsule.short_id} waits to land: {error}"
        self._stalled[capsule.id] = times.now(self._base.git.runner.clock) + pause, why

    async def _land(self, capsule: Capsule) -> None:
        store, base, head = self._store, self._base, str(capsule.head_commit)
        await self._host.fetch_work(head)
        tip = await base.open()
        if capsule.stage == "landing" and await self._finish_cut_off(capsule, tip):
            return
        await base.git.require_not_checked_out(base.branch)
        if gone := await store.read(queue.blockers, capsule):
            names = short(blocker.id for blocker in gone)
            raise Unfit("blocked", f"It waits for {names}, which will not land: drop that link.")
        change, is_mergeable = await self._change_of(capsule, head, tip)
        if change.conflicts:
            raise Unfit("conflict", await submissions.conflict(base.git, change, base.branch))
        if change.paths:
            new = landed = await self._merge(capsule, change, is_mergeable)
            await self._check(new, change)
        else:
            new, landed = tip, await merges.stand_in(base.git, head, _start_of(capsule))
        left = await self._left(capsule, head)
        landing = await store.write(_commit_to, capsule, landed)
        if landing is None:
            return
        if not await base.advance(tip, new, partial(_record, landing, new, landed, left)):
            await store.write(_release, landing)

    async def _change_of(self, capsule: Capsule, head: str, tip: str) -> tuple[OwnChange, bool]:
        """Also says whether its commits can join the branch's history as they are."""
        git = self._base.git
        change = await own_change.of(self._store, git, head, tip)
        if not await git.contains(change.onto, head):
            return change, change.onto == tip
        # Its commits are there, or were. But a later commit may have undone its change.
        merged = await merges.apply(git, _start_of(capsule), head, tip)
        changed = await git.changed_paths(tip, merged.tree)
        return OwnChange(tip, change.onto, merged.tree, merged.conflicts, changed), False

    async def _finish_cut_off(self, capsule: Capsule, tip: str) -> bool:
        """A crash may have come between the move and its record. Says whether it did."""
        git, meant = self._base.git, capsule.landed_change or str(capsule.head_commit)
        if not await git.has(meant):
            return False
        if not (await git.contains(tip, meant) or await git.has_been_at(self._base.branch, meant)):
            return False
        left = await self._left(capsule, str(capsule.head_commit))
        await self._base.record_past(meant, partial(_record, capsule, meant, meant, left))
        return True

    async def _merge(self, capsule: Capsule, change: OwnChange, is_mergeable: bool) -> str:
        git, head = self._base.git, str(capsule.head_commit)
        carried = await carried_by(self._store, git, capsule, head)
        await require_within_paths(capsule, carried, change.paths)
        if is_mergeable:
            return await git.commit(change.tree, _message(capsule), change.tip, head)
        # As a squash, since its history would bring back what the user has dropped.
        author = await git.as_author_of(head)
        return await author.commit(change.tree, _message(capsule), change.tip)

    async def _check(self, merged: str, change: OwnChange) -> None:
        command, branch = self._config.current.landing.check, self._base.branch
        if not (command and (failure := await self._checker.of_commit(command, merged))):
            return
        without = await self._checker.of_commit(command, change.tip, may_recall=failure.has_run)
        if without and not (failure.has_run or without.has_run):
            raise CannotCheck(f"the check cannot run, with or without it. {without.text}")
        why = f"Merged onto {branch}, it fails."
        if without:
            why += f" So does {branch} by itself, and nothing lands until a change mends that."
            text = f"{branch} fails its check, so only a mend can land. {without.text}"
            await self._store.write(
                lambda tx: alerts.alert(tx, "red_base", None, text, once=change.tip)
            )
        why += f" To see what was checked, run `{change.merge_command(branch)}`."
        raise Unfit(queue.RED_BASE if without else "check", f"{why} {failure.text}")

    async def _left(self, capsule: Capsule, head: str) -> str:
        task = await self._store.read(queue.task_of, capsule)
        if task is None or await self._store.read(tasks.is_begun_in_place, task):
            return ""
        left = await self._workplaces.leftovers("", task.id, landing=[head])
        advice = (
            "Commit that and run `bantou submit`, or else remove it and run `bantou task done`."
        )
        return f"Its worktree also has {left}. {advice}" if left else ""


def _start_of(capsule: Capsule) -> str:
    return capsule.pinned_base or f"{capsule.head_commit}^"


def _waiting(tx: Transaction) -> list[Capsule]:
    return [*queue.at_stage(tx, "landing"), *queue.at_stage(tx, "approved")]


def _commit_to(tx: Transaction, seen: Capsule, commit: str) -> Capsule | None:
    """From here on it cannot be abandoned. None if it was, during its check."""
    capsule = queue.as_it_stands(tx, seen)
    return capsule and queue.move(tx, capsule, "landing", SYSTEM, landed_change=commit)


def _release(tx: Transaction, seen: Capsule) -> None:
    if capsule := queue.as_it_stands(tx, seen):
        queue.move(tx, capsule, "approved", SYSTEM, landed_change=None)


def _record(seen: Capsule, commit: str, change: str, left: str, tx: Transaction) -> None:
    if capsule := queue.as_it_stands(tx, seen):
        queue.land(tx, capsule, commit, change, left, in_team)


def _message(capsule: Capsule) -> str:
    subject = " ".join(capsule.goal.split())[:66]
    trailers = f"{audit.TRAILER}: {capsule.id}\nOwner: {capsule.owner_agent}\n"
    return f"Land: {subject}\n\n{trailers}Approved-by: {capsule.approved_by}"
