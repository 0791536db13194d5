"""The operator's inbox on PostgreSQL."""

from tests.fleet.fixture import FleetTestCase
from tests.support.daemon import member


class InboxTests(FleetTestCase):
    def test_it_is_grouped_and_counted_and_one_agent_leaves_the_pause_of_all(self):
        daemon = self.host("desk", {"agents": [member("dev"), member("ops")]}).start()
        sent = {
            group: daemon.send("human", payload, type=kind, **{"from": "dev"})
            for group, kind, payload in (
                ("questions", "blocker", "No key"),
                ("mail", "cap_result", {"ok": False}),
                ("news", "reply", "Well"),
            )
        }
        groups = daemon.rpc("inbox.get")["groups"]
        found = {name: each["numbers"] for name, each in groups.items() if each["numbers"]}
        self.assertEqual(found, {name: [number] for name, number in sent.items()})
        self.assertEqual(daemon.rpc("overview.get")["needs"], 2)
        self.assertEqual(daemon.rpc("capsule.latest")["capsules"], [])

        daemon.rpc("agent.pause", agent="ops")
        daemon.rpc("supervisor.pause")
        daemon.rpc("agent.resume", agent="dev")
        turn = daemon.settled(daemon.send("dev", "Hello."))
        self.assertEqual((turn["outcome"], daemon.why("ops")["state"]), ("completed", "paused"))
        daemon.rpc("agent.pause", agent="dev")
        self.assertEqual(daemon.why("dev")["state"], "paused")
        self.assertEqual(daemon.rpc("supervisor.resume")["stillPaused"], ["ops"])
