import json

from bantou_tx.web.access import agent_credential
from tests.brain.stand_ins import Relay
from tests.support import postgres
from tests.support.daemon import Daemon, DaemonTestCase, member
from tests.support.waiting import until


class WorkspacesTests(DaemonTestCase):
    def test_an_artifact_written_while_the_brain_was_down_is_read_from_another_workspace(self):
        cluster = postgres.own_cluster(self)
        relay = Relay(self, cluster.url())
        first = self.start({"brain": {"url": cluster.url()}}, movable_clock=True)
        until(lambda: "has all artifacts" in first.cli("brain").stdout)
        cluster.stop()
        first.rpc("artifact.put", agent="qa", kind="note", source="s", confidence=1, content="kept")
        first.rpc("context.set", key="plan", value="ship it")
        refused = first.cli("artifact", "list", "--brain")
        self.assertEqual(refused.returncode, 1)
        self.assertIn("the brain is unavailable: connection", refused.stderr)
        self.assertIn("unavailable", first.cli("brain").stdout)
        self.assertEqual(first.stop(), 0)
        first.start().wait_for_log("the brain is unavailable", times=2)
        cluster.start()
        first.advance(60)
        first.wait_for_log("has caught up")

        config = {"brain": {"url": relay.url}, "agents": [member("dev")]}
        second = Daemon(self.root / "second", self.model, config)
        self.addCleanup(second.close)
        second.start()
        credential = agent_credential((second.workspace / "token").read_text().strip(), "dev")
        as_agent = ("--brain", "--url", f"{second.urls['rpc']}/as/{credential}")
        self.assertIn(str(first.workspace), second.cli("artifact", "list", *as_agent).stdout)
        self.assertIn("\nkept\n", second.cli("artifact", "get", "1", *as_agent).stdout)
        self.assertEqual(second.cli("context", "get", "plan", *as_agent).stdout, "ship it\n")
        self.assertEqual(second.rpc("artifact.list"), [])

        first.stop()
        second.rpc("context.set", key="plan", value="wait")
        until(lambda: second.rpc("brain.status")["state"] == "current")
        entries = json.loads(second.cli("context", "list", "--brain", "--json").stdout)["entries"]
        self.assertEqual([entry["value"] for entry in entries], ["ship it", "wait"])
        last = max(entries, key=lambda entry: entry["updatedAt"])
        self.assertEqual(second.rpc("brain.context.get", key="plan"), last)

        relay.is_frozen = True
        second.rpc("context.set", key="plan", value="hangs")
        until(lambda: relay.swallowed)
        self.assertEqual(second.settled(second.send("dev", "hello"))["outcome"], "completed")
        self.assertEqual(second.stop(), 0)
        self.assertIn("daemon.stopped", second.log)
        self.assertNotIn(postgres.PASSWORD, first.log + second.log + refused.stderr)
        self.assertNotIn("Traceback", second.log)
