from itertools import count

from bantou_tx.errors import Invalid
from bantou_tx.store import idempotency
from tests.support.store import RuleTestCase


class IdempotencyTests(RuleTestCase):
    def setUp(self):
        super().setUp()
        self.runs = count(1)

    def ask(self, key, scope="send"):
        return self.do(idempotency.once, scope, key, lambda: {"run": next(self.runs)})["run"]

    def test_a_repeated_key_gets_the_first_answer(self):
        self.assertEqual([self.ask("a"), self.ask("b"), self.ask("a")], [1, 2, 1])

    def test_without_a_key_every_request_runs(self):
        self.assertEqual([self.ask(None), self.ask(None)], [1, 2])

    def test_scopes_keep_their_keys_apart(self):
        self.assertEqual([self.ask("a"), self.ask("a", "other")], [1, 2])

    def test_an_answer_of_none_is_remembered_too(self):
        self.do(idempotency.once, "send", "a", lambda: None)
        self.assertIsNone(self.do(idempotency.once, "send", "a", lambda: "again"))

    def test_a_refusal_does_not_use_up_its_key(self):
        def refuse():
            raise Invalid("no")

        self.assertRaises(Invalid, self.do, idempotency.once, "send", "a", refuse)
        self.assertEqual(self.ask("a"), 1)
