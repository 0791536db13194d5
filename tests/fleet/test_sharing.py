import json
import signal

from bantou_tx.daemon.catalog import OPERATIONS
from tests.fleet.fixture import FleetTestCase
from tests.support import postgres
from tests.support.daemon import Center, RpcError, member
from tests.support.long import long
from tests.support.programs import needs
from tests.support.waiting import PATIENCE, until


class SharingTests(FleetTestCase):
    def assert_every_view_works(self, daemon, turn):
        """Their SQL is otherwise tested on SQLite alone. A refusal is an answer too."""
        task = daemon.rpc("task.create", title="Something")["id"]
        guesses = [{}, {"agent": "render", "id": turn, "query": "hello"}, {"id": task, "number": 1}]
        for name in (name for name, operation in OPERATIONS.items() if operation.reads):
            for params in guesses:
                try:
                    daemon.rpc(name, **params)
                except RpcError as error:
                    self.assertNotIn("internal error", str(error), name)

    def test_two_daemons_have_one_team_one_budget_and_one_server_peer(self):
        both = [member("lead"), member("render", label="gpu"), member("odd", label="quantum")]
        budget = {"perDay": {"tokens": 10**6}}
        a = self.host("a", {"agents": [*both, member("solo")], "budget": budget}).start()
        config = {"agents": both, "fleet": {"labels": ["gpu"]}, "store": "${STORE}"}
        b = self.host("b", config, env={"STORE": self.url, "PGPASSWORD": "made-up-too"}).start()
        team = {agent["name"] for agent in b.rpc("agent.list")["agents"]}
        self.assertEqual(team, {"lead", "render", "odd", "solo"})

        turn = a.settled(a.send("render", "[[bash:env; bantou send solo hello]]"))
        self.assertEqual((turn["host"], a.why("render")["host"]), ("b", "b"))
        self.assertEqual(b.settled(turn["sent"][0]["number"])["host"], "a")
        [environment] = self.asked("[[bash:env")[-1].results
        self.assertIn("WANMAN_AGENT_NAME=render", environment)
        self.assertNotIn(postgres.PASSWORD, environment)
        self.assertNotIn("made-up-too", environment)
        self.assertEqual([d.log.count("render: turn") for d in (a, b)], [0, 2])
        self.assertIn("on b", a.rpc("turn.events", id=turn["id"])["events"][0]["text"])
        self.assertEqual(self.hosts(a)["b"]["agents"], ["render"])
        self.assertEqual(self.hosts(a)["b"]["labels"], ["gpu"])

        a.send("odd", "anyone?")
        self.assertIn("odd has work", until(lambda: b.alerts("no_host"))[0]["text"])
        self.assertEqual(b.why("odd")["waitsFor"], "host")

        stopped = a.send("render", "to be stopped [[wait:never]]")
        self.wait_until_asked("to be stopped")
        a.rpc("agent.stop", agent="render")
        self.assertEqual(a.settled(stopped, "dead")["outcome"], "stopped")

        center = Center(a)
        self.assertEqual(center.ask("site", "[[say:one]]")["result_text"], "one")
        other = Center(b, "other", pid=2)
        self.assertEqual(other.ask("site", "[[say:two]]")["result_text"], "two")
        self.assertEqual(len(self.asked("[[say:two]]")[0].prompts), 2)
        self.assertEqual(other.status()["site"]["state"], "idle")

        self.assert_every_view_works(a, turn["id"])
        self.assertIn("1,000,000 tokens", b.log)
        self.sql("UPDATE budget_use SET tokens = 1000000")
        a.send("render", "over the budget")
        until(lambda: a.why("render").get("waitsFor") == "budget")

        twin = self.host("twin", {"fleet": {"host": "a"}})
        self.assertEqual(twin.spawn().wait(PATIENCE), 1)
        self.assertIn('is named "a": set fleet.host', twin.log)
        self.assertEqual([a.stop(), b.stop()], [0, 0])

    def test_a_request_on_one_host_is_answered_from_another(self):
        config = {"session": {"allowedTools": []}}
        a, b = self.host("a", config).start(), self.host("b", config).start()
        a.settled(a.rpc("cap.kick", cap="site", prompt="hello")["number"])
        prompt = "[[wait:watched]][[bash:python3 -c 'print(6 * 7)']]"
        number = b.rpc("cap.kick", cap="site", prompt=prompt)["number"]

        def watch():
            return b.rpc("cap.wait", number=number, attend=True, waitMs=100)["approvals"]

        until(lambda: watch() or self.sql("SELECT 1 FROM hosts WHERE attended <> '[]'"))
        self.model.release("watched")
        [asked] = until(watch)
        self.assertEqual(b.cli("approve", str(asked["id"])).returncode, 0)
        b.settled(number)
        self.assertEqual(self.asked("6 * 7")[-1].results, ["42"])

    def test_a_cron_line_fires_once(self):
        agent = member("dev", label="nowhere", cron="0 0 1 1 *")
        asked = self.root / "asked"
        job = {"name": "lint", "prompt": "Look.", "when": f"echo once >>{asked}"}
        config = {"agents": [agent], "jobs": [job | {"cron": agent["cron"]}]}
        config["sandbox"] = {"write": [str(self.root)]}
        daemons = [self.host(name, config, movable_clock=True) for name in "ab"]
        for daemon in daemons:
            daemon.start()
        [(due,)] = self.sql("SELECT DISTINCT due FROM crons")
        for daemon in daemons:
            daemon.advance(due / 1000 - daemon.now() + 1)
            # A firing is left out while the last one waits, which would hide a second.
            until(lambda: self.sql("SELECT 1 FROM crons WHERE due > %s", due))
            daemon.rpc("agent.recv", agent="dev")
        until(lambda: self.sql("SELECT 1 FROM tasks"), "the job's task")
        for daemon in daemons:
            daemon.stop()
        self.assertEqual(
            (self.sql("SELECT job FROM tasks"), asked.read_text()), ([("lint",)], "once\n")
        )
        self.assertEqual(self.sql("SELECT count(*) FROM messages WHERE kind = 'cron'"), [(1,)])

    def test_an_agent_moves_when_its_label_does_and_a_failed_push_keeps_it_home(self):
        self.with_remote()
        a, b = (self.host(name, {"agents": [member("dev", label="a")]}).start() for name in "ab")
        hidden = self.remote.rename(self.remote.with_name("away"))
        a.settled(a.send("dev", "[[bash:echo draft > draft.txt]]"))
        [alert] = a.alerts("push_failed")
        self.assertIn("only on a", alert["text"])

        def pin_to(label):
            for daemon in (a, b):
                reloads = daemon.log.count("reloaded the config")
                daemon.configure({"agents": [member("dev", label=label)]})
                daemon.process.send_signal(signal.SIGHUP)
                daemon.wait_for_log("reloaded the config", reloads + 1)

        pin_to("b")
        number = a.send("dev", "no tool")
        self.assertIn("its files are on a", until(lambda: a.alerts("no_host"))[0]["text"])
        hidden.rename(self.remote)
        pin_to("a")
        self.assertEqual(a.settled(number)["host"], "a")
        self.assertEqual(a.alerts("no_host") + a.alerts("push_failed"), [])
        pin_to("b")
        self.assertEqual(a.settled(a.send("dev", "[[bash:cat draft.txt]]"))["host"], "b")
        self.assertEqual(self.asked("cat draft.txt")[-1].results, ["draft"])

    @long
    @needs("opencode")
    def test_an_acp_agent_that_moves_has_its_files_and_is_told_what_it_has_lost(self):
        self.with_remote()
        team = {"agents": [member("dev", "idle_cached", runtime="opencode")]}
        a = self.host("a", team).start()
        a.settled(a.send("dev", "[[bash:echo draft > draft.txt]]"))
        a.stop()
        b = self.host("b", team).start()
        self.assertEqual(b.settled(b.send("dev", "[[bash:cat draft.txt]]"))["host"], "b")
        request = self.asked("cat draft.txt")[-1]
        self.assertEqual(request.results, ["draft\n"])
        self.assertIn("this session is new", request.prompt)

    def test_a_sqlite_store_is_copied_whole_and_goes_on(self):
        a = self.host("a", {"agents": [member("dev", "idle_cached")], "store": ""}).start()
        first = a.settled(a.send("dev", "remember the 合言葉"))
        a.rpc("task.create", title="nul \0 inside")
        a.rpc("agent.pause", agent="dev")
        waiting = a.send("dev", "and now?")
        views = [("task.list", {}), ("turn.list", {}), ("search", {"query": "合言葉"})]

        def look():
            return json.dumps([a.rpc(method, **params) for method, params in views])

        before = look()
        a.configure({"store": self.url})
        self.assertIn("in use by another daemon", a.cli("store", "copy").stderr)
        a.stop()
        backup = (a.workspace / "bantou.db").read_bytes()
        counts = json.loads(a.cli("store", "copy", "--json").stdout)
        self.assertEqual((counts["messages"], counts["turns"], counts["tasks"]), (2, 1, 1))

        a.start()
        self.assertEqual(look().replace(', "host": "a"', ""), before)
        self.assertEqual(a.why("dev")["queued"], 1)
        a.rpc("agent.resume", agent="dev")
        second = a.settled(waiting)
        self.assertEqual((second["id"], second["sessionId"]), (2, first["sessionId"]))
        self.assertEqual(a.send("human", "next"), waiting + 1)
        self.assertIn("pg_dump", str(self.assertRaises(RpcError, a.rpc, "store.backup")))

        a.stop()
        (a.workspace / "bantou.db").write_bytes(backup)
        self.assertIn("in use already", a.cli("store", "copy").stderr)
