"""Moves the branch to a batch that has passed, and records its capsules as landed.

One commit marks them all `landing`, one `update-ref` moves the branch, and one commit records them.
After a crash between two of those, git says whether the move was made.
"""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from msgspec import Struct, structs

from bantou_tx.agents.directory import in_team
from bantou_tx.agents.host import Host
from bantou_tx.board import queue, tasks
from bantou_tx.board.capsules import Capsule
from bantou_tx.landing.batches import Batch
from bantou_tx.mail.mailbox import SYSTEM
from bantou_tx.store import Store, Transaction
from bantou_tx.work.workplaces import Workplaces

Move = Callable[[], Awaitable[bool]]


class Arrival(Struct, frozen=True):
    """What is recorded of one capsule: see `queue.land`."""

    capsule: Capsule
    commit: str
    change: str
    left: str


class Mover:
    """Takes capsules from `approved` through `landing` to `landed`."""

    def __init__(self, store: Store, host: Host, workplaces: Workplaces) -> None:
        self._store = store
        self._host = host
        self._workplaces = workplaces
        self._base = workplaces.base

    async def prepare(self, tip: str, batch: Batch) -> Move | None:
        """Returns the move. The steps that a single capsule can fail are done here, before it."""
        capsules = [each.capsule for each in batch]
        arrivals = [
            Arrival(
                each.capsule, each.commit, each.landed, await self._left(each.capsule, capsules)
            )
            for each in batch
        ]
        return partial(self._move, tip, arrivals)

    async def _move(self, tip: str, arrivals: Sequence[Arrival]) -> bool:
        """False if a capsule or the branch has changed since the check, which is then void."""
        if not (landing := await self._store.write(self._commit_to, arrivals)):
            return False
        if await self._base.advance(tip, landing[-1].commit, partial(_record, landing)):
            return True
        await self._store.write(self._release)
        return False

    async def finish_cut_off(self) -> None:
        """Records a move that was made. If none was, its capsules wait in the queue again."""
        if not (landing := await self._store.read(queue.at_stage, "landing")):
            return
        git, tip = self._base.git, await self._base.open()
        meant = {each.id: each.landed_change or str(each.head_commit) for each in landing}
        landing = [each for each in landing if await git.has(meant[each.id])]
        reached = [
            commit
            for commit in (meant[each.id] for each in landing)
            if await git.contains(tip, commit) or await git.has_been_at(self._base.branch, commit)
        ]
        # The reflog has only the last commit of a batch, and the user may have dropped any since.
        lasts = await git.ask("merge-base", "--independent", *reached) if reached else ""
        for last in lasts.split():
            moved = [each for each in landing if await git.contains(last, meant[each.id])]
            arrivals = [
                Arrival(each, meant[each.id], meant[each.id], await self._left(each, moved))
                for each in moved
            ]
            await self._base.record_past(last, partial(_record, arrivals))
        await self._store.write(self._release)

    async def _left(self, capsule: Capsule, together: Sequence[Capsule]) -> str:
        task = await self._store.read(queue.task_of, capsule)
        if task is None or await self._store.read(tasks.is_begun_in_place, task):
            return ""
        heads = [str(each.head_commit) for each in together if each.task_id == capsule.task_id]
        left = await self._workplaces.leftovers("", task.id, landing=heads)
        advice = (
            "Commit that and run `bantou submit`, or else remove it and run `bantou task done`."
        )
        return f"Its worktree also has {left}. {advice}" if left else ""

    def _commit_to(self, tx: Transaction, arrivals: Sequence[Arrival]) -> list[Arrival]:
        """From here on none can be withdrawn. Empty if one was, during the check."""
        capsules = [now for each in arrivals if (now := queue.as_it_stands(tx, each.capsule))]
        if len(capsules) < len(arrivals) or not self._host.lands(tx):
            return []
        return [
            structs.replace(
                each, capsule=queue.move(tx, now, "landing", SYSTEM, landed_change=each.change)
            )
            for each, now in zip(arrivals, capsules, strict=True)
        ]

    def _release(self, tx: Transaction) -> None:
        for capsule in queue.at_stage(tx, "landing") if self._host.lands(tx) else ():
            queue.move(tx, capsule, "approved", SYSTEM, landed_change=None)


def _record(arrivals: Sequence[Arrival], tx: Transaction) -> None:
    for each in arrivals:
        if capsule := queue.as_it_stands(tx, each.capsule):
            queue.land(tx, capsule, each.commit, each.change, each.left, in_team)
