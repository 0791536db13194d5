"""With a forge, a capsule that has passed is recorded as `proposed`, for `forge/` to push."""

import re
from functools import partial

from bantou_tx.agents.host import Host
from bantou_tx.board import pulls, queue, steps
from bantou_tx.board.capsules import Capsule
from bantou_tx.board.pulls import PullRecord
from bantou_tx.config.live import LiveConfig
from bantou_tx.landing.batches import Batch, Merge
from bantou_tx.landing.checking import Checker
from bantou_tx.landing.intake import Unfit, send_back
from bantou_tx.landing.moving import Move, Mover
from bantou_tx.mail.mailbox import SYSTEM
from bantou_tx.store import Store, Transaction
from bantou_tx.work import check_commands
from bantou_tx.work.workplaces import Workplaces


class Proposer(Mover):
    """Takes capsules from `approved` to `proposed`, one at a time."""

    def __init__(
        self, store: Store, host: Host, config: LiveConfig, workplaces: Workplaces, checker: Checker
    ) -> None:
        super().__init__(store, host, workplaces)
        self._config = config
        self._checker = checker

    async def prepare(self, tip: str, batch: Batch) -> Move | None:
        [merge], checker = batch, self._checker
        task = await self._store.read(queue.task_of, merge.capsule)
        own = task.check_command if task else None
        if own and (failure := await checker.of_commit(own, merge.commit, may_recall=True)):
            unfit = Unfit("check", f"It fails its task's check. {failure.text}")
            await self._store.write(send_back, merge.capsule, unfit)
            return None
        if task and own:
            await self._store.write(steps.add, task.id, "check_passed", checker.fresh.shown(own))
        passed = check_commands.for_pull_request(self._config, task)
        return partial(self._store.write, self._propose, merge, passed)

    def _propose(self, tx: Transaction, merge: Merge, checks: tuple[str, ...]) -> bool:
        capsule = queue.as_it_stands(tx, merge.capsule)
        if not (capsule and self._host.lands(tx)):
            return False
        if not pulls.if_open(tx, capsule.id):
            self._begin_record(tx, capsule)
        passed = {"checked_on": merge.change.tip, "checks": checks}
        offer = {"wanted": merge.landed, "offered": capsule.head_commit, "built_on": merge.built_on}
        pull = pulls.change(tx, capsule.id, **offer, **passed)
        address = capsule.pull_request if pull.number else None
        queue.move(tx, capsule, "proposed", SYSTEM, pull_request=address)
        return True

    def _begin_record(self, tx: Transaction, capsule: Capsule) -> None:
        """It takes the place of one that has ended, since a merged one cannot be reopened."""
        count = ended.count + 1 if (ended := pulls.get(tx, capsule.id)) else 1
        words = "-".join(re.findall("[a-z0-9]+", capsule.goal.lower()))[:40].strip("-")
        prefix = self._config.current.worktree.branch_prefix
        branch = f"{prefix}{words or 'change'}.{capsule.short_id}" + (f".{count}" if ended else "")
        pulls.save(tx, PullRecord(capsule.id, branch, count))
