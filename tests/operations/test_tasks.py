import re
from importlib.resources import files
from unittest.mock import patch
from uuid import UUID

from bantou_tx.errors import Conflict, Invalid, Missing
from tests.support.board import BoardTestCase


class RecordTests(BoardTestCase):
    def test_a_new_task_has_defaults_and_leaves_unset_fields_out(self):
        task = self.call("task.create", title="Design")
        self.assertEqual(
            task,
            {
                "id": task["id"],
                "title": "Design",
                "description": "",
                "scope": {"paths": []},
                "status": "pending",
                "priority": 5,
                "dependsOn": [],
                "createdBy": "human",
                "createdAt": 1_800_000_000_000,
                "updatedAt": 1_800_000_000_000,
                "version": 1,
            },
        )
        self.assertEqual(self.call("task.get", id=task["id"][:4].upper()), task)

    def test_text_comes_back_as_it_was_sent(self):
        for text in ("`touch x` $(id)", "'); DROP TABLE tasks; --", "世界😀\0\x1b[2J", "123"):
            task = self.call("task.get", id=self.task(text, description=text))
            self.assertEqual((task["title"], task["description"]), (text, text))

    def test_an_id_has_no_wildcards(self):
        self.task()
        for pattern in ("%", "_", "*", "________"):
            self.assertIn("not found", self.refused(Missing, "task.get", id=pattern))
            self.refused(Invalid, "task.create", title="t", dependsOn=[pattern])

    def test_eight_characters_always_address_a_task_and_fewer_may_be_ambiguous(self):
        drawn = [UUID(start.ljust(32, "1")) for start in ("aaaaaaaa", "aaaaaaaa2", "aaaaaaab")]
        with patch("uuid.uuid4", side_effect=drawn):
            self.assertEqual([self.task()[:8], self.task()[:8]], ["aaaaaaaa", "aaaaaaab"])
        self.assertIn("several ids", self.refused(Missing, "task.get", id="aaaa"))

    def test_references_are_stored_whole_and_must_exist(self):
        initiative = self.call("initiative.create", title="i", goal="g")["id"]
        capsule, parent = self.capsule("a", initiativeId=initiative)["id"], self.task()
        task = self.call("task.create", title="t", capsuleId=capsule[:8], parentId=parent[:8])
        self.assertEqual(
            (task["initiativeId"], task["capsuleId"], task["parentId"]),
            (initiative, capsule, parent),
        )
        for name in ("initiativeId", "capsuleId", "parentId"):
            self.assertIn(name, self.refused(Invalid, "task.create", title="t", **{name: "zz"}))

    def test_an_update_ignores_empty_text_and_null(self):
        before = self.call("task.update", id=self.task(assignee="dev"), result="r")
        after = self.call(
            "task.update", id=before["id"], status="", result="", assignee=None, scopeType=""
        )
        self.assertEqual(after, before)

    def test_a_task_can_be_blocked_and_its_priority_can_be_zero(self):
        task = self.call("task.update", id=self.task(), status="blocked", priority=0)
        self.assertEqual((task["status"], task["priority"]), ("blocked", 0))
        self.assertEqual(self.call("task.list", status="blocked")["tasks"], [task])

    def test_bad_parameters_are_named(self):
        bad = {"status": "wip", "priority": 10**6, "dependsOn": ["a"] * 1001, "scope": "src"}
        for name, value in bad.items():
            self.assertIn(name, self.refused(Invalid, "task.update", id="a", **{name: value}))

    def test_an_update_can_compare_and_set(self):
        task = self.task()
        self.call("task.update", id=task, result="1", expectedVersion=1, expectedStatus="pending")
        text = self.refused(Conflict, "task.update", id=task, result="2", expectedVersion=1)
        self.assertIn("version 2", text)
        self.refused(Conflict, "task.update", id=task, result="2", expectedStatus="done")
        self.assertEqual(self.call("task.get", id=task)["result"], "1")


class ListTests(BoardTestCase):
    def titles(self, **params):
        pages = self.pages("task.list", "tasks", **params)
        return ["".join(task["title"] for task in page) for page in pages]

    def test_the_largest_priority_comes_first_and_then_the_oldest(self):
        for title, priority in zip("abcdef", (5, 10, 1, 5, 10, 5), strict=True):
            self.task(title, priority=priority)
        self.assertEqual(self.titles(), ["beadfc"])
        self.assertEqual(self.titles(limit=2), ["be", "ad", "fc"])

    def test_the_skills_teach_the_order_that_the_list_has(self):
        skills = files("bantou_tx.workspace") / "skills"
        text = "".join((skill / "SKILL.md").read_text() for skill in skills.iterdir())
        [taught] = set(re.findall(r"(?i)priority (\d+) is the highest", text))
        for priority in range(1, 11):
            self.task(priority=priority)
        self.assertEqual(self.call("task.list")["tasks"][0]["priority"], int(taught))

    def test_a_new_priority_moves_a_task(self):
        self.task("a")
        self.call("task.update", id=self.task("b"), priority=6)
        self.assertEqual(self.titles(), ["ba"])

    def test_a_cursor_survives_new_tasks_before_it(self):
        self.task("a"), self.task("b")
        cursor = self.call("task.list", limit=1)["nextCursor"]
        self.task("urgent", priority=9)
        (task,) = self.call("task.list", cursor=cursor)["tasks"]
        self.assertEqual(task["title"], "b")

    def test_filters_combine_and_take_prefixes(self):
        initiative = self.call("initiative.create", title="i", goal="g")["id"]
        self.task("a", initiativeId=initiative, assignee="dev")
        self.task("b", initiativeId=initiative)
        self.task("c", assignee="dev")
        self.assertEqual(self.titles(initiativeId=initiative[:8]), ["ab"])
        self.assertEqual(self.titles(initiativeId=initiative, assignee="dev"), ["a"])
        self.assertEqual(self.titles(initiativeId="absent"), [""])

    def test_a_made_up_cursor_is_refused(self):
        for cursor in ("x", "9" * 30, "1\n"):
            self.assertIn("cursor", self.refused(Invalid, "task.list", cursor=cursor))


