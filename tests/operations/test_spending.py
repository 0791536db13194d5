"""What a landed task has cost."""

from bantou_tx.agents import directory, turns
from bantou_tx.agents.guards import ledger
from bantou_tx.agents.turns import Turn
from bantou_tx.board import queue
from bantou_tx.board.capsules import CAPSULES
from bantou_tx.runtimes.events import Spend
from tests.support.board import BoardTestCase

DAY = 86_400


def spend(tx, agent, task, usd):
    turn = Turn(0, agent, "claude" if usd else "codex", None, "", tx.now, task=task)
    turns.start(tx, directory.get(tx, agent), turn, [])
    ledger.charge(tx, turn, [Spend("m", 10, 1, 500, 20, usd)])


class LandedTests(BoardTestCase):
    def begin(self, title):
        task = self.task(title, assignee="dev")
        return task, self.capsule(title, taskId=task)["id"]

    def to(self, capsule, rule, *args):
        self.do(lambda tx: rule(tx, CAPSULES.get(tx, capsule), *args, directory.in_team))

    def land(self, capsule, left=""):
        self.to(capsule, queue.land, "c1", "c1", left)

    def titles(self, **params):
        found = self.call("usage.landed", **params)
        self.assertEqual(found["count"], len(found["tasks"]))
        return [task["title"] for task in found["tasks"]]

    def test_a_task_costs_its_turns_and_reviews_of_any_day_and_the_rest_is_told_apart(self):
        task, capsule = self.begin("slow")
        self.do(spend, "dev", task, 1)
        self.do(spend, "lead", None, 100)
        self.clock.advance(40 * DAY)
        self.do(spend, "qa", task, 2)
        self.do(spend, "qa", task, None)
        self.do(spend, "lead", None, 4)
        self.do(spend, "dev", self.begin("open")[0], 8)
        self.land(capsule)
        self.do(spend, "dev", task, 0.5)
        found = self.call("usage.landed")
        parts = [found[part]["usd"] for part in ("own", "shared", "overall")]
        self.assertEqual((found["count"], parts), (1, [3.5, 4, 14.5]))
        [spent] = (task["spent"] for task in found["tasks"])
        self.assertEqual(spent, found["own"] | {"key": task})
        counts = [spent[name] for name in ("turns", "cacheReadTokens", "unpricedTokens")]
        self.assertEqual(counts, [4, 2000, 11])

    def test_it_counts_on_the_day_that_it_landed_even_after_a_rebase(self):
        (_, old), (_, new) = self.begin("old"), self.begin("new")
        self.land(old)
        self.clock.advance(2 * DAY)
        self.to(old, queue.relocate, "c2", "c2")
        self.land(new)
        self.assertEqual((self.titles(days=2), self.titles(days=3)), (["new"], ["new", "old"]))
        found = self.call("usage.landed", limit=1)
        self.assertEqual((found["count"], len(found["tasks"]), found["own"]["usd"]), (2, 1, None))

    def test_only_a_finished_task_whose_change_the_branch_holds_has_landed(self):
        self.call("task.update", id=self.task("no change"), status="done")
        self.land(self.begin("half")[1], "More is committed.")
        task, capsule = self.begin("dropped")
        self.land(capsule)
        self.to(capsule, queue.drop)
        self.assertEqual(self.titles(), [])
        self.to(capsule, queue.relocate, "c2", "c2")
        self.assertEqual(self.titles(), ["dropped"])
        self.to(capsule, queue.drop)
        self.call("task.update", id=task, status="done")
        self.assertEqual(self.titles(), [])

    def test_a_task_that_lands_in_two_capsules_counts_once(self):
        task, first = self.begin("first")
        self.do(spend, "dev", task, 1)
        self.land(first, "More is committed.")
        self.land(self.capsule("second", taskId=task)["id"])
        self.assertEqual((self.titles(), self.call("usage.landed")["own"]["usd"]), (["first"], 1))
