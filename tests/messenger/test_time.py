import shutil

from bantou_tx import times
from bantou_tx.errors import StoreUnavailable
from bantou_tx.peers import expiry
from tests.messenger.broker import BrokerTestCase
from tests.support.waiting import eventually

PEERS = "SELECT count(*) FROM peers"
DEAD = "SELECT count(*) FROM messages WHERE state = 'dead'"


class SweepTests(BrokerTestCase):
    async def wait_out(self, seconds):
        """Waits until the next sweep is this far off, and lets it come."""
        # A routine waits a minute at a time, and its timer carries the time that is due.
        due = [times.now(self.clock) + seconds * times.SECOND]
        await eventually(lambda: [t.args[0] for t in self.clock.getDelayedCalls()] == due)
        self.clock.advance(seconds)

    def test_an_empty_broker_keeps_no_timer(self):
        self.assertEqual(self.clock.getDelayedCalls(), [])

    async def test_a_heartbeat_puts_off_a_peers_removal(self):
        peer = await self.join("alice")
        await eventually(self.clock.getDelayedCalls)
        self.clock.advance(70)
        self.assertEqual(await self.names(), [])
        self.assertEqual(await self.post("heartbeat", id=peer), {"ok": True})
        await self.wait_out(5)
        await self.wait_out(70)
        await self.until_stored(PEERS, 0)
        reply = await self.post("heartbeat", id=peer)
        self.assertEqual(reply["error"], "unknown peer (re-register)")

    async def test_mail_for_a_peer_that_never_returns_dies_and_its_sender_hears(self):
        alice, bob = await self.join("alice"), await self.join("bob")
        await self.send(bob, "hello", from_id=alice)
        await self.wait_out(75)
        await self.wait_out(self.config.keep_mail_ms / 1000)
        await self.until_stored(DEAD, 1)
        [notice] = await self.poll(await self.join("alice"))
        self.assertIn("bob@desk", notice)

    async def test_after_a_long_outage_peers_get_time_to_beat(self):
        alice, _ = await self.join("alice"), await self.join("bob")
        await self.send(alice, "kept")
        await self.stop()
        self.clock.advance(10**6)
        await self.start()
        self.clock.advance(70)
        self.assertEqual(await self.post("heartbeat", id=alice), {"ok": True})
        await self.wait_out(5)
        await self.until_stored(PEERS, 1)
        self.assertEqual(await self.poll(alice), ["kept"])

    async def test_a_sweep_that_cannot_write_is_tried_again(self):
        def full(tx, keep_mail_ms):
            raise StoreUnavailable("the disk is full")

        await self.join("alice")
        patch = self.patch(expiry, "sweep", full)
        await self.wait_out(75)
        patch.restore()
        await self.wait_out(30)
        await self.until_stored(PEERS, 0)
        self.assertEqual(self.flushLoggedErrors(), [])


class RestoreTests(BrokerTestCase):
    async def test_a_restored_copy_does_not_reuse_message_ids(self):
        bob = await self.join("bob")
        await self.stop()
        store, copy = self.workspace / "bantou.db", self.workspace / "copy"
        shutil.copy(store, copy)
        self.clock.advance(1)
        await self.start()
        used = [(await self.send(bob, "lost"))["message_id"] for _ in range(3)]
        await self.stop()
        shutil.copy(copy, store)
        self.clock.advance(1)
        await self.start()
        self.assertGreater((await self.send(bob, "new"))["message_id"], max(used))
