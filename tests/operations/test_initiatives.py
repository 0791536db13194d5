from bantou_tx.board import counts
from bantou_tx.errors import Missing
from tests.support.board import BoardTestCase


class InitiativeTests(BoardTestCase):
    def create(self, title="i", caller=None, **params):
        return self.call("initiative.create", caller, title=title, goal="Ship", **params)

    def test_defaults(self):
        made = self.create()
        fields = [made[name] for name in ("summary", "status", "priority", "sources", "createdBy")]
        self.assertEqual(fields, ["Ship", "active", 5, [], "system"])
        self.assertEqual(self.create(caller="dev", agent="lead")["createdBy"], "dev")

    def test_an_update_changes_only_what_is_given(self):
        made = self.create(sources=["README.md"])
        self.clock.advance(1)
        self.call("initiative.update", id=made["id"][:8], title="", status="paused", sources=[])
        changed = {"status": "paused", "sources": [], "updatedAt": made["updatedAt"] + 1000}
        self.assertEqual(
            self.call("initiative.get", id=made["id"]), {**made, **changed, "version": 2}
        )

    def test_an_absent_initiative_is_not_found(self):
        self.refused(Missing, "initiative.update", id="missing", title="t")

    def test_the_list_is_by_priority_and_can_be_filtered(self):
        self.create("a"), self.create("b", priority=9), self.create("c", status="paused")
        pages = self.pages("initiative.list", "initiatives", status="active", limit=1)
        self.assertEqual([page[0]["title"] for page in pages], ["b", "a"])

    def test_the_counts_follow_each_change(self):
        self.assertEqual(self.do(counts.read), counts.Counts(0, 0, 0, 0))
        self.create()
        self.call("initiative.update", id=self.create()["id"], status="completed")
        for status in ("open", "in_review", "merged"):
            self.call("capsule.update", id=self.capsule(status)["id"], status=status)
        self.assertEqual(self.do(counts.read), counts.Counts(2, 1, 3, 2))