class AssignmentTests(BoardTestCase):
    def test_the_assignee_is_told(self):
        task = self.task("Build", assignee="dev", description="d", executionProfile="fast")
        (message,) = self.mail("dev")
        self.assertEqual((message.kind, message.sender), ("task_assigned", "system"))
        expected = {"title": "Build", "priority": 5, "description": "d", "executionProfile": "fast"}
        self.assertEqual(message.payload, {"taskId": task, **expected})

    def test_only_the_team_and_the_operator_get_mail(self):
        self.task(assignee="peer:1"), self.task(assignee="human")
        self.assertEqual((len(self.mail("peer:1")), len(self.mail("human"))), (0, 1))

    def test_an_agent_cannot_sign_as_another(self):
        params = {"title": "t", "assignee": "qa", "agent": "lead", "from": "lead"}
        self.assertEqual(self.call("task.create", "dev", **params)["createdBy"], "dev")
        self.assertEqual(self.call("task.create", **params)["createdBy"], "lead")
        self.assertEqual([message.sender for message in self.mail("qa")], ["dev", "lead"])

    def test_two_agents_cannot_both_claim_a_task(self):
        task = self.task()
        claimed = self.call("task.claim", "dev", id=task)
        self.assertEqual((claimed["assignee"], claimed["status"]), ("dev", "in_progress"))
        self.assertIn('"dev"', self.refused(Conflict, "task.claim", "qa", id=task, agent="dev"))
        self.assertEqual(self.call("task.claim", "dev", id=task), claimed)
        self.assertEqual(self.mail("dev"), [])

    def test_a_claim_without_an_id_takes_the_most_urgent_task_that_can_start(self):
        low, high = self.task(priority=1), self.task(priority=6)
        self.task(priority=9, dependsOn=[low]), self.task(priority=9, assignee="lead")
        self.assertEqual(self.call("task.claim", "dev")["id"], high)
        self.assertEqual(self.call("task.claim", "qa")["id"], low)
        self.assertIsNone(self.call("task.claim", "qa"))

    def test_a_claim_does_not_start_a_waiting_task_or_reopen_a_finished_one(self):
        first = self.task()
        waiting = self.call("task.claim", "dev", id=self.task(dependsOn=[first]))
        self.assertEqual(waiting["status"], "assigned")
        self.call("task.update", id=first, status="done")
        self.refused(Conflict, "task.claim", "dev", id=first)

    def test_the_operator_claims_in_an_agents_name(self):
        self.assertIn("agent", self.refused(Invalid, "task.claim", id=self.task()))
        self.assertEqual(self.call("task.claim", agent="qa")["assignee"], "qa")

    def test_starting_a_free_task_takes_it(self):
        task = self.call("task.update", "dev", id=self.task(), status="in_progress")
        self.assertEqual(task["assignee"], "dev")
        self.assertEqual(self.mail("dev"), [])
        self.refused(Conflict, "task.update", "qa", id=task["id"], status="in_progress")

    def test_an_agent_cannot_take_or_start_what_another_holds(self):
        task = self.task(assignee="dev")
        self.refused(Conflict, "task.update", "qa", id=task, status="in_progress")
        self.refused(Conflict, "task.update", "qa", id=task, assignee="qa")
        self.refused(Conflict, "task.update", id=task, assignee="qa", agent="qa")

    def test_a_lead_can_reassign_work_and_close_it(self):
        task = self.task(assignee="dev")
        moved = self.call("task.update", "lead", id=task, assignee="qa", status="in_progress")
        self.assertEqual(moved["assignee"], "qa")
        self.assertEqual([message.sender for message in self.mail("qa")], ["lead"])
        self.assertEqual(self.call("task.update", "lead", id=task, status="done")["assignee"], "qa")

    def test_a_reviewer_can_send_work_back_to_its_assignee(self):
        task = self.task(assignee="dev")
        self.call("task.update", "dev", id=task, status="review")
        returned = self.call("task.update", "lead", id=task, status="in_progress")
        self.assertEqual((returned["assignee"], returned["status"]), ("dev", "in_progress"))

    def test_a_released_task_can_be_claimed_again(self):
        task = self.call("task.claim", "dev", id=self.task())["id"]
        self.assertEqual(self.call("task.release", "dev", id=task)["status"], "pending")
        self.assertEqual(self.call("task.claim", "qa")["id"], task)
