from msgspec import to_builtins

from bantou_tx import times
from bantou_tx.mail import mailbox
from bantou_tx.messenger import operations
from bantou_tx.messenger.routes import ROUTES
from bantou_tx.operations.declare import Caller
from bantou_tx.peers import definitions, roster
from tests.messenger.broker import BrokerTestCase, texts
from tests.support.http import fetch

OK = {"ok": True}
ECHO = definitions.Definition({"name": "echo"}, "# echo\n", "file:/srv/echo", "local")
DECLARED = {"name": "echo", "version": "1.0.0", "hash": definitions.hash_of(ECHO)}


class TransportTests(BrokerTestCase):
    async def test_health_needs_no_token_and_counts_live_peers(self):
        await self.join("alice")
        health = (await fetch(f"{self.url}/health")).json
        expected = {"status": "ok", "version": "0.10.0", "id": "broker-a", "peers": 1}
        self.assertEqual(health, {**expected, "port": self.broker.port})

    async def test_anything_else_but_a_post_gets_the_banner(self):
        for method, path in [("GET", "/"), ("GET", "/register"), ("DELETE", "/a//b/")]:
            reply = await fetch(self.url + path, method=method)
            self.assertEqual((reply.status, reply.body), (200, b"agent-messenger broker 0.10.0\n"))

    async def test_an_unknown_route_is_not_found(self):
        for route in ["", "health", "mesh/sync", "register/"]:
            reply = await self.request(route, b"{oops")
            self.assertEqual((reply.status, reply.json["error"]), (404, "not found"))

    async def test_an_empty_body_is_an_empty_object(self):
        self.assertEqual((await self.request("list-peers", b"")).json, [])

    async def test_a_store_that_cannot_write_is_no_refusal_of_the_request(self):
        bob = await self.join("bob")
        await self.store.write(lambda tx: tx.value("PRAGMA max_page_count = 1"))
        reply = await self.request("send-message", {"to": bob, "text": "x" * 10**6})
        self.assertEqual((reply.status, reply.json["reason"]), (503, "store_unavailable"))


class BadInputTests(BrokerTestCase):
    async def test_a_mistyped_field_is_named(self):
        for route, body, cause in [
            ("register", {}, "pid"),
            ("register", {"pid": -1}, "$.pid"),
            ("register", {"pid": 1, "name": "x" * 257}, "256"),
            ("send-message", {"to": "a", "text": 5}, "$.text"),
            ("poll-messages", {"id": ["a"]}, "$.id"),
            ("acknowledge-messages", {"id": "a", "message_ids": ["1"]}, "$.message_ids[0]"),
            ("acknowledge-messages", {"id": "a", "message_ids": [1] * 1001}, "1000"),
            ("relay-messages", {"messages": [{"mode": "shout"}]}, "$.messages[0].mode"),
            ("list-peers", [], "object"),
            ("list-peers", b"{oops", "malformed"),
        ]:
            reply = await self.request(route, body)
            self.assertEqual(reply.status, 400, (route, body))
            self.assertIn(cause, reply.json["error"])

    async def test_no_value_in_any_field_is_a_server_error(self):
        odd = ["a\0b", "\ud800", 10**40, -1, 1e300, None, [10**40], {"name": 10**400}, [{}]]
        for name, route in ROUTES.items():
            bob = await self.join("bob")
            good = {"id": bob, "to": bob, "pid": 1, "definition": to_builtins(ECHO), **DECLARED}
            for field in route.body.__struct_encode_fields__:
                for value in odd:
                    reply = await self.request(name, {**good, field: value})
                    self.assertIn(reply.status, (200, 400), (name, field, value))
        self.assertIn("a\0b", await self.names())


class PeerTests(BrokerTestCase):
    async def test_a_peer_is_shown_as_it_registered_and_changed(self):
        given = {"pid": 7, "hostname": "h", "cwd": "/w", "git_root": None, "tty": "pts/1"}
        peer = await self.join("old", **given)
        self.assertEqual(await self.post("set-name", id=peer, name="new"), OK)
        self.assertEqual(await self.post("set-summary", id=peer, summary="作業中"), OK)
        then = times.to_iso(times.now(self.clock))
        self.clock.advance(5)
        self.assertEqual(await self.post("heartbeat", id=peer), OK)
        moments = {"registered_at": then, "last_seen": times.to_iso(times.now(self.clock))}
        self.assertEqual(
            await self.post("list-peers"),
            [{"id": peer, "name": "new", "summary": "作業中", **given, **moments}],
        )
        self.assertEqual(await self.post("unregister", id=peer), OK)
        self.assertEqual(await self.names(), [])

    async def test_a_listing_can_be_narrowed(self):
        a = await self.join("a", cwd="/w/a", git_root="/w", protocols=[DECLARED])
        await self.join("b", cwd="/w/b", git_root="/w", hostname="laptop")
        await self.join("c", cwd="/w/b")
        for filters, names in [
            ({"scope": "host", "hostname": "laptop"}, "b"),
            ({"scope": "host"}, "abc"),
            ({"scope": "directory", "cwd": "/w/b"}, "bc"),
            ({"scope": "repo", "git_root": "/w", "cwd": "/w/b"}, "ab"),
            ({"scope": "repo", "git_root": None, "cwd": "/w/a"}, "a"),
            ({"scope": "galaxy", "exclude_id": a}, "bc"),
            ({"protocol": "echo"}, "a"),
            ({"protocol": "echo", "version": "2.0.0"}, ""),
        ]:
            self.assertEqual(await self.names(**filters), list(names), filters)

    async def test_a_resident_can_only_be_listed_and_written_to(self):
        own = await self.store.write(roster.register, pid=1, hostname="h", name="s", resident=True)
        self.assertTrue((await self.send("s", "kick"))["ok"])
        for route in ["heartbeat", "set-name", "set-summary", "set-protocol", "unset-protocol"]:
            self.assertIn("unknown peer", (await self.post(route, id=own))["error"])
        self.assertEqual(await self.poll(own), [])
        await self.post("unregister", id=own)
        listing = await self.store.read(
            operations.list_peers.handler, Caller(), operations.ShowPeers()
        )
        [peer] = listing["peers"]
        self.assertEqual((peer["name"], peer["resident"], peer["waiting"]), ("s", True, 1))


