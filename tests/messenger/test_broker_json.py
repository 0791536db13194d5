import json

from msgspec import to_builtins
from twisted.internet import reactor

from bantou_tx import times
from bantou_tx.errors import StartupError
from bantou_tx.mail import mailbox
from bantou_tx.messenger.broker import Broker
from bantou_tx.peers import letters, roster
from tests.messenger.broker import BrokerTestCase, texts
from tests.messenger.test_routes import DECLARED, ECHO
from tests.support.store import new_clock, open_store, scratch

LONG_AGO = "2026-10-28T05:00:00.000Z"


def peer(peer_id, name, **more):
    moments = {"registered_at": LONG_AGO, "last_seen": LONG_AGO}
    place = {"hostname": "desk", "cwd": "/w", "git_root": None, "tty": None, "summary": ""}
    return {"id": peer_id, "name": name, "pid": 7, **place, **moments, **more}


def message(number, to_id, text, delivered=0):
    sent = {"from_id": "cli", "from_name": "", "mode": "pull", "sent_at": LONG_AGO, "text": text}
    return {"id": number, "to_id": to_id, **sent, "delivered": delivered, "acknowledged": 0}


class ImportTests(BrokerTestCase):
    def setUp(self):
        self.clock = new_clock()
        self.workspace = scratch(self)
        self.pids = iter(range(100, 200))
        self.file = self.workspace / "broker.json"

    async def start_from(self, peers=(), messages=(), **more):
        saved = {"peers": peers, "messages": messages, "nextMsgId": 50, **more}
        self.file.write_text(json.dumps(saved, indent=1))
        await self.start()

    async def test_peers_mail_ids_and_protocols_carry_on(self):
        bob = peer("bob00000", "bob", protocols=[DECLARED])
        read, unread = message(41, bob["id"], "read", 1), message(42, bob["id"], "unread")
        echo = {**DECLARED, "definition": to_builtins(ECHO), "registered_at": LONG_AGO}
        await self.start_from([bob], [read, unread], protocols=[echo])
        self.assertEqual(await self.post("heartbeat", id=bob["id"]), {"ok": True})
        seen = {"last_seen": times.to_iso(times.now(self.clock))}
        self.assertEqual(await self.post("list-peers"), [bob | seen])
        self.assertEqual((await self.post("get-protocol", name="echo"))["protocol"], echo)
        buffered = await self.post("get-buffered-messages", id=bob["id"])
        self.assertEqual(buffered["messages"], [read])
        polled = await self.post("poll-messages", id=bob["id"])
        self.assertEqual(polled["messages"], [unread | {"delivered": 1}])
        self.assertEqual((await self.send("bob", "new"))["message_id"], 50)

    async def test_it_is_imported_once_and_left_as_it_is(self):
        await self.start_from([peer("bob00000", "bob")], [message(1, "bob00000", "once")])
        before = self.file.read_bytes()
        await self.stop()
        await self.start()
        self.assertEqual(await self.poll("bob00000"), ["once"])
        self.assertEqual(self.file.read_bytes(), before)

    async def test_relayed_mail_and_mail_for_the_mesh_wait_for_their_peers(self):
        queued_at = times.to_iso(times.now(self.clock))
        await self.start_from(
            [peer("far00000", "far", origin="broker-x")],
            [message(1, "far00000", "meshed")],
            pending=[{"to_name": "dave", "text": "relayed", "queued_at": queued_at}],
        )
        self.assertIs((await self.post("heartbeat", id="far00000"))["ok"], False)
        self.assertEqual(await self.poll(await self.join("dave")), ["relayed"])
        self.assertEqual(await self.poll(await self.join("far")), ["meshed"])

    async def test_mail_of_a_forgotten_peer_becomes_dead(self):
        await self.start_from([], [message(1, "gone0000", "stale", 1)])
        self.clock.advance(75)
        await self.until_stored("SELECT state FROM messages", "dead")
        self.assertEqual(texts(await self.post("get-buffered-messages", id="gone0000")), [])

    async def test_the_server_of_this_workspace_is_a_leftover_under_any_host_name(self):
        old = peer("server00", "server", hostname="old", summary=f"old {self.workspace}")
        await self.start_from([old], [message(1, "server00", "kick")])
        await self.store.write(roster.remove_leftovers, "server", "new")
        own = await self.store.write(
            roster.register, pid=1, hostname="new", name="server", resident=True
        )
        [command] = await self.store.read(mailbox.peek, roster.address(own), 9)
        self.assertEqual(letters.letter_of(command).text, "kick")

    async def test_half_a_surrogate_pair_does_not_lose_the_message(self):
        await self.start_from([peer("bob00000", "bob")], [message(1, "bob00000", "😀 \ud83d")])
        self.assertEqual(await self.poll("bob00000"), ["😀 \ufffd"])

    async def test_an_unreadable_file_stops_the_start_until_it_is_repaired(self):
        store = open_store(self, self.clock, self.workspace / "bantou.db")
        for content in [b"", b'{"peers": [', b"\xff\xff\xff", b'{"peers": [{}], "messages": []}']:
            self.file.write_bytes(content)
            with self.assertRaises(StartupError) as caught:
                await Broker(reactor, store, self.clock, self.config, self.workspace, {}).start()
            self.assertIn(str(self.file), str(caught.exception))
            self.assertEqual(self.file.read_bytes(), content)
        await store.close()
        await self.start_from([peer("bob00000", "bob")])
        self.assertEqual((await self.send("bob", "hi"))["message_id"], 50)
