from bantou_tx.errors import Conflict, Missing, OverLimit
from bantou_tx.mail import mailbox
from bantou_tx.peers import expiry, letters, message_ids, roster
from bantou_tx.peers.letters import Letter
from bantou_tx.times import DAY, HOUR, SECOND, now
from tests.peers.peers import PeersTestCase


class SendingTests(PeersTestCase):
    def test_mail_is_delivered_once_in_order_and_numbered_from_one(self):
        bob = self.join("bob")
        receipts = [self.send("bob", "one"), self.send(bob, "two")]
        self.assertEqual(receipts, [letters.Receipt(bob, "bob", n) for n in (1, 2)])
        self.assertEqual([self.poll(bob), self.poll(bob)], [["one", "two"], []])

    def test_an_empty_name_matches_nobody(self):
        self.join("")
        self.assertRaises(Missing, self.send, "", "x")

    def test_a_name_is_ambiguous_only_among_live_peers(self):
        old, new = self.join("bob"), self.join("bob", "laptop")
        refusal = self.assertRaises(Conflict, self.send, "bob", "x")
        self.assertEqual(str(refusal), f'Name "bob" is ambiguous: {old}@desk, {new}@laptop')
        self.clock.advance(60)
        self.beat(new)
        self.assertEqual(self.send("bob", "x").to_id, new)

    def test_a_full_mailbox_takes_only_replies(self):
        self.patch(mailbox, "MOST_WAITING", 1)
        bob = self.join("bob")
        self.send(bob, "one")
        self.assertRaises(OverLimit, self.send, bob, "two")
        self.reply(bob, "reply")
        self.assertEqual(self.poll(bob), ["one", "reply"])

    def test_a_peer_acknowledges_only_its_own_mail(self):
        bob, eve = self.join("bob"), self.join("eve")
        self.send(bob, "one")
        self.send(bob, "two")
        self.do(letters.acknowledge, eve, [1, 2])
        self.do(letters.acknowledge, bob, [2, 2, 99])
        self.assertEqual(self.states(), ["waiting", "settled"])

    def test_taking_back_spares_what_was_acknowledged_meanwhile(self):
        bob = self.join("bob")
        self.send(bob, "one")
        self.send(bob, "two")
        batch = self.do(letters.deliver, bob)
        self.do(letters.acknowledge, bob, [1])
        self.do(letters.take_back, batch[0].message.mailbox, [i.message.seq for i in batch])
        self.assertEqual(self.poll(bob), ["two"])

    def test_a_later_start_skips_the_numbers_that_could_have_been_used(self):
        self.do(message_ids.skip_to, 500)
        self.do(message_ids.start)
        self.assertEqual(self.do(message_ids.take), 500)
        self.clock.advance(2)
        self.do(message_ids.start)
        self.assertEqual(self.do(message_ids.take), 20_500)
        self.clock.advance(-60)
        self.do(message_ids.start)
        self.assertEqual(self.do(message_ids.take), 20_501)