class MailTests(BrokerTestCase):
    async def test_a_message_is_sent_polled_buffered_and_acknowledged(self):
        bob = await self.join("bob")
        meta = {"protocol": "echo", "version": "1.0.0"}
        sent = {"from_id": "x", "from_name": "alice", "mode": "push", "text": "a\0こんにちは"}
        receipt = await self.post("send-message", to="bob", meta={**meta, "extra": 1}, **sent)
        self.assertEqual(receipt, {"ok": True, "to_id": bob, "to_name": "bob", "message_id": 1})
        await self.send(bob, "plain")
        common = {"to_id": bob, "delivered": 1, "acknowledged": 0}
        common["sent_at"] = times.to_iso(times.now(self.clock))
        plain = {"from_id": "cli", "from_name": "", "mode": "pull", "text": "plain"}
        messages = [{"id": 1, "meta": meta, **sent, **common}, {"id": 2, **plain, **common}]
        self.assertEqual(await self.post("poll-messages", id=bob), {"messages": messages})
        self.assertEqual(await self.post("acknowledge-messages", id=bob, message_ids=[1, 9]), OK)
        buffered = await self.post("get-buffered-messages", id=bob)
        self.assertEqual(buffered, {"messages": messages[1:]})

    async def test_refusals_come_with_status_200_and_in_order(self):
        await self.join("bob")
        self.patch(mailbox, "MOST_WAITING", 0)
        for body, error in [
            ({"to": "eve", "mode": "shout"}, 'Peer "eve" not found (no id or name matches)'),
            ({"to": "bob", "mode": "shout", "meta": None}, "invalid mode: shout"),
            ({"to": "bob", "meta": None}, "invalid meta"),
            ({"to": "bob", "meta": {"protocol": "p" * 129, "version": ""}}, "invalid meta"),
            ({"to": "bob"}, "the limit is 0 messages"),
        ]:
            reply = await self.post("send-message", **body)
            self.assertIs(reply["ok"], False)
            self.assertIn(error, reply["error"])

    async def test_a_repeated_key_sends_once(self):
        bob = await self.join("bob")
        first = await self.send(bob, "once", idempotencyKey="k")
        self.assertEqual(await self.send(bob, "once", idempotencyKey="k"), first)
        await self.send(bob, "another sender's", idempotencyKey="k", from_id="other")
        self.assertEqual(await self.poll(bob), ["once", "another sender's"])

    async def test_a_relay_keeps_its_times_and_may_be_repeated(self):
        bob = await self.join("bob")
        item = {"text": "hi", "sent_at": "2026-10-28T05:00:00.000Z"}
        items = [{**item, "to_name": name} for name in ("bob", "bob", "dave", "")]
        for _ in range(2):
            reply = await self.post("relay-messages", messages=items)
            self.assertEqual(reply, {"ok": True, "delivered": 2, "queued": 1, "dropped": 1})
        self.assertEqual(await self.poll(bob), ["hi", "hi"])
        reply = await self.post("poll-messages", id=await self.join("dave"))
        self.assertEqual((texts(reply), reply["messages"][0]["sent_at"]), (["hi"], item["sent_at"]))


class ProtocolTests(BrokerTestCase):
    async def test_a_definition_is_asked_for_set_fetched_and_unset(self):
        peer = await self.join("alice")
        reply = await self.post("heartbeat", id=peer, protocols=[DECLARED])
        self.assertEqual(reply, {"ok": True, "resend": ["echo@1.0.0"]})
        offer = {**DECLARED, "definition": to_builtins(ECHO)}
        self.assertEqual(await self.post("set-protocol", id=peer, **offer), OK)
        self.assertEqual(await self.post("heartbeat", id=peer, protocols=[DECLARED]), OK)
        self.assertEqual((await self.post("list-peers"))[0]["protocols"], [DECLARED])
        protocol = {**offer, "registered_at": times.to_iso(times.now(self.clock))}
        reply = await self.post("get-protocol", name="echo")
        self.assertEqual(reply, {"ok": True, "protocol": protocol, "servers": 1})
        reply = await self.post("unset-protocol", id=peer, name=5)
        self.assertEqual(reply["error"], "invalid name")
        self.assertEqual(await self.post("unset-protocol", id=peer), {"ok": True, "removed": 1})
        reply = await self.post("get-protocol", name="echo")
        self.assertEqual((reply["code"], reply["versions"]), ("PROTOCOL_NOT_FOUND", []))
