from bantou_tx.errors import Invalid, Missing
from tests.support.board import BoardTestCase, run

REQUIRED = {"kind": "tech_spec", "source": "estimate", "confidence": 0.5}


class ArtifactTests(BoardTestCase):
    def put(self, caller="dev", **params):
        return self.call("artifact.put", caller, **{**REQUIRED, **params})[0]["id"]

    def ids(self, **params):
        return [row["id"] for row in self.call("artifact.list", **params)]

    def test_an_artifact_is_kept_without_any_service(self):
        task = self.task()
        key = self.put(path="a/b", content="世界", metadata={"n": "1"}, taskId=task[:8], agent="qa")
        summary = {
            "id": key,
            "agent": "dev",
            "kind": "tech_spec",
            "path": "a/b",
            "task_id": task,
            "content_length": 2,
            "metadata": {"n": "1", "source": "estimate", "confidence": 0.5, "verified": False},
            "created_at": "2027-01-15T08:00:00.000Z",
        }
        self.assertEqual(self.call("artifact.list"), [summary])
        self.assertEqual(self.call("artifact.get", id=key), [{**summary, "content": "世界"}])
        self.assertEqual(self.call("artifact.get", id=key + 1), [])

    def test_bad_parameters_are_named(self):
        bad = {"kind": "a'b", "path": "a b", "confidence": 1.1, "agent": "x;", "metadata": []}
        for name, value in bad.items():
            params = {**REQUIRED, "agent": "dev", name: value}
            self.assertIn(name, self.refused(Invalid, "artifact.put", **params))
        self.assertIn("agent", self.refused(Invalid, "artifact.put", **REQUIRED))

    def test_only_verifying_marks_an_artifact_verified(self):
        first, second = self.put(), self.put(metadata={"verified": True, "verified_by": "qa"})
        (row,) = self.call("artifact.verify", "qa", id=first, agent="lead")
        self.assertEqual(
            (row["metadata"]["verified"], row["metadata"]["verified_by"]), (True, "qa")
        )
        self.assertEqual((self.ids(verified=True), self.ids(verified=False)), ([first], [second]))
        self.call("artifact.verify", id=first, verified=False)
        for row in self.call("artifact.list", verified=False):
            self.assertNotIn("verified_by", row["metadata"])
        self.assertEqual(self.ids(verified=True), [])
        self.refused(Missing, "artifact.verify", id=99)

    def test_the_list_is_the_newest_hundred_and_continues_from_an_id(self):
        self.do(lambda tx: [run(tx, "artifact.put", "dev", **REQUIRED) for _ in range(101)])
        other = self.put("qa", kind="note")
        self.assertEqual(self.ids(), list(range(102, 2, -1)))
        self.assertEqual(self.ids(cursor=3), [2, 1])
        self.assertEqual((self.ids(agent="qa"), self.ids(kind="note")), ([other], [other]))