class InheritanceTests(PeersTestCase):
    def test_the_heir_gets_what_was_unacknowledged_and_later_replies_in_order(self):
        server, old = self.join("server"), self.join("center")
        self.send(old, "acknowledged")
        self.send(old, "polled")
        self.poll(old)
        self.do(letters.acknowledge, old, [1])
        self.send(old, "waiting")
        self.do(roster.remove, old)
        self.send(old, "meanwhile", server)
        self.assertEqual(self.poll(old), [])
        new = self.join("center")
        self.assertEqual(self.reply(old, "afterwards").to, new)
        self.assertEqual(self.poll(new), ["polled", "waiting", "meanwhile", "afterwards"])

    def test_a_sender_that_is_no_peer_does_not_find_a_removed_one(self):
        old = self.join("center")
        self.do(roster.remove, old)
        self.join("center")
        self.assertRaises(Missing, self.send, old, "x")

    def test_a_namesake_on_another_host_inherits_nothing(self):
        old, other = self.join("center"), self.join("center", "laptop")
        self.send(old, "private")
        self.do(roster.remove, old)
        self.assertEqual(self.poll(other), [])

    def test_registering_again_keeps_the_mail(self):
        self.send(self.join("center", pid=7), "result")
        self.assertEqual(self.poll(self.join("center", pid=7)), ["result"])

    def test_a_restarted_client_inherits_once_its_old_entry_is_swept(self):
        old = self.join("center")
        self.clock.advance(30)
        new = self.join("center")
        self.reply(old, "result")
        self.clock.advance(45)
        self.assertEqual(self.poll(new), [])
        self.do(expiry.sweep, DAY)
        self.assertEqual(self.poll(new), ["result"])

    def contested(self):
        old, first, second = (self.join("center") for _ in range(3))
        self.send(old, "result")
        self.do(roster.remove, old)
        self.assertEqual([self.poll(first), self.poll(second)], [[], []])
        return old, first, second

    def test_mail_waits_until_a_rival_leaves(self):
        _, first, second = self.contested()
        self.do(roster.remove, first)
        self.assertEqual(self.poll(second), ["result"])

    def test_mail_waits_until_a_rival_takes_another_name(self):
        _, first, second = self.contested()
        self.do(roster.rename, self.do(roster.get, first), "other")
        self.assertEqual(self.poll(second), ["result"])

    def test_a_reply_does_not_overtake_mail_whose_rival_has_fallen_silent(self):
        old, _, second = self.contested()
        self.clock.advance(30)
        self.beat(second)
        self.clock.advance(30)
        self.reply(old, "later")
        self.assertEqual(self.poll(second), ["result", "later"])

    def test_a_peer_inherits_when_it_takes_the_name(self):
        old, new = self.join("center"), self.join("")
        self.send(old, "result")
        self.do(roster.remove, old)
        self.do(roster.rename, self.do(roster.get, new), "center")
        self.assertEqual(self.poll(new), ["result"])

    def test_a_silent_peer_inherits_when_it_beats_again(self):
        old, new = self.join("center"), self.join("center")
        self.send(old, "result")
        self.clock.advance(61)
        self.do(roster.remove, old)
        self.beat(new)
        self.assertEqual(self.poll(new), ["result"])

    def test_mail_that_a_removed_peer_still_acknowledges_is_not_offered_again(self):
        old = self.join("center")
        self.send(old, "handled")
        self.do(roster.remove, old)
        self.do(letters.acknowledge, old, [1])
        self.assertEqual(self.poll(self.join("center")), [])

    def test_a_reply_weeks_later_still_waits_its_full_time(self):
        old = self.join("center")
        self.do(roster.remove, old)
        self.clock.advance(40 * DAY / SECOND)
        self.do(expiry.sweep, DAY)
        self.reply(old, "result")
        self.clock.advance(DAY / SECOND - 1)
        self.do(expiry.sweep, DAY)
        self.assertEqual(self.poll(self.join("center")), ["result"])


class RelayTests(PeersTestCase):
    def relay(self, name, hostname, text):
        return self.do(letters.relay, name, hostname, Letter("far", "", text))

    def test_the_host_name_is_a_preference_among_those_present(self):
        desk = self.join("bob")
        self.assertEqual(self.relay("bob", "laptop", "one"), "delivered")
        laptop = self.join("bob", "laptop")
        self.assertEqual(self.relay("bob", "laptop", "two"), "delivered")
        self.assertEqual([self.poll(desk), self.poll(laptop)], [["one"], ["two"]])

    def test_queued_mail_waits_for_its_name_and_any_host_that_it_gives(self):
        self.assertEqual(self.relay("bob", "laptop", "there"), "queued")
        self.assertEqual(self.relay("bob", "", "anywhere"), "queued")
        self.assertEqual(self.poll(self.join("bob")), ["anywhere"])
        self.assertEqual(self.poll(self.join("bob", "laptop")), ["there"])

    def test_mail_for_an_ambiguous_name_goes_to_the_one_that_remains(self):
        first, second = self.join("bob"), self.join("bob", "laptop")
        self.assertEqual(self.relay("bob", "", "one"), "queued")
        self.do(roster.remove, first)
        self.assertEqual(self.poll(second), ["one"])

    def test_it_dies_after_an_hour(self):
        self.relay("bob", "", "one")
        self.assertEqual(self.do(expiry.next_due, DAY), now(self.clock) + HOUR)
        self.clock.advance(HOUR / SECOND)
        self.assertEqual((self.do(expiry.sweep, DAY), self.states()), (1, ["dead"]))


