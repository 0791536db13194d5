import shutil
from contextlib import closing

from twisted.trial.unittest import TestCase

from bantou_tx.agents import turns
from bantou_tx.agents.directory import in_team
from bantou_tx.agents.guards import ledger
from bantou_tx.board import assignments, checks, returns
from bantou_tx.board.tasks import TASKS
from bantou_tx.mail import mailbox
from bantou_tx.operations.declare import Caller
from bantou_tx.operations.search import Search, search
from bantou_tx.runtimes.events import Spend
from bantou_tx.store import schema
from bantou_tx.store.database import Database
from tests.support.board import BoardTestCase, add_turn, run
from tests.support.store import new_clock, open_store, scratch


def work(tx, task, usd):
    turn = add_turn(tx, "dev", tx.now, tx.now, task=task, result="x" * 5000)
    turns.deliver(tx, turn.id, mailbox.peek(tx, "dev", 10))
    ledger.charge(tx, turn, [Spend("model", 10, 5, 0, 0, usd)])


def conclude_check(tx, task, failure):
    checks.conclude(tx, TASKS.get(tx, task), failure, in_team)


class StoryTests(BoardTestCase):
    def test_turns_and_steps_come_in_order_with_what_people_said_and_the_cost(self):
        id = self.task(assignee="dev", check="make test")
        self.do(mailbox.post, "dev", "human", "message", "Mind the commas", about=id)
        for failure in ("2 failed", None):
            self.clock.advance(86_400)
            self.do(work, id, 0.25)
            self.do(work, self.task(), 9)
            self.clock.advance(1)
            self.call("task.update", "dev", id=id, status="done")
            self.do(conclude_check, id, failure)
        story = self.call("task.story", id=id[:8])
        first, failed, second, passed, done = story["episodes"]
        self.assertEqual([each["text"] for each in first["remarks"]], ["Mind the commas"])
        self.assertEqual((len(second["turn"]["result"]), second.get("remarks")), (2000, None))
        self.assertEqual(
            [(each["step"]["kind"], each["step"].get("text")) for each in (failed, passed, done)],
            [("check_failed", "2 failed"), ("check_passed", "make test"), ("done", None)],
        )
        self.assertEqual((story["spent"]["usd"], story["spent"]["turns"]), (0.5, 2))
        end = self.call("task.story", id=id, limit=3)
        self.assertEqual(end["episodes"], [second, passed, done])
        self.assertEqual((end["more"], story["more"]), (True, False))

    def test_it_says_why_a_task_was_handed_up_and_who_put_it_back_to_work(self):
        id = self.task(assignee="dev")
        self.do(lambda tx: assignments.hand_up(tx, TASKS.get(tx, id), "No answer.", in_team))
        self.call("task.update", "lead", id=id, status="assigned", assignee="qa", description="d")
        steps = [each["step"] for each in self.call("task.story", id=id)["episodes"]]
        self.assertEqual(
            [(step["kind"], step["by"], step.get("text")) for step in steps],
            [
                ("blocked", "system", "No answer."),
                ("edited", "lead", "description"),
                ("assigned", "lead", "qa"),
                ("reopened", "lead", None),
            ],
        )

    def test_it_names_the_tasks_and_artifacts_around_it(self):
        def titles(name):
            return [card["title"] for card in story[name]]

        needs = [self.task("met"), self.task("unmet")]
        self.call("task.update", id=needs[0], status="done")
        id = self.task(dependsOn=needs, parentId=self.task("whole"), assignee="nobody")
        self.task("next", dependsOn=[id])
        self.task("part", parentId=id)
        self.call("artifact.put", "dev", kind="note", source="s", confidence=1, taskId=id)
        story = self.call("task.story", id=id)
        self.assertEqual(titles("needs"), ["unmet", "met"])
        self.assertEqual(titles("dependants") + titles("parts"), ["next", "part"])
        self.assertEqual((story["parent"]["title"], story["isAssigneeKnown"]), ("whole", False))
        self.assertEqual(story["artifacts"], [{"id": 1, "name": "note"}])


class UpgradeTests(TestCase):
    async def test_an_earlier_releases_task_is_found_and_shows_why_it_was_sent_back(self):
        earlier, path = scratch(self), scratch(self) / "bantou.db"
        for step in sorted(schema.MIGRATIONS.glob("*.sql"))[:16]:
            shutil.copy(step, earlier)
        patch = self.patch(schema, "MIGRATIONS", earlier)
        with closing(Database.open(path)) as database, database.writing(1) as tx:
            id = run(tx, "task.create", title="Mend the parser").id
            for reason in ("review", "task check", "conflict"):
                returns.add(tx, returns.Return(id, reason, f"For the {reason}"))
        patch.restore()
        store = open_store(self, new_clock(), path)
        story = await store.read(run, "task.story", id=id)
        self.assertEqual(
            [(each.step.kind, each.step.text) for each in story.episodes],
            [
                ("rejected", "For the review"),
                ("check_failed", "For the task check"),
                ("returned", "For the conflict"),
            ],
        )
        found = await search.handler(store, Caller(), Search(query="parser"))
        self.assertEqual([hit.id for hit in found.hits], [id])
