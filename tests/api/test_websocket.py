import json
import sqlite3
from contextlib import closing
from itertools import cycle

from bantou_tx.web import limits
from bantou_tx.web.access import agent_credential
from tests.support.daemon import DaemonTestCase, RpcError, member, request
from tests.support.waiting import until
from tests.support.websocket import Closed, WebSocket, call, header


class WebSocketTestCase(DaemonTestCase):
    def connect(self, path="", headers=None):
        socket = WebSocket(self.daemon.urls["rpc"] + path, headers)
        self.addCleanup(socket.close)
        return socket

    def changes_until(self, socket, page, key):
        """Up to the setting of a context key, which must be the last change."""
        changes = page["changes"]
        while not (changes and changes[-1]["detail"].get("key") == key):
            changes += socket.notification()[1]["changes"]
        return changes


class CallTests(WebSocketTestCase):
    def test_pipelined_calls_keep_their_order_fail_singly_and_pass_a_long_poll(self):
        daemon = self.start({"agents": [member("dev")], "headless": True})
        socket = self.connect()
        sends = [call("agent.send", n, to="dev", payload=f"m{n}") for n in range(5000)]
        sends[7]["params"]["to"] = "nobody"
        socket.send(call("turn.next", "poll", agent="dev", after=0, waitMs=60_000), *sends)
        replies = {}
        while len(replies) - ("poll" in replies) < len(sends):
            reply = socket.receive()
            replies[reply["id"]] = reply
        self.assertEqual(replies.pop(7)["error"]["data"]["reason"], "unknown_agent")
        kept = daemon.rpc("message.list", agent="dev", limit=10_000)["messages"]
        self.assertEqual([m["payload"] for m in kept], [f"m{n}" for n in range(5000) if n != 7])
        self.assertEqual(replies[4999]["result"]["number"], kept[-1]["number"])

        socket = self.connect()
        socket.send([call("context.set", 1, key="a", value="b"), call("context.get", 2, key="a")])
        self.assertEqual(socket.receive()[1]["result"]["value"], "b")
        socket.call("context.set", key="large", value="x" * 500_000)
        socket.send([call("context.get", key="large")] * 20)
        self.assertEqual(len(socket.receive()), 20)
        text = json.dumps(call("context.set", key="masked", value="é" * 9001), ensure_ascii=False)
        for body, mask in ((text.encode(), b"mask"), (text.encode() + b" ", b"\0\xff\1\2")):
            masked = bytes(byte ^ key for byte, key in zip(body, cycle(mask)))
            socket.socket.sendall(header(len(body))[:-4] + mask + masked)
            self.assertIn("result", socket.receive())
            self.assertEqual(daemon.rpc("context.get", key="masked")["value"], "é" * 9001)
        garbled = self.connect()
        garbled.send(b'"\xff"')
        self.assertEqual(self.assertRaises(Closed, garbled.receive).code, 1007)
        socket.socket.sendall(header(3, opcode=2) + b'"\xff"')
        self.assertIn("not UTF-8", socket.receive()["error"]["message"])
        socket.send(b"{not json")
        self.assertEqual(socket.receive()["error"]["code"], -32700)
        for method, params, text in [
            ("turn.subscribe", {"id": 99}, "turn 99 not found"),
            ("turn.subscribe", {"id": "x"}, '"id" must be'),
            ("journal.subscribe", {"cursor": 10**9}, "another store"),
        ]:
            self.assertIn(text, str(self.assertRaises(RpcError, socket.call, method, **params)))
        socket.socket.sendall(header(8 * 1024 * 1024 + 1))
        closed = self.assertRaises(Closed, socket.receive)
        self.assertEqual(closed.code, 1009)
        self.assertIn("8388608", str(closed))

    def test_a_websocket_counts_as_a_connection_until_it_closes(self):
        self.start({"headless": True})
        sockets = [self.connect() for _ in range(limits.MOST_CONNECTIONS + 1)]
        self.assertEqual((sockets[0].status, sockets[-1].status), (101, 503))
        for socket in sockets:
            socket.close()
        until(lambda: self.connect().status == 101)

    def test_the_gate_guards_it_and_an_agent_can_follow_nothing(self):
        daemon = self.start({"agents": [member("dev")], "headless": True})
        token = (daemon.workspace / "token").read_text().strip()
        self.assertEqual(self.connect(headers={"Origin": "http://other.example"}).status, 403)
        self.assertEqual(self.connect(headers={"Via": "proxy"}).status, 401)
        with_token = {"Via": "proxy", "Authorization": f"Bearer {token}"}
        self.assertEqual(self.connect(headers=with_token).status, 101)
        self.assertEqual(request(f"{daemon.urls['rpc']}/ws")[0], 426)

        socket = self.connect(f"/as/{agent_credential(token, 'dev')}")
        socket.call("agent.send", to="human", payload="hi", **{"from": "another"})
        self.assertEqual([message["from"] for message in daemon.inbox()], ["dev"])
        follows = [f"{topic}.subscribe" for topic in ("journal", "turn", "tools")]
        for method in (*follows, "approval.attend", "journal.read", "dashboard.link"):
            self.assertEqual(self.assertRaises(RpcError, socket.call, method, id=1).code, -32003)


