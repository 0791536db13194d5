import socket

from bantou_tx.agents.guards import troubles
from bantou_tx.mail import mailbox
from bantou_tx.peers import definitions, letters, residents
from tests.messenger.mesh.hosts import Listener, MeshTestCase
from tests.support.waiting import eventually

HOUR = 3600
OPEN_OUTBOX = "SELECT count(*) FROM messages WHERE mailbox = 'mesh:b' AND state <> 'settled'"


def definition(doc):
    body = {"manifest": {"name": "chess"}, "doc": doc, "source": "file:x", "ref": "local"}
    digest = definitions.hash_of(definitions.Definition(**body))
    return {"name": "chess", "version": "1.0.0", "hash": digest, "definition": body}


class PairTestCase(MeshTestCase):
    async def setUp(self):
        super().setUp()
        self.a, self.b = await self.pair(keepMailMs=HOUR * 1000)
        self.ann, self.bob = await self.a.join("ann"), await self.b.join("bob")
        await self.a.sees("bob")
        await self.b.sees("ann")


class RosterTests(PairTestCase):
    async def test_a_letter_and_its_answer_cross_at_once(self):
        meta = {"protocol": "chess", "version": "1.0.0"}
        sent = await self.a.send("bob", "e4", from_id=self.ann, mode="push", meta=meta)
        [letter] = await self.b.take(self.bob, "e4")
        self.assertEqual((letter["mode"], letter["meta"]), ("push", meta))
        self.assertEqual(letter["mesh_key"], f"a:{sent['message_id']}")
        await self.b.send(letter["from_id"], "e5")
        self.assertEqual(await self.a.texts(self.ann, "e5"), ["e5"])

    async def test_a_copy_is_out_of_a_clients_reach_and_goes_no_further(self):
        self.assertFalse((await self.a.post("heartbeat", id=self.bob))["ok"])
        await self.a.post("unregister", id=self.bob)
        self.assertIn("bob", await self.a.names())
        c = await self.start("c", peers=[self.a.url])
        await c.sees("ann")
        self.assertNotIn("bob", await c.names())

    async def test_a_host_tells_namesakes_apart(self):
        here = await self.a.join("bob")
        self.assertIn("ambiguous", (await self.a.post("send-message", to="bob"))["error"])
        self.assertEqual((await self.a.send("bob@a", "near"))["to_id"], here)
        self.assertEqual((await self.a.send("bob@b", "far"))["to_id"], self.bob)
        typo = await self.a.post("send-message", to="bobb@b")
        self.assertIn('did you mean "bob@b"', typo["error"])

    async def test_a_handle_outlasts_a_change_of_the_brokers_id(self):
        await self.a.stop()
        self.a.config["id"] = "renamed"
        await self.a.start()
        desk = await self.a.join("dan", hostname="desk")
        for handle in ("dan@a", "dan@renamed", "dan@desk", f"{desk}@desk"):
            self.assertEqual((await self.a.send(handle, "hello"))["to_id"], desk)

    async def test_an_agent_does_not_inherit_from_a_client_of_its_name(self):
        await self.a.store.write(residents.ensure, "ann")
        client = {"hostname": socket.gethostname()}
        gone = await self.a.join("ann", **client)
        await self.a.post("unregister", id=gone)
        await self.a.send(gone, "for the client", from_id=self.ann)
        await self.a.take(await self.a.join("ann", **client), "for the client")

    async def test_definitions_are_shared_but_our_own_comes_first(self):
        theirs, ours = definition("theirs"), definition("ours")
        await self.b.post("set-protocol", id=self.bob, **theirs)
        await self.a.comes_to("SELECT hash FROM definitions", theirs["hash"])
        self.assertTrue((await self.a.post("set-protocol", id=self.ann, **ours))["ok"])
        await self.b.comes_to("SELECT count(*) FROM declarations", 2)
        for host, kept in ((self.a, "ours"), (self.b, "theirs")):
            found = await host.post("get-protocol", name="chess")
            self.assertEqual(found["protocol"]["definition"]["doc"], kept)
            self.assertCountEqual(await host.names(protocol="chess"), ["ann", "bob"])

    async def test_a_letter_too_large_to_cross_is_refused_and_large_ones_take_turns(self):
        most = letters.MOST_MESH_BYTES
        self.assertIn(
            "4 MiB", (await self.a.post("send-message", to="bob", text="x" * most))["error"]
        )
        await self.b.stop()
        large = [letter * (most - 2) for letter in "xyz"]
        await self.a.send("bob", *large, "end")
        await self.b.start()
        self.assertTrue(await self.b.texts(self.bob, "end") == [*large, "end"])


