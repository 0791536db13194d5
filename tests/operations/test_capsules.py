from bantou_tx.errors import Invalid
from tests.support.board import BoardTestCase, capsule_params


class CapsuleTests(BoardTestCase):
    def test_a_capsule_marks_its_task(self):
        task, initiative = self.task(), self.call("initiative.create", title="i", goal="g")["id"]
        capsule = self.capsule("a", taskId=task[:8], initiativeId=initiative[:8], scopeType="code")
        self.assertEqual((capsule["status"], capsule["taskId"]), ("open", task))
        self.call("capsule.update", id=capsule["id"], subsystem="api")
        marked = self.call("task.get", id=task)
        self.assertEqual(
            [marked[name] for name in ("capsuleId", "initiativeId", "scopeType", "subsystem")],
            [capsule["id"], initiative, "code", "api"],
        )

    def test_a_capsule_needs_a_path(self):
        self.assertIn("allowedPaths", self.refused(Invalid, "capsule.create", **capsule_params()))

    def test_a_shared_path_is_refused_while_its_holder_is_active(self):
        first, other = self.capsule("src/a.py")["id"], self.capsule("b")["id"]
        text = self.refused(Invalid, "capsule.create", **capsule_params("./src/a.py"))
        self.assertIn(first[:8], text)
        self.refused(Invalid, "capsule.update", id=other, allowedPaths=["src/a.py"])
        self.call("capsule.update", id=other, allowedPaths=["b", "c"])
        self.call("capsule.update", id=first, status="abandoned")
        self.assertEqual(self.capsule("src/a.py")["conflicts"], [])
        self.refused(Invalid, "capsule.update", id=first, status="open")

    def test_a_shared_directory_or_subsystem_is_only_reported(self):
        near = [self.capsule("src/a.py")["id"], self.capsule("x/y", subsystem="api")["id"]]
        self.capsule("README.md"), self.capsule("src/deep/a.py")
        conflicts = self.capsule("src/b.py", "setup.py", subsystem="api")["conflicts"]
        self.assertEqual(
            [(one["capsuleId"], one["level"]) for one in conflicts],
            [(one, "weak_conflict") for one in sorted(near)],
        )

    def test_blockers_are_resolved_and_form_no_cycle(self):
        first = self.capsule("a")["id"]
        second = self.capsule("b", blockedBy=[first[:8]])
        self.assertEqual(second["blockedBy"], [first])
        text = self.refused(Invalid, "capsule.update", id=first, blockedBy=[second["id"]])
        self.assertIn("cycle", text)
        self.assertIn(
            "blockedBy", self.refused(Invalid, "capsule.update", id=first, blockedBy=["z"])
        )

    def test_mine_are_the_callers_active_capsules_oldest_first(self):
        for status in ("in_review", "merged", "open"):
            self.call("capsule.update", id=self.capsule(status)["id"], status=status)
        self.capsule("other", ownerAgent="qa")
        pages = self.pages("capsule.mine", "capsules", agent="dev", limit=1)
        self.assertEqual([page[0]["status"] for page in pages], ["in_review", "open"])
        self.assertEqual(len(self.call("capsule.mine", "dev", status="merged")["capsules"]), 1)
        (own,) = self.call("capsule.mine", "qa", agent="dev")["capsules"]
        self.assertEqual(
            self.call("capsule.list", ownerAgent="qa", reviewer="cto"), {"capsules": [own]}
        )