class SubscriptionTests(WebSocketTestCase):
    def test_a_cursor_misses_nothing_across_a_crash_and_is_told_what_was_pruned(self):
        daemon = self.start()
        socket = self.connect()
        first = socket.call("journal.subscribe")
        self.assertEqual(first["changes"], [])
        daemon.rpc("context.set", key="seen", value="1")
        cursor = self.changes_until(socket, first, "seen")[-1]["seq"]
        keys = [f"k{n}" for n in range(2500)]
        writer = self.connect()
        writer.send(*(call("context.set", key=key, value="1") for key in keys))
        for _ in keys:
            writer.receive()
        daemon.kill()
        daemon.start().rpc("context.set", key="last", value="1")
        socket = self.connect()
        changes = self.changes_until(
            socket, socket.call("journal.subscribe", cursor=cursor), "last"
        )
        self.assertEqual([c["seq"] - cursor for c in changes], list(range(1, len(changes) + 1)))
        self.assertEqual([c["detail"]["key"] for c in changes if "key" in c["detail"]][:-1], keys)

        with closing(sqlite3.connect(daemon.workspace / "bantou.db")) as store, store:
            store.execute("DELETE FROM journal WHERE seq <= ?", [cursor + 10])
        self.assertEqual(self.connect().call("journal.subscribe", cursor=cursor)["missed"], 10)

    def test_a_client_that_stops_reading_holds_nobody_up_and_is_dropped_with_a_reason(self):
        daemon = self.start(movable_clock=True)
        daemon.rpc("context.set", key="large", value="x" * 500_000)
        stuck, paused, brisk = self.connect(), self.connect(), self.connect()
        pages = [each.call("journal.subscribe") for each in (stuck, paused, brisk)]
        paused.send(*[call("context.get", key="large")] * 60)
        stuck.send(*[call("context.get", key="large")] * 2000)
        daemon.rpc("context.set", key="meanwhile", value="1")
        self.changes_until(brisk, pages[2], "meanwhile")

        # One that only falls behind catches up.
        heard = [paused.receive() for _ in range(61)]
        [news] = [message["params"] for message in heard if "method" in message]
        self.assertEqual(news["changes"][0]["detail"]["key"], "meanwhile")

        until(lambda: daemon.advance(21) or "dropped the WebSocket" in daemon.log)
        answers = []
        closed = self.assertRaises(Closed, answers.extend, map(len, iter(stuck.receive, None)))
        self.assertEqual(closed.code, 4008)
        self.assertIn("too slow", str(closed))
        self.assertLess(len(answers), 200)

    def test_viewers_get_a_real_turn_as_it_happens_and_only_one_who_attends_is_asked(self):
        daemon = self.start({"agents": [member("dev")]}, movable_clock=True)
        first, second, late, tools = (self.connect() for _ in range(4))
        self.assertEqual(tools.call("tools.subscribe")["tools"], {})
        tools.call("approval.attend")
        asks = f"[[bash:touch {self.root}/outside]]"
        number = daemon.send("dev", f"[[wait:begin]]{asks}[[say:all done]]")
        [turn] = until(daemon.turns)
        pages = [each.call("turn.subscribe", id=turn["id"]) for each in (first, second)]
        self.model.release("begin")
        self.assertEqual(tools.notification()[1]["tools"], {"dev": "Bash"})

        def events_until(socket, page, is_enough):
            events = list(page["events"])
            while not is_enough(events, page):
                page = socket.notification()[1]
                events += page["events"]
            return events, page["cursor"]

        early, cursor = events_until(
            first, pages[0], lambda events, _: "tool_call" in [e["type"] for e in events]
        )
        first.close()
        [approval] = until(lambda: daemon.rpc("approval.list")["approvals"])
        daemon.rpc("approval.answer", id=approval["id"], decision="allow")
        whole, _ = events_until(second, pages[1], lambda _, page: page["ended"])
        self.assertEqual([e["text"] for e in whole if e["type"] == "text"], ["all done"])
        self.assertEqual(whole, daemon.rpc("turn.events", id=turn["id"])["events"])
        rest = late.call("turn.subscribe", id=turn["id"], cursor=cursor)
        self.assertEqual((early + rest["events"], rest["ended"]), (whole, True))

        daemon.settled(number)
        late.call("journal.subscribe")
        tools.socket.sendall(header(0, opcode=8))
        self.assertRaises(Closed, list, iter(tools.receive, None))
        until(lambda: tools.socket.recv(1) == b"")
        daemon.advance(11)
        self.assertEqual(len(daemon.settled(daemon.send("dev", asks))["denied"]), 1)