class OutageTests(PairTestCase):
    async def test_mail_waits_for_a_host_that_is_down_even_once_its_peers_are_unlisted(self):
        await self.b.stop()
        await self.a.send("bob", "one")
        self.clock.advance(600)
        self.assertNotIn("bob", await self.a.names())
        await self.a.send("bob", "two")
        down = await self.a.knows("b", state="down", waiting=2)
        self.assertEqual(down.url, self.b.url)
        await self.b.start()
        self.assertEqual(await self.b.texts(self.bob, "two"), ["one", "two"])
        await self.a.knows("b", state="up", waiting=0, problem=None)

    async def test_a_peer_that_registers_anew_gets_what_was_sent_to_its_old_id(self):
        await self.b.post("unregister", id=self.bob)
        await self.a.send(self.bob, "one", from_id=self.ann)
        await self.a.comes_to("SELECT count(*) FROM former_peers", 1)
        await self.a.send("bob@b", "two")
        await self.a.knows("b", waiting=0)
        self.assertEqual(await self.b.texts(await self.b.join("bob"), "two"), ["one", "two"])

    async def test_a_sender_that_came_and_went_unseen_is_answered_through_its_heir(self):
        await self.b.stop()
        brief = await self.a.join("brief")
        await self.a.send("bob", "question", from_id=brief, from_name="brief")
        await self.a.post("unregister", id=brief)
        await self.b.start()
        await self.b.take(self.bob, "question")
        await self.b.send(brief, "answer", from_id=self.bob)
        self.assertEqual(await self.a.texts(await self.a.join("brief"), "answer"), ["answer"])

    async def test_an_expiry_tells_the_sender_and_the_mail_never_arrives(self):
        await self.b.stop()
        lost = await self.a.send("bob", "lost", from_id=self.ann)
        self.clock.advance(HOUR + 1)
        await self.a.comes_to("SELECT count(*) FROM messages WHERE state = 'dead'", 1)
        told = "Undeliverable: bob@b could not be reached, and has not confirmed your mail."
        await self.a.take(await self.a.join("ann"), f"{told} Message ids: {lost['message_id']}.")
        await self.b.start()
        await self.a.send("bob", "later")
        self.assertEqual(await self.b.texts(self.bob, "later"), ["later"])

    async def test_mail_that_dies_over_there_is_reported_by_the_id_that_its_sender_knows(self):
        nameless = await self.b.join("")
        await self.a.sees("")
        await self.a.send("ann", "to make the ids differ")
        lost = await self.a.send(nameless, "lost", from_id=self.ann)
        await self.a.knows("b", waiting=0)
        self.clock.advance(76)
        told = f"Undeliverable: peer:{nameless} is gone and did not acknowledge your mail."
        await self.a.take(await self.a.join("ann"), f"{told} Message ids: {lost['message_id']}.")

    async def test_a_full_mailbox_holds_mail_back_in_order(self):
        self.patch(mailbox, "MOST_WAITING", 2)
        for text, waiting in (("1", 0), ("2", 0), ("3", 1), ("4", 2)):
            await self.a.send("bob", text)
            await self.a.knows("b", waiting=waiting)
        self.assertEqual(await self.b.texts(self.bob, "4"), ["1", "2", "3", "4"])

    async def test_a_host_that_stays_away_for_a_week_is_forgotten(self):
        await self.b.stop()
        self.clock.advance(8 * 24 * HOUR)
        await self.a.comes_to("SELECT count(*) FROM peers WHERE origin = 'b'", 0)
        self.assertFalse((await self.a.post("send-message", to="bob@b"))["ok"])