class ExpiryTests(PeersTestCase):
    def test_unclaimed_mail_dies_and_its_sender_gets_one_notice(self):
        alice, bob = self.join("alice"), self.join("bob")
        self.send(bob, "one", alice)
        self.send(bob, "two", alice)
        self.do(roster.remove, bob)
        self.clock.advance(9)
        self.assertEqual(self.do(expiry.sweep, 10 * SECOND), 0)
        self.clock.advance(1)
        self.assertEqual(self.do(expiry.sweep, 10 * SECOND), 2)
        self.assertEqual(self.states(), ["dead", "dead", "waiting"])
        [notice] = self.poll(alice)
        self.assertRegex(notice, r"bob@desk .* 1, 2\.$")
        self.assertEqual(self.poll(self.join("bob")), [])

    def test_the_mail_of_a_peer_without_a_name_dies_at_once(self):
        alice, nameless = self.join("alice"), self.join("")
        self.send(nameless, "one", alice)
        self.do(roster.remove, nameless)
        self.assertEqual(self.poll(self.join("")), [])
        self.assertEqual(self.do(expiry.sweep, DAY), 1)
        self.assertIn(nameless, self.poll(alice)[0])
        self.assertRaises(Missing, self.reply, nameless, "two")

    def test_a_sender_that_is_no_peer_is_not_taken_for_a_name(self):
        namesake, nameless = self.join("cli"), self.join("")
        self.send(nameless, "one", "cli")
        self.do(roster.remove, nameless)
        self.do(expiry.sweep, DAY)
        self.assertEqual((self.states(), self.poll(namesake)), (["dead"], []))

    def test_a_notice_that_dies_causes_no_further_notice(self):
        alice, bob = self.join("alice"), self.join("bob")
        self.send(bob, "one", alice)
        for _ in range(3):
            self.clock.advance(DAY / SECOND)
            self.do(expiry.sweep, DAY)
        self.assertEqual(self.states(), ["dead", "dead"])
        self.assertIsNone(self.do(expiry.next_due, DAY))

    def test_a_backlog_dies_in_batches(self):
        self.patch(letters, "MOST_PER_BATCH", 2)
        nameless = self.join("")
        for _ in range(3):
            self.send(nameless, "x")
        self.do(roster.remove, nameless)
        self.assertEqual(self.do(expiry.sweep, DAY), 2)
        self.assertEqual(self.do(expiry.next_due, DAY), now(self.clock))
        self.assertEqual(self.do(expiry.sweep, DAY), 1)


class CostTests(PeersTestCase):
    """Counts SQLite's own instructions, which a busy machine does not change."""

    def fill(self, addresses, count):
        for address in addresses:
            for state in ("settled", "waiting", "leased"):
                self.do(
                    lambda tx, row: tx.execute_many(
                        "INSERT INTO messages"
                        " (mailbox, state, sender, kind, body, priority, sent_at, peer_number)"
                        " VALUES (?, ?, 'peer:cli', 'letter', '{}', 1, 0, ?)",
                        [(*row, 10**6 + number) for number in range(count)],
                    ),
                    (address, state),
                )

    def steps(self, tx, peer_id):
        steps = []
        tx._connection.set_progress_handler(lambda: steps.append(1), 1)
        number = letters.send(tx, "bob", Letter("cli", "", "x")).message_id
        letters.count_waiting(tx, peer_id)
        letters.deliver(tx, peer_id)
        letters.delivered(tx, peer_id)
        letters.acknowledge(tx, peer_id, [number])
        expiry.next_due(tx, DAY)
        tx._connection.set_progress_handler(None, 1)
        return len(steps)

    def test_sending_polling_and_acknowledging_do_not_slow_as_the_store_grows(self):
        self.patch(letters, "MOST_PER_BATCH", 5)
        bob = self.join("bob")
        costs = []
        for count in (10, 2000):
            self.fill([roster.address(bob), "peer:other"], count)
            costs.append(self.do(self.steps, bob))
        self.assertLess(costs[1], costs[0] * 1.1)
