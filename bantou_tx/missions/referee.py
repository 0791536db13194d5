"""Follows the journal until the mission is over, and reminds the lead when the team goes quiet."""

from bantou_tx.errors import Refusal
from bantou_tx.missions import record, verdict
from bantou_tx.missions.delivery import Delivery
from bantou_tx.missions.plan import Plan
from bantou_tx.missions.record import MissionRecord
from bantou_tx.missions.verdict import Verdict
from bantou_tx.store import Change, Store, Transaction
from bantou_tx.work.reminders import remind


class Referee:
    """Counts turns and reminders, and decides from them when the mission ends."""

    def __init__(
        self, store: Store, delivery: Delivery, plan: Plan, mission: MissionRecord
    ) -> None:
        self.loops = self._moves = 0
        self._store = store
        self._delivery = delivery
        self._plan = plan
        self._mission = mission
        self._reminders = 0
        self._failed_check: list[str] = []
        self._is_checked = False

    def follow(self, changes: list[Change]) -> None:
        for change in changes:
            if change.kind == "turn.finished":
                self.loops += 1
            self._moves += change.kind in ("branch.moved", "task.updated", "capsule.updated")
            if verdict.is_progress(change):
                self._reminders = 0

    async def decide(self) -> Verdict | None:
        """None while the mission goes on."""
        options = self._plan.options
        found = await self._look()
        if not found and options.loops and not options.infinite and self.loops >= options.loops:
            return Verdict(
                "over_budget", f"it has had the turns that --loops {options.loops} allows"
            )
        return found

    async def open_items(self) -> list[str]:
        on_the_board = await self._store.read(verdict.open_items, self._mission)
        return on_the_board + await self._delivery.leftovers(self._mission) + self._failed_check

    async def _in_git(self) -> list[str]:
        """The check is run only when nothing else stands in the way of the ending."""
        self._failed_check, self._is_checked = [], False
        try:
            left = await self._delivery.leftovers(self._mission)
            if not (left or await self._store.read(verdict.open_items, self._mission)):
                self._failed_check = await self._delivery.failed_check()
                self._is_checked = True
        except Refusal as refusal:
            self._failed_check, left = [f"What is delivered cannot be checked: {refusal}"], []
        return left + self._failed_check

    async def _look(self) -> Verdict | None:
        store = self._store
        if await store.read(self._activity) == "busy":
            return None
        loops, moves = self.loops, self._moves
        unlanded = await self._in_git()
        if (loops, moves) != (self.loops, self._moves):
            return None
        reminders = self._reminders
        # Counted first, so that progress in the same commit resets it.
        self._reminders += 1
        found, has_reminded = await store.write(self._judge, unlanded, reminders)
        if not has_reminded:
            self._reminders = max(self._reminders - 1, 0)
        return found

    def _activity(self, tx: Transaction) -> str | Verdict:
        return verdict.activity(tx, self._plan.options.error_limit)

    def _judge(
        self, tx: Transaction, unlanded: list[str], reminders: int
    ) -> tuple[Verdict | None, bool]:
        """Also says whether it has reminded the lead."""
        activity = self._activity(tx)
        if activity == "busy":
            return None, False
        items = verdict.open_items(tx, self._mission) + unlanded
        if not (items or self._is_checked):
            # The last item has only just been closed, which brings another look.
            return None, False
        if isinstance(activity, Verdict):
            # The last turn may have finished the work and used up the budget.
            found = verdict.when_quiet(tx, self._mission, items, reminders=0)
            return (found if found and found.ending == "done" else activity), False
        found = verdict.when_quiet(tx, self._mission, items, reminders)
        is_given_up = record.initiative(tx, self._mission).status == "abandoned"
        if items and not is_given_up and remind(tx, at_once=True):
            return None, False
        if found is None:
            record.remind(tx, self._mission, self._plan.lead, items)
        elif found.ending == "done":
            record.complete(tx, self._mission)
        return found, found is None