class RestoreTests(PairTestCase):
    async def test_a_restored_sender_repeats_nothing_and_is_heard_again(self):
        await self.b.stop()
        await self.a.send("bob", "one")
        restore = await self.a.back_up()
        await self.b.start()
        await self.a.send("bob", "two")
        self.assertEqual(await self.b.texts(self.bob, "two"), ["one", "two"])
        await restore()
        await self.a.send("bob", "three")
        self.assertEqual(await self.b.texts(self.bob, "three"), ["three"])

    async def test_a_restored_receiver_gets_back_what_it_lost_but_not_what_was_dealt_with(self):
        restore = await self.b.back_up()
        await self.a.send("bob", "read")
        await self.b.take(self.bob, "read")
        await self.a.comes_to(OPEN_OUTBOX, 0)
        await self.a.send("bob", "unread", "unread too")
        await self.a.knows("b", waiting=0)
        await restore()
        await self.a.send("bob", "new")
        self.assertEqual(await self.b.texts(self.bob, "new"), ["unread", "unread too", "new"])

    async def test_a_receiver_that_lost_its_store_keeps_the_mail_for_the_same_name(self):
        await self.a.send("bob", "one")
        await self.a.knows("b", waiting=0)
        await self.b.wipe()
        self.assertEqual(await self.b.texts(await self.b.join("bob"), "one"), ["one"])

    async def test_a_sender_that_lost_its_store_is_not_taken_for_a_repeat(self):
        first = await self.a.send("bob", "one")
        await self.a.knows("b", waiting=0)
        await self.a.wipe()
        await self.a.sees("bob")
        self.assertEqual((await self.a.send("bob", "two"))["message_id"], first["message_id"])
        self.assertEqual(await self.b.texts(self.bob, "two"), ["one", "two"])


class OriginalTests(MeshTestCase):
    """Against a stand-in for agent-messenger 0.10.0, which knows nothing under `bantou`."""

    def peer(self, id, name, **more):
        times = dict.fromkeys(("registered_at", "last_seen"), "2026-10-28T05:00:00.000Z")
        return {"id": id, "name": name, "pid": 7, "hostname": "old", **times, **more}

    def answer(self, request, sync):
        self.assertEqual({"from", "peers", "messages"} - set(sync), set())
        here = [m for m in sync["messages"] if any(p["id"] == m["to_id"] for p in self.peers)]
        self.stored += [(m["to_id"], m["text"]) for m in here]
        return {"id": "old", "peers": self.peers, "accepted": [m["id"] for m in here]}

    async def test_it_gets_the_token_and_mail_for_its_peers_and_their_heirs(self):
        self.stored, self.peers = [], [self.peer("far1", "far"), self.peer("near", "near")]
        old = Listener(self, self.answer)
        a = await self.start("a", peers=[old.url])
        await a.sees("far")
        self.peers = self.peers[1:]
        await a.comes_to("SELECT count(*) FROM former_peers", 1)
        await a.send("far@old", "waits")
        await a.send("near", "passes")
        await self.until(lambda: self.stored)
        self.peers.append(self.peer("far2", "far"))
        await a.comes_to("SELECT count(*) FROM messages WHERE state <> 'settled'", 0)
        self.assertEqual(self.stored, [("near", "passes"), ("far2", "waits")])
        self.assertEqual({sent for sent, _ in old.heard}, {"Bearer test-token"})

    async def test_its_bad_items_cost_only_themselves_and_repeats_are_stored_once(self):
        a = await self.start("a")
        ann = await a.join("ann")
        peers = [self.peer("bad", "bad", pid=-1), 7, self.peer(ann, "clash"), self.peer("ok", "ok")]
        mail = [
            {"id": 1, "to_id": ann, "text": 7},
            {"id": 2, "to_id": "nobody"},
            {"id": 3, "to_id": "ok"},
            {"id": 4, "to_id": ann, "text": "fine", "sent_at": "2026-10-28T05:00:00.000Z"},
        ]
        for _ in range(2):
            reply = await a.post("mesh/sync", **{"from": "old"}, peers=peers, messages=mail)
            self.assertEqual(reply["accepted"], [4])
        self.assertEqual(await a.names(), ["human", "ann", "ok"])
        self.assertEqual(await a.texts(ann, "fine"), ["fine"])

    async def test_a_listed_broker_that_will_not_do_is_shown_with_the_cause(self):
        urls = {
            (await self.start("x", token="another")).url: "its broker.token differs",
            (await self.start("y", mesh="off")).url: "its mesh is off",
            Listener(
                self, lambda *_: b" " * 9_000_000
            ).url: "its answer is over the limit of 8 MiB",
        }
        a = await self.start("a", peers=list(urls))
        for url, problem in urls.items():
            await a.knows(url, state="down", last_seen=None, problem=problem)


class Alarms(MeshTestCase):
    async def test_a_named_broker_that_stays_down_is_a_trouble_until_it_leaves_the_config(self):
        a, b = await self.pair()
        await b.stop()

        def troubles_of_a():
            self.clock.advance(10)
            return a.store.read(troubles.current)

        [text] = (await eventually(troubles_of_a)).values()
        self.assertIn(f"the mesh's link to {b.url} keeps failing", text)
        await a.stop()
        a.config["peers"] = []
        await a.start()
        self.assertEqual(await a.store.read(troubles.current), {})
