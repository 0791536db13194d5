from threading import Event

from bantou_tx.messenger import handovers
from bantou_tx.messenger.flush import FLUSH_SECONDS
from bantou_tx.peers import letters
from tests.messenger.broker import BrokerTestCase, texts
from tests.support.waiting import eventually

LEASED = "SELECT count(*) FROM messages WHERE state = 'leased'"
TAKEN_BACK = "SELECT count(*) FROM journal WHERE kind = 'message.waiting'"


class PollTests(BrokerTestCase):
    async def setUp(self):
        await super().setUp()
        self.bob = await self.join("bob", pid=7)

    async def answer(self, wire):
        return texts((await wire.reply()).json)

    async def test_a_held_poll_answers_when_its_mail_comes(self):
        held = await self.hold_poll(self.bob)
        await self.send(await self.join("eve"), "for another")
        await self.send(self.bob, "now")
        self.assertEqual(await self.answer(held), ["now"])

    async def test_an_empty_poll_ends_after_a_second_without_a_write(self):
        self.patch(self.store, "write", lambda *args: self.fail("it wrote"))
        held = await self.hold_poll(self.bob)
        self.clock.advance(1)
        self.assertEqual(await self.answer(held), [])

    async def test_an_unknown_peer_is_answered_at_once(self):
        self.assertEqual(await self.poll("nobody00"), [])

    async def test_a_newer_poll_releases_the_held_one_and_takes_its_place(self):
        older = await self.hold_poll(self.bob)
        newer = await self.start_poll(self.bob)
        self.assertEqual(await self.answer(older), [])
        await self.send(self.bob, "now")
        self.assertEqual(await self.answer(newer), ["now"])

    async def test_inherited_mail_wakes_a_held_poll(self):
        heir = await self.join("bob")
        await self.send(self.bob, "inherited")
        held = await self.hold_poll(heir)
        await self.post("unregister", id=self.bob)
        self.assertEqual(await self.answer(held), ["inherited"])

    async def test_removing_the_peer_releases_its_poll(self):
        held = await self.hold_poll(self.bob)
        await self.join("bob", pid=7)
        self.assertEqual(await self.answer(held), [])

    async def test_stopping_releases_polls_and_holds_no_more(self):
        held = await self.hold_poll(self.bob)
        await self.broker.stop()
        self.assertEqual(await self.answer(held), [])
        self.assertEqual(await self.poll(self.bob), [])
        self.assertEqual(self.clock.getDelayedCalls(), [])

    async def test_a_backlog_comes_in_batches(self):
        self.patch(letters, "MOST_PER_BATCH", 2)
        for text in "abc":
            await self.send(self.bob, text)
        self.assertEqual(
            [await self.poll(self.bob), await self.poll(self.bob)], [["a", "b"], ["c"]]
        )

    async def test_a_poll_whose_client_has_gone_delivers_nothing(self):
        await (await self.hold_poll(self.bob)).hang_up()
        await eventually(lambda: not self.holds())
        await self.send(self.bob, "kept")
        self.assertEqual(await self.poll(self.bob), ["kept"])

    async def test_mail_waits_again_if_the_client_goes_while_it_is_being_leased(self):
        await self.send(self.bob, "kept")
        leasing, gone = Event(), Event()
        self.addCleanup(gone.set)
        deliver = letters.deliver

        def deliver_slowly(tx, peer_id):
            leasing.set()
            gone.wait(100)
            return deliver(tx, peer_id)

        write = self.store.write

        def notice_taking_back(rule, *args):
            if rule is handovers.undo:
                gone.set()
            return write(rule, *args)

        self.patch(letters, "deliver", deliver_slowly)
        self.patch(self.store, "write", notice_taking_back)
        abandoned = await self.start_poll(self.bob)
        await eventually(leasing.is_set)
        await abandoned.hang_up()
        await self.until_stored(TAKEN_BACK, 1)
        self.assertEqual(await self.poll(self.bob), ["kept"])

    async def stall(self):
        """A client that does not read a reply which is too large for the kernel's buffers."""
        text = "x" * 24_000_000
        await self.store.write(letters.send, self.bob, letters.Letter("cli", "", text))
        wire = await self.start_poll(self.bob)
        wire.transport.pauseProducing()
        self.addCleanup(wire.transport.resumeProducing)
        deadline = self.clock.seconds() + FLUSH_SECONDS
        await eventually(lambda: deadline in [t.getTime() for t in self.clock.getDelayedCalls()])
        return wire

    async def test_mail_waits_again_if_the_client_goes_in_mid_reply(self):
        await (await self.stall()).hang_up()
        await self.until_stored(TAKEN_BACK, 1)
        self.assertEqual(await self.store.read(letters.count_waiting, self.bob), 1)

    async def test_mail_waits_again_if_the_client_never_reads(self):
        await self.stall()
        self.clock.advance(FLUSH_SECONDS)
        await self.until_stored(TAKEN_BACK, 1)
        self.assertEqual(await self.store.read(letters.count_waiting, self.bob), 1)

    async def test_a_large_reply_that_was_read_stays_delivered(self):
        await self.send(self.bob, "x" * 500_000)
        self.assertEqual(await self.poll(self.bob), ["x" * 500_000])
        await self.post("heartbeat", id=self.bob)
        self.assertEqual(await self.store.read(lambda tx: tx.value(LEASED)), 1)

    async def test_mail_that_a_dead_daemon_had_not_written_out_is_offered_again(self):
        await self.send(self.bob, "written")
        self.assertEqual(await self.poll(self.bob), ["written"])
        await self.send(self.bob, "cut off")
        await self.store.write(handovers.begin, self.bob)
        await self.send(self.bob, "later")
        await self.stop()
        await self.start()
        self.assertEqual(await self.poll(self.bob), ["cut off", "later"])
