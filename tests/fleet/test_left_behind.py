from tests.fleet.fixture import FleetTestCase
from tests.support.daemon import member
from tests.support.long import long
from tests.support.waiting import until


@long
class LeftBehindTests(FleetTestCase):
    def test_an_agent_does_not_move_without_its_nested_repository_unless_that_is_given_up(self):
        self.with_remote()
        config = {"agents": [member("dev")], "fleet": {"leaseMs": 6000}}
        a, b = self.host("a", config).start(), self.host("b", config).start()
        a.settled(a.send("dev", "[[bash:git init -q site; echo one > site/index.html]]"))
        a.settled(a.send("dev", "[[bash:echo draft > draft.txt]]"))
        [alert] = a.alerts("left_behind")
        self.assertIn("only on a: site (a repository of its own)", alert["text"])

        a.kill()
        number = b.send("dev", "[[bash:cat draft.txt]]")
        [alert] = until(lambda: b.alerts("host_lost"))
        self.assertIn("dev must wait", alert["text"])

        self.assertEqual(b.cli("hosts", "forget", "a").returncode, 0)
        self.assertEqual(b.settled(number)["host"], "b")
        moved = self.asked("cat draft.txt")[-1]
        self.assertIn("This could not come along: site", moved.prompt)
        self.assertEqual(moved.results, ["draft"])
        self.assertEqual(b.alerts("left_behind"), [])
