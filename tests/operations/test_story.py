from bantou_tx.agents import turns
from bantou_tx.agents.directory import in_team
from bantou_tx.agents.guards import ledger
from bantou_tx.board import assignments, checks
from bantou_tx.board.tasks import TASKS
from bantou_tx.mail import mailbox
from bantou_tx.runtimes.events import Spend
from tests.support.board import BoardTestCase, add_turn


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
