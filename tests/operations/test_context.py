from bantou_tx.errors import Conflict, Invalid
from tests.support.board import BoardTestCase


class ContextTests(BoardTestCase):
    def test_an_unset_key_is_null(self):
        self.assertIsNone(self.call("context.get", key="k"))

    def test_a_value_comes_back_as_the_text_that_was_sent(self):
        for value, text in [("123", "123"), ('{"a": 1}', '{"a": 1}'), ("", ""), (5, "5")]:
            self.call("context.set", key="鍵", value=value)
            self.assertEqual(self.call("context.get", key="鍵")["value"], text)

    def test_an_object_is_refused(self):
        self.assertIn("value", self.refused(Invalid, "context.set", key="k", value={}))

    def test_only_the_operator_chooses_who_signs(self):
        for caller, claimed, signed in [
            (None, None, "unknown"),
            (None, "qa", "qa"),
            ("dev", "qa", "dev"),
        ]:
            self.call("context.set", caller, key="k", value="v", agent=claimed)
            self.assertEqual(self.call("context.get", key="k")["updatedBy"], signed)

    def test_version_zero_lets_only_the_first_writer_through(self):
        stored = self.call("context.set", "dev", key="lock", value="dev", expectedVersion=0)
        self.assertEqual(stored, {"status": "ok", "version": 1})
        text = self.refused(Conflict, "context.set", key="lock", value="qa", expectedVersion=0)
        self.assertIn('version 1, set by "dev"', text)
        self.call("context.set", key="lock", value="qa", expectedVersion=1)

    def test_a_value_can_be_compared(self):
        self.refused(Conflict, "context.set", key="n", value="1", expectedValue="")
        self.call("context.set", key="n", value="1")
        self.call("context.set", key="n", value="2", expectedValue="1")
        self.refused(Conflict, "context.set", key="n", value="3", expectedValue="1")
        self.assertEqual(self.call("context.get", key="n")["value"], "2")

    def test_entries_keep_the_order_in_which_they_were_first_set(self):
        for number, key in enumerate("cabc"):
            self.call("context.set", key=key, value=number)
        pages = self.pages("context.list", "entries", limit=2)
        self.assertEqual([[entry["key"] for entry in page] for page in pages], [["c", "a"], ["b"]])
