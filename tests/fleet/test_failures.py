import contextlib
import signal
from collections import Counter

import psutil

from tests.fleet.fixture import FleetTestCase
from tests.support import postgres
from tests.support.daemon import Center, member
from tests.support.long import long
from tests.support.waiting import PID_SPACE, is_alive, pid_in, until


class FailureTests(FleetTestCase):
    def freeze(self, daemon):
        """The whole machine stands still. Call the result to let it go on."""
        own = psutil.Process(daemon.process.pid)
        own.send_signal(signal.SIGSTOP)
        frozen = [own, *own.children(recursive=True)]

        def signal_all(number):
            for process in frozen:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.send_signal(number)

        signal_all(signal.SIGSTOP)
        self.addCleanup(signal_all, signal.SIGCONT)
        return lambda: signal_all(signal.SIGCONT)

    def test_every_message_is_settled_once_through_a_kill_a_freeze_and_a_database_restart(self):
        cluster = postgres.own_cluster(self)
        self.url = cluster.new_database()
        self.with_remote()
        names = ["ann", "bob", "cat"]
        team = {
            "agents": [member(name, "idle_cached") for name in names],
            "fleet": {"leaseMs": 8000},
        }
        a, b, c = (self.host(name, team).start() for name in "abc")

        work = "echo kept > kept.txt; git add kept.txt; git commit -qm Keep; echo draft > draft.txt"
        accepted = [c.send(name, f"[[bash:{work}]]") for name in names]
        self.assertEqual([c.settled(number)["host"] for number in accepted], ["a", "b", "c"])

        def script(request):
            if "in mid-turn" not in request.prompt:
                return None
            if "You have moved" in request.prompt:
                return "[[bash:git log -1 --format=%s; git status --short; cat draft.txt]]"
            # What a frozen turn would do on waking, were it let.
            return "[[wait:thaw]][[bash:bantou context set $WANMAN_AGENT_NAME late]]"

        self.model.script = script
        cut = [c.send(name, f"{name} in mid-turn") for name in ("ann", "bob")]
        self.wait_until_asked("in mid-turn", 2)
        accepted += cut + [door.send(name, "queued") for door in (a, b, c) for name in names]
        a.kill()
        thaw = self.freeze(b)
        accepted += [c.send(name, "before the crash") for name in names]
        cluster.stop("QUIT")
        cluster.start()
        accepted += [c.send(name, "after the crash") for name in names]

        for number in cut:
            self.assertEqual(c.settled(number)["host"], "c")
        for name in ("ann", "bob"):
            moved = self.asked(f"{name} in mid-turn")[-1]
            self.assertEqual(len(moved.prompts), 1)
            self.assertIn("so this session is new", moved.prompt)
            self.assertIn("you may have seen it before", moved.prompt)
            self.assertIn("Keep\n?? draft.txt\ndraft", moved.results[0])

        self.model.release("thaw")
        thaw()
        b.wait_for_log("back in the fleet")
        accepted += [b.send(name, "after the thaw") for name in names]
        for number in accepted:
            b.settled(number)

        once = Counter(accepted)
        self.assertEqual(len(once), len(accepted))
        # The alert about b has gone with its return.
        [(alert,)] = self.sql("SELECT seq FROM messages WHERE kind = 'alert' AND state = 'settled'")
        settled = Counter(each["message"] for each in self.changes("message.settled"))
        self.assertEqual(settled, once + Counter([alert]))
        completed = self.sql(
            "SELECT message FROM deliveries JOIN turns ON id = turn WHERE outcome = 'completed'"
        )
        self.assertEqual(Counter(number for (number,) in completed), once)
        lost = self.sql("SELECT agent, host FROM turns WHERE outcome = 'cut_off' ORDER BY agent")
        self.assertEqual(lost, [("ann", "a"), ("bob", "b")])
        self.assertEqual(self.sql("SELECT key FROM context WHERE value = 'late'"), [])
        self.assertEqual([alert["host"] for alert in c.alerts("host_lost")], ["a"])
        states = {name: host["state"] for name, host in self.hosts(b).items()}
        self.assertEqual(states, {"a": "down", "b": "up", "c": "up"})
        self.assertNotIn("You have moved", self.asked("after the thaw")[-1].prompt)

    def test_a_host_that_is_cut_off_ends_its_turn_and_later_goes_on_in_the_same_session(self):
        cluster = postgres.own_cluster(self)
        self.url = cluster.new_database()
        config = {"agents": [member("dev", "idle_cached")], "fleet": {"leaseMs": 6000}}
        a, b = self.host("a", config).start(), self.host("b", config).start()
        pid_file = a.root / "pid"
        self.model.script = lambda request: "" if "seen it before" in request.prompt else None
        number = b.send("dev", f"[[bash:echo $$ {PID_SPACE} > {pid_file}; exec sleep 600]]")
        pid = until(lambda: pid_in(pid_file))

        cluster.stop()
        until(lambda: not is_alive(pid), "the turn's command to end")
        b.wait_for_log("stopping the turns")
        cluster.start()

        b.settled(number)
        first, *_, last = turns = b.turns("dev")
        self.assertEqual((first["outcome"], last["outcome"]), ("disconnected", "completed"))
        self.assertEqual({(t["host"], t["sessionId"]) for t in turns}, {("a", first["sessionId"])})
        self.assertEqual(
            (a.alerts("host_lost"), a.rpc("message.get", number=number).get("attempts")), ([], None)
        )

    @long
    def test_agents_whose_files_cannot_follow_wait_for_their_host_or_until_it_is_forgotten(self):
        config = {"agents": [member("dev")], "fleet": {"leaseMs": 6000}}
        a, b = self.host("a", config).start(), self.host("b", config).start()
        self.assertEqual(b.settled(b.send("dev", "first"))["host"], "a")
        self.model.script = lambda request: "" if "seen it before" in request.prompt else None
        kick = a.rpc("cap.kick", cap="site", prompt="a kick [[wait:never]]")["number"]
        self.wait_until_asked("a kick")

        thaw = self.freeze(a)
        number = b.send("dev", "second")
        [alert] = until(lambda: b.alerts("host_lost"))
        self.assertIn("dev, cap:site must wait", alert["text"])
        self.assertEqual(b.why("dev")["waitsFor"], "host_lost")
        self.assertEqual(b.rpc("health.check")["status"], "degraded")
        thaw()
        for each in (number, kick):
            turn = b.settled(each)
            self.assertEqual((turn["host"], turn["outcome"]), ("a", "completed"))
        self.assertEqual(b.alerts("host_lost"), [])

        self.assertIn("a is not lost", b.cli("hosts", "forget", "a").stderr)
        a.kill()
        center, number = Center(b), b.send("dev", "third")
        until(lambda: b.alerts("host_lost"))
        self.assertEqual(b.cli("hosts", "forget", "a").returncode, 0)
        self.assertEqual(b.alerts("host_lost"), [])
        self.assertEqual(b.settled(number)["host"], "b")
        self.assertIn("could not come along", self.asked("third")[0].prompt)
        self.assertEqual(center.ask("site", "[[say:anew]]")["result_text"], "anew")
        self.assertEqual(list(self.hosts(b)), ["b"])
