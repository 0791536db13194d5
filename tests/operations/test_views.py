"""The operations that the dashboard's views read."""

from bantou_tx.agents import directory, turns
from bantou_tx.agents.guards import holds, ledger
from bantou_tx.agents.guards.holds import EVERYONE, Hold
from bantou_tx.agents.turns import Turn
from bantou_tx.errors import Invalid, Missing
from bantou_tx.mail import mailbox
from bantou_tx.runtimes.events import Spend
from tests.support.board import BoardTestCase, CoreTestCase


def start_turn(tx, agent, usd=0, is_over=False):
    turn = Turn(
        0, agent, "claude", None, "account", tx.now, finished_at=tx.now if is_over else None
    )
    turns.start(tx, directory.require(tx, agent), turn, [])
    ledger.charge(tx, turn, [Spend("model", 10, 1, usd=usd)])
    return turn.id


class OutlineTests(BoardTestCase):
    def titles(self, **params):
        return [task["title"] for task in self.call("task.graph", **params)["tasks"]]

    def test_the_board_has_the_most_urgent_of_each_status_and_counts_the_rest(self):
        for priority in (1, 9, 5):
            self.task(f"p{priority}", priority=priority)
        self.task("mine", assignee="dev")
        pending, assigned, *_ = self.call("task.board", limit=2)["columns"]
        self.assertEqual([task["title"] for task in pending["tasks"]], ["p9", "p5"])
        self.assertEqual((pending["total"], pending["more"], assigned["more"]), (3, True, False))
        filtered = self.call("task.board", assignee="dev")["columns"]
        self.assertEqual([task["title"] for each in filtered for task in each["tasks"]], ["mine"])

    def test_what_has_ended_is_listed_by_when_it_did(self):
        ids = {
            title: self.task(title, assignee="dev", priority=9 - n) for n, title in enumerate("abc")
        }
        for title in "bac":
            self.clock.advance(1)
            self.call("task.update", id=ids[title], status="done")
            self.call("initiative.create", title=title, goal="g", status="completed")
        self.call("initiative.create", title="goes on", goal="g", priority=0)
        for filters in ({}, {"assignee": "dev"}):
            *_, done, _ = self.call("task.board", limit=2, **filters)["columns"]
            self.assertEqual([task["title"] for task in done["tasks"]], ["c", "a"])
        found = self.call("initiative.board", limit=3)
        self.assertEqual([each["title"] for each in found["initiatives"]], ["goes on", "c", "a"])
        self.assertTrue(found["more"])

    def test_a_graph_that_is_cut_keeps_what_is_waited_for(self):
        needs = [self.task(f"n{number}") for number in range(6)]
        for id in needs[:4]:
            self.call("task.update", id=id, status="done")
        last = self.task("last", dependsOn=needs)
        self.assertEqual(self.titles(id=last, limit=4), ["last", "n4", "n5", "n0"])

    def test_the_graph_has_all_that_unfinished_tasks_are_linked_to(self):
        self.task("alone")
        first = self.task("first")
        self.task("third", dependsOn=[self.task("second", dependsOn=[first])])
        self.call("task.update", id=first, status="done")
        self.call("task.update", id=self.task("old", dependsOn=[self.task("older")]), status="done")
        self.assertCountEqual(self.titles(), ["first", "second", "third"])
        self.assertEqual(self.titles(id=first[:8], limit=2), ["first", "second"])
        self.assertTrue(self.call("task.graph", limit=2)["more"])
        self.refused(Missing, "task.graph", id="zz")


class ChartTests(BoardTestCase):
    def test_the_timeline_has_the_turns_of_its_window_and_older_ones_that_still_run(self):
        running = self.do(start_turn, "dev")
        self.do(start_turn, "qa", is_over=True)
        self.clock.advance(3700)
        recent = self.do(start_turn, "qa", is_over=True)
        self.assertEqual([t["id"] for t in self.call("turn.timeline")["turns"]], [running, recent])

    def test_each_day_is_listed_even_if_nothing_was_spent(self):
        self.do(start_turn, "dev", 1)
        self.clock.advance(2 * 86400)
        self.do(start_turn, "qa", 2)
        self.do(start_turn, "dev", 0.5)
        spent = self.call("usage.daily", days=3)
        self.assertEqual([day["usd"] for day in spent["days"]], [1, 0, 2.5])
        self.assertEqual([(a["key"], a["usd"]) for a in spent["agents"]], [("qa", 2), ("dev", 1.5)])


class OverviewTests(CoreTestCase):
    async def names(self, **params):
        return [agent["name"] for agent in (await self.call("overview.get", **params))["agents"]]

    async def test_the_held_and_the_busy_are_shown_first_and_keep_their_order(self):
        await self.store.write(mailbox.post, "lead", "qa", "message", "hi")
        await self.store.write(start_turn, "dev")
        await self.store.write(holds.place, Hold("qa", "paused", "by hand", None))
        await self.store.write(holds.place, Hold("lead", "backoff", "for a moment", None))
        await self.store.write(holds.place, Hold(EVERYONE, "disk", "it is full", None))
        self.assertEqual(await self.names(limit=1), ["qa"])
        self.assertEqual(await self.names(limit=2), ["dev", "qa"])
        self.assertEqual(await self.names(match="EA"), ["lead"])
        self.assertEqual(await self.names(match="_"), [])
        glance = await self.call("overview.get")
        self.assertEqual([agent["name"] for agent in glance["held"]], ["qa"])
        self.assertEqual([hold["reason"] for hold in glance["holds"]], ["disk"])
        self.assertEqual((glance["members"], glance["running"], glance["queued"]), (3, 1, 1))


class SnapshotTests(CoreTestCase):
    async def test_only_a_snapshots_own_files_can_be_read(self):
        id = "0123456789abcdef"
        (self.layout.snapshots / id / "skill").mkdir(parents=True)
        (self.layout.snapshots / id / "skill/SKILL.md").write_text("how")
        found = await self.call("skill.snapshot", id=id, file="skill/SKILL.md")
        self.assertEqual(found, {"files": ["skill/SKILL.md"], "text": "how"})
        await self.refused(Missing, "skill.snapshot", id=id, file="../../bantou.db")
        await self.refused(Missing, "skill.snapshot", id="f" * 16)
        await self.refused(Invalid, "skill.snapshot", id="..")
