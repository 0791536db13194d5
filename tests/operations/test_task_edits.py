from bantou_tx.errors import Conflict, Invalid, UnknownAgent
from tests.support.board import BoardTestCase


class EditTests(BoardTestCase):
    def edit(self, id, expected=None, **changes):
        return self.call("task.edit", id=id, changes=changes, expected=expected)

    def test_each_field_can_be_set_and_cleared(self):
        need, id = self.task(), self.task()
        initiative = self.call("initiative.create", title="i", goal="g")["id"]
        texts = {"description": "d", "assignee": "dev", "check": "true", "result": "r"}
        full = texts | {"initiativeId": initiative, "dependsOn": [need], "priority": 0}
        task = self.edit(id, status="in_progress", **full)
        self.assertEqual({name: task[name] for name in full}, full)
        self.assertEqual([each.kind for each in self.mail("dev")], ["task_assigned"])
        task = self.edit(id, dependsOn=[], initiativeId="", **dict.fromkeys(texts, ""))
        left = {name: task[name] for name in full if name in task}
        self.assertEqual(left, {"description": "", "dependsOn": [], "priority": 0})
        self.assertEqual(task["status"], "pending")

    def test_an_edit_in_between_is_kept_and_refuses_an_edit_of_the_same_field(self):
        id = self.task("old", description="old")
        self.call("task.update", "dev", id=id, description="dev's")
        for _ in range(2):
            task = self.edit(id, {"title": "old"}, title="new")
            self.assertEqual((task["title"], task["description"]), ("new", "dev's"))
        error = self.assertRaises(Conflict, self.edit, id, {"description": "old"}, description="")
        self.assertIn('"description"', str(error))

    def test_an_assignee_is_matched_whatever_its_case_and_a_stranger_is_pointed_out(self):
        made = self.call("task.create", title="t", assignee="Dev")
        self.assertEqual((made["assignee"], made.get("note")), ("dev", None))
        self.assertEqual(len(self.mail("dev")), 1)
        self.assertEqual(self.call("task.update", id=made["id"], assignee="QA ")["assignee"], "qa")
        self.assertEqual(self.edit(made["id"], assignee="Human")["assignee"], "human")
        self.assertEqual(self.call("task.claim", id=self.task(), agent="DEV")["assignee"], "dev")
        self.assertRaises(UnknownAgent, self.edit, made["id"], assignee="deb")
        for name, params in (("task.create", {"title": "t"}), ("task.update", {"id": made["id"]})):
            task = self.call(name, assignee="Deb", **params)
            self.assertEqual(task["assignee"], "Deb")
            self.assertIn("Nobody has been told", task["note"])

    def test_a_blank_title_is_refused(self):
        task = self.task()
        initiative = self.call("initiative.create", title="i", goal="g")["id"]
        for name, params in {
            "task.create": {},
            "task.update": {"id": task},
            "task.edit": {"id": task, "changes": {"title": ""}},
            "initiative.create": {"goal": "g"},
            "initiative.update": {"id": initiative},
            "hypothesis.create": {},
        }.items():
            self.assertIn("blank", self.refused(Invalid, name, title=" \u3000\n", **params))
        self.assertEqual(self.call("task.update", id=task, title="")["title"], "t")
