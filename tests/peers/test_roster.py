from bantou_tx import times
from bantou_tx.errors import Missing, OverLimit
from bantou_tx.mail import mailbox
from bantou_tx.peers import expiry, letters, roster
from tests.peers.peers import PeersTestCase


class RosterTests(PeersTestCase):
    def live(self):
        return [peer.id for peer in self.do(roster.live)]

    def test_peers_are_listed_in_order_of_arrival(self):
        ids = [self.join(name) for name in "cab"]
        self.assertEqual(self.live(), ids)
        self.assertRegex(ids[0], r"^[a-z0-9]{8}$")

    def test_a_silent_peer_is_unlisted_after_a_minute_until_it_beats(self):
        peer = self.join("a")
        self.clock.advance(59)
        self.assertEqual(self.live(), [peer])
        self.clock.advance(1)
        self.assertEqual((self.live(), self.do(roster.count_live)), ([], 0))
        self.assertEqual(self.send("a", "still there?").to_id, peer)
        self.beat(peer)
        self.assertEqual(self.live(), [peer])

    def test_the_same_process_replaces_its_earlier_entry(self):
        self.join("a", pid=7)
        elsewhere = self.join("a", "laptop", pid=7)
        again = self.join("b", pid=7)
        self.assertEqual(self.live(), [elsewhere, again])

    def test_without_a_host_name_nothing_is_replaced(self):
        ids = [self.join("a", None, pid=7), self.join("a", None, pid=7)]
        self.assertEqual(self.live(), ids)

    def test_a_full_roster_refuses_only_strangers(self):
        self.patch(roster, "MOST_PEERS", 1)
        self.join("a", pid=7)
        self.assertIn("limit is 1 ", str(self.assertRaises(OverLimit, self.join, "b")))
        ids = [self.join("a", pid=7), self.join("own", resident=True)]
        self.assertEqual(self.live(), ids)

    def test_a_heartbeat_adds_no_journal_row(self):
        peer = self.do(roster.get, self.join("a"))
        self.assertEqual(self.do(lambda tx: roster.heartbeat(tx, peer) or tx.changes), [])


class ResidentTests(PeersTestCase):
    def commands(self, peer_id):
        waiting = self.do(mailbox.peek, roster.address(peer_id), 10)
        return [letters.letter_of(message).text for message in waiting]

    def restart(self, hostname):
        self.do(roster.remove_leftovers, "server", hostname)
        return self.join("server", hostname, resident=True)

    def test_it_is_live_without_heartbeats(self):
        own = self.join("server", resident=True)
        self.clock.advance(10**6)
        self.do(expiry.sweep, times.DAY)
        [peer] = self.do(roster.live)
        self.assertEqual((peer.id, peer.last_seen), (own, times.now(self.clock)))
        self.assertIsNone(self.do(expiry.next_due, times.DAY))

    def test_a_client_cannot_replace_it_or_touch_its_mail(self):
        own = self.join("server", resident=True, pid=7)
        number = self.send(own, "kick").message_id
        self.join("other", pid=7)
        self.assertEqual(self.poll(own), [])
        self.do(letters.acknowledge, own, [number])
        self.assertRaises(Missing, self.do, roster.require_client, own)
        self.assertEqual(self.commands(own), ["kick"])

    def test_it_inherits_from_a_crashed_run_under_another_host_name(self):
        self.send(self.join("server", "old", resident=True), "kick")
        own = self.restart("new")
        self.assertEqual(self.commands(own), ["kick"])
        self.assertEqual([peer.id for peer in self.do(roster.live)], [own])

    def test_it_inherits_from_a_stopped_run_under_another_host_name(self):
        center, old = self.join("center"), self.join("server", "old", resident=True)
        self.send(old, "first")
        self.do(roster.remove, old)
        own = self.restart("new")
        self.send(old, "second", center)
        self.assertEqual(self.commands(own), ["first", "second"])

    def test_a_namesake_on_this_host_is_a_leftover_but_one_elsewhere_is_not(self):
        self.send(self.join("server", "desk"), "kick")
        remote = self.join("server", "laptop")
        own = self.restart("desk")
        self.assertEqual(self.commands(own), ["kick"])
        self.assertEqual([peer.id for peer in self.do(roster.live)], [remote, own])
