"""Two daemons with the real CLIs: agents as peers, across hosts and over TLS."""

import json
from concurrent.futures import ThreadPoolExecutor

from tests.support.certificates import Authority
from tests.support.daemon import Center, Daemon, DaemonTestCase, member
from tests.support.waiting import until


def send(to, payload):
    return f"[[tool:mcp__bantou__agent_send {json.dumps({'to': to, 'payload': payload})}]]"


class TeamTests(DaemonTestCase):
    def write(self, client, to, text, **more):
        sent = self.daemon.broker("send-message", to=to, text=text, from_id=client.id, **more)
        self.assertTrue(sent["ok"], sent)

    def test_with_the_mesh_off_a_client_writes_to_an_agent_and_gets_one_answer(self):
        daemon = self.start({"agents": [member("dev")], "broker": {"id": "home"}})
        client = Center(daemon, "bob")
        self.write(client, "dev", "are you there?", mode="ping")
        self.write(client, "dev", "[[say:closing text]]")
        answer = client.letter()
        self.assertEqual((answer["from_name"], answer["text"]), ("dev", "closing text"))
        [request] = self.model.requests
        self.assertIn("[normal/message] bob@home: [[say:", request.prompt)
        self.assertNotIn("are you there?", request.prompt)

        self.write(client, answer["from_id"], send("bob@home", "by tool") + "[[say:not sent]]")
        daemon.turns("dev", finished=2)
        self.write(client, "dev", "[[error:400]]")
        self.assertEqual(client.letter()["text"], "by tool")
        self.assertIn("Undeliverable: your message to dev is dead", client.letter()["text"])

    def test_two_hosts_pass_messages_and_kicks(self):
        authority = Authority(self.root)

        def host(name, **more):
            (self.root / name).mkdir()
            tls = {"tls": authority.issue("127.0.0.1")}
            mesh = {"id": name, "mesh": "on", "token": "t", "bind": "127.0.0.1", **tls, **more}
            config = {"broker": {**mesh, "ca": authority.path}, "rpc": tls, "mcp": tls}
            daemon = Daemon(self.root / name, self.model, {**config, "agents": [member("dev")]})
            self.addCleanup(lambda: self.assertNotIn("Traceback", daemon.log))
            self.addCleanup(daemon.close)
            return daemon.start()

        far = host("far")
        far.configure({"broker": {"port": int(far.urls["broker"].rpartition(":")[2])}})
        near = host("near", peers=[far.urls["broker"].replace("http", "https")])
        near.wait_for_log("far is up")
        self.the_operator_writes_and_is_answered(near)
        self.agents_write_and_are_not_answered_unasked(near, far)
        self.a_steer_interrupts(near, far)
        self.a_kick_waits_for_a_host_that_restarts(near, far)

    def the_operator_writes_and_is_answered(self, near):
        self.assertEqual(near.cli("send", "dev@far", "[[say:hello back]]").returncode, 0)
        [answer] = until(near.inbox)
        self.assertEqual((answer["from"], answer["payload"]), ("dev@far", "hello back"))
        near.rpc("message.reply", number=answer["number"], text="[[say:again]]")
        self.assertEqual(until(near.inbox)[0]["payload"], "again")
        self.assertIn('did you mean "dev@far"', near.cli("send", "dve@far", "typo").stderr)

    def agents_write_and_are_not_answered_unasked(self, near, far):
        scripts = {
            "begin": send("bantou-server@far", "kick") + send("dev@far", {"step": 1}),
            '{"step":1}': send("dev@near", "the end"),
        }
        self.model.script = lambda request: scripts.get(request.prompt.split("\n")[0].split()[-1])
        near.send("dev", "begin")
        self.assertIn("dev@far: the end", self.model.wait_for("the end").prompt)
        near.turns("dev", finished=2)
        self.assertIn(
            "only the operator", str([request.results for request in self.model.requests])
        )
        self.assertEqual(len(far.turns("dev", finished=3)), 3)
        self.assertEqual([host["waiting"] for host in near.rpc("host.list")["hosts"]], [0, 0])
        self.model.script = None

    def a_steer_interrupts(self, near, far):
        near.send("dev@far", "[[wait:never]]")
        self.model.wait_for("[[wait:never]]")
        self.model.script = lambda request: "[[say:steered]]"
        near.send("dev@far", "stop that", priority="steer")
        self.assertEqual(far.outcomes("dev", finished=5)[3:], ["steered", "completed"])
        self.model.script = None

    def a_kick_waits_for_a_host_that_restarts(self, near, far):
        far.stop()
        with ThreadPoolExecutor() as pool:
            kick = pool.submit(near.cli, "kick", "--host", "far", "docs", "[[say:from afar]]")
            until(lambda: near.rpc("host.list")["hosts"][1]["waiting"])
            far.start()
        self.assertEqual((kick.result().returncode, kick.result().stdout), (0, "from afar\n"))
        self.assertEqual([cap["id"] for cap in far.rpc("cap.status")["caps"]], ["docs"])
        self.assertEqual(near.rpc("cap.status")["caps"], [])
        failed = near.cli("kick", "--host", "far", "docs", "[[error:400]]")
        self.assertEqual(failed.returncode, 1)
        self.assertIn("failed on far", failed.stderr)
        self.assertIn("`bantou hosts`", near.cli("kick", "--host", "moon", "docs", "hi").stderr)
