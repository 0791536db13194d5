from bantou_tx.errors import Invalid
from tests.support.board import BoardTestCase


class HypothesisTests(BoardTestCase):
    def create(self, parent=None):
        return self.call("hypothesis.create", title="h", parentId=parent)[0]["id"]

    def ids(self, **params):
        return [row["id"] for row in self.call("hypothesis.list", **params)]

    def test_a_new_hypothesis_is_proposed_and_its_absent_columns_are_null(self):
        (row,) = self.call("hypothesis.create", "dev", title="h", expectedValue="v", agent="qa")
        self.assertEqual(self.call("hypothesis.list"), [row])
        names = ("agent", "status", "expected_value", "parent_id", "outcome", "resolved_at")
        self.assertEqual([row[name] for name in names], ["dev", "proposed", "v", None, None, None])

    def test_a_tree_has_the_root_and_all_below_it(self):
        root, other = self.create(), self.create()
        child = self.create(root)
        self.create(other)
        grandchild = self.create(child)
        self.assertEqual(self.ids(treeRoot=root, status="active"), [root, child, grandchild])
        self.assertEqual(self.ids(treeRoot=root, cursor=root, limit=1), [child])
        self.assertEqual(self.ids(treeRoot=99), [])
        self.assertEqual(self.ids(limit=2), [5, 4])

    def test_resolving_stamps_the_time_and_reopening_clears_it(self):
        key = self.create()
        self.call("artifact.put", "dev", kind="k", source="s", confidence=1)
        (row,) = self.call(
            "hypothesis.update", id=key, status="validated", outcome="o", evidence=[1]
        )
        self.assertEqual(row["resolved_at"], "2027-01-15T08:00:00.000Z")
        self.assertEqual((self.ids(status="validated"), self.ids(status="proposed")), ([key], []))
        (row,) = self.call("hypothesis.update", id=key, status="active")
        self.assertEqual(
            (row["resolved_at"], row["outcome"], row["evidence_artifact_ids"]), (None, "o", [1])
        )

    def test_absent_records(self):
        self.assertEqual(self.call("hypothesis.update", id=9, status="active"), [])
        self.assertIn("parentId", self.refused(Invalid, "hypothesis.create", title="h", parentId=9))
        params = {"id": self.create(), "status": "active", "evidence": [9]}
        self.assertIn("evidence", self.refused(Invalid, "hypothesis.update", **params))
