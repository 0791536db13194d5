from uuid import UUID

from bantou_tx.errors import OverLimit
from bantou_tx.mail import mailbox
from bantou_tx.store import journal
from tests.support.store import RuleTestCase


class MailboxTests(RuleTestCase):
    def post(self, payload, to="dev", **more):
        return self.do(mailbox.post, to, "human", "note", payload, **more)

    def peek(self, limit=10, state="waiting"):
        return self.do(mailbox.peek, "dev", limit, state)

    def test_mail_comes_in_order_with_steers_first(self):
        self.post("first")
        self.post("second")
        self.post("elsewhere", to="ops")
        self.post("urgent", priority=mailbox.STEER)
        self.assertEqual([m.payload for m in self.peek()], ["urgent", "first", "second"])
        self.assertEqual([m.payload for m in self.peek(2)], ["urgent", "first"])

    def test_a_payload_keeps_its_type(self):
        for payload in ["1", 1, None, {"a": ["\0", "作業"]}]:
            self.assertEqual(self.do(mailbox.get, self.post(payload)).payload, payload)

    def test_large_messages_shorten_a_batch_but_never_empty_it(self):
        self.patch(mailbox, "MOST_BYTES_PER_BATCH", 10)
        self.post("x" * 50)
        self.post("y")
        self.assertEqual([m.payload for m in self.peek()], ["x" * 50])

    def test_the_depth_follows_every_move(self):
        for number in range(3):
            self.post(number)
        first, second, _ = self.peek()
        depths = [self.do(mailbox.depth, "dev")]
        for step in [
            lambda tx: mailbox.lease(tx, [first, second], 1),
            lambda tx: mailbox.move(tx, [first], "settled"),
            lambda tx: mailbox.move(tx, [second], "waiting"),
            lambda tx: tx.execute("UPDATE messages SET mailbox = 'ops' WHERE seq = ?", second.seq),
            lambda tx: tx.execute("DELETE FROM messages WHERE mailbox = 'dev'"),
        ]:
            self.do(step)
            depths.append(self.do(mailbox.depth, "dev"))
        self.assertEqual(depths, [3, 1, 1, 2, 1, 0])
        self.assertEqual(self.do(mailbox.depth, "ops"), 1)

    def test_a_message_that_waits_again_keeps_its_place_and_its_attempts(self):
        self.post("first")
        self.post("second")
        [first] = self.peek(1)
        self.do(mailbox.lease, [first], 4)
        self.assertEqual([m.payload for m in self.do(mailbox.of_turn, 4)], ["first"])
        first.attempts += 1
        self.do(mailbox.move, [first], "waiting")
        waiting = [(m.payload, m.attempts) for m in self.peek()]
        self.assertEqual(waiting, [("first", 1), ("second", 0)])

    def test_mail_remembers_the_turn_that_sent_it(self):
        def in_turn(tx):
            tx.turn = 9
            mailbox.post(tx, "ops", "dev", "note", "done")

        self.post("by hand")
        self.do(in_turn)
        self.assertEqual([m.payload for m in self.do(mailbox.caused_by, 9)], ["done"])

    def test_a_full_mailbox_names_its_limit_and_still_takes_a_reply(self):
        self.patch(mailbox, "MOST_WAITING", 1)
        self.do(mailbox.require_room, "dev")
        self.post("one")
        refusal = self.assertRaises(OverLimit, self.do, mailbox.require_room, "dev")
        self.assertIn("limit is 1 ", str(refusal))
        self.post("reply")
        self.assertEqual(self.do(mailbox.depth, "dev"), 2)

    def test_each_step_is_in_the_journal(self):
        seq = self.post("one")
        self.do(mailbox.lease, self.peek(), 1)
        self.do(mailbox.move, self.peek(state="leased"), "dead")
        self.assertEqual(
            [(c.kind, c.agent, c.detail["message"]) for c in self.do(journal.after, 0, 10)],
            [(f"message.{step}", "dev", seq) for step in ("posted", "leased", "dead")],
        )

    def test_each_message_has_a_well_formed_uuid_of_its_own(self):
        ids = {self.do(mailbox.get, self.post("same")).uuid for _ in range(3)}
        self.assertEqual(len({str(UUID(text)) for text in ids} & ids), 3)
