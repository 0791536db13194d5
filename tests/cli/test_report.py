"""The report, and the commands that need no daemon."""

import json
import re
import socket
import sqlite3
import subprocess
from contextlib import closing
from subprocess import PIPE

from bantou_tx.cli import table
from bantou_tx.config.schema import Config
from bantou_tx.workspace import lock
from bantou_tx.workspace.layout import Layout
from tests.fleet.fixture import FleetTestCase
from tests.missions.fixture import MissionTestCase, bash
from tests.support.daemon import BIN, DaemonTestCase, member
from tests.support.git import new_repo, write
from tests.support.long import long
from tests.support.waiting import PATIENCE, until


def parts_of(text):
    head, *parts = text.strip().split("\n\n")
    return {"": head} | dict(part.split(":\n", 1) for part in parts)


class Morning(DaemonTestCase):
    @long
    def test_it_tells_the_night_and_reads_the_same_with_no_daemon(self):
        config = {"agents": [member("dev")], "gitRoot": str(new_repo(self))}
        session = {"allowedTools": ["Bash(git:*)", "Bash(touch:*)"]}
        daemon = self.start(config | {"session": session}, movable_clock=True)

        def in_review():
            found = daemon.rpc("capsule.list", status="in_review")["capsules"]
            return [each for each in found if each["stage"] == "review"]

        def change(title, name):
            steps = (f"touch {name}", f"git add {name}", "git commit -m Add", "bantou submit")
            daemon.rpc("task.create", title=title, assignee="dev", description=bash(*steps))
            return until(in_review)[0]

        daemon.cli("capsule", "approve", change("Add a", "a")["id"], check=True)
        until(lambda: daemon.rpc("task.list", status="done")["tasks"])
        change("Add b", "b")
        for title, status in (("Look \x1b[2J", "done"), ("Paint", "failed"), ("Fly", "blocked")):
            task = daemon.rpc("task.create", title=title)["id"]
            daemon.rpc("task.update", id=task, status=status, result=f"It is {status}")
        daemon.settled(daemon.send("dev", bash("curl localhost", "curl localhost")))
        daemon.settled(daemon.send("dev", "[[error:400]][[message:Not that]]"), "dead")

        live = daemon.cli("report").stdout
        parts = parts_of(live)
        self.assertRegex(parts[""], r"1 change landed, 4 waiting .*2 failed, 1 denied. It cost \$0")
        self.assertRegex(parts["Landed"], r"^  Add a \(dev\) as [0-9a-f]{8}$")
        self.assertIn(r"Look \x1b[2J: It is done", parts["Done, with nothing to land"])
        self.assertRegex(parts["Waits for you"], r"Add b .* your review.*\n.*Fly, is blocked")
        self.assertRegex(
            parts["Failed"], r"Paint: It is failed\n  Turn \d+ of dev .* failed.*Not that"
        )
        self.assertEqual(parts["Denied"], "  2 times, dev: Bash curl localhost")
        spent = daemon.rpc("report.get")["spent"]["tokens"]
        self.assertEqual(spent, daemon.rpc("budget.get")["today"]["tokens"])

        daemon.rpc("context.set", key="k", value="v")
        commands = ["inbox", "usage", "logs dev", "turns", "turn 1", "task tree", "context get k"]
        commands += (f"task get {task}", f"capsule get {in_review()[0]['id']}")
        commands += (name for name in table.WITHOUT_A_DAEMON if name.endswith(" list"))
        said = {words: daemon.cli(*words.split()).stdout for words in commands}
        daemon.advance(25 * 3600)
        self.assertEqual(list(parts_of(daemon.cli("report").stdout)), ["", "Waits for you"])
        daemon.stop()
        for words, expected in said.items():
            done = daemon.cli(*words.split())
            self.assertEqual((done.returncode, done.stdout), (0, expected), done.stderr)
            self.assertEqual(done.stderr.count("No daemon is running"), 1)
        self.assertEqual(parts_of(daemon.cli("report", "--since=2d").stdout)["Cost"], parts["Cost"])
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            elsewhere = {"WANMAN_URL": f"http://127.0.0.1:{closed.getsockname()[1]}"}
            done = daemon.cli("clean", env=daemon.env | elsewhere)
        self.assertIn("no daemon answers", done.stderr)
        self.assertIn("turn 99 not found", daemon.cli("turn", "99").stderr)
        for words in ("status", "context get k --brain"):
            self.assertIn("start one with", daemon.cli(*words.split()).stderr)
        self.assertIn("such as 8h", daemon.cli("report", "--since", "dawn").stderr)

    def test_a_workspace_with_no_store_or_an_emptied_one_is_left_as_it_is(self):
        daemon = self.new_daemon()
        self.assertIn("no daemon is running", daemon.cli("inbox").stderr)
        self.assertFalse(daemon.workspace.exists())
        daemon.start().stop()
        (daemon.workspace / "bantou.db").write_bytes(b"")
        self.assertIn("has been emptied", daemon.cli("inbox").stderr)
        self.assertEqual((daemon.workspace / "bantou.db").read_bytes(), b"")

    def test_a_reply_waits_for_whoever_has_just_taken_the_workspace(self):
        daemon = self.start({"agents": [member("dev")]})
        daemon.settled(daemon.send("dev", bash("bantou send human --type decision Which?")))
        daemon.stop()
        argv = [BIN / "bantou", "reply", "2", "Blue", "--config", daemon.config_path]
        with lock.hold(Layout(Config(workspace=str(daemon.workspace)))):
            reply = subprocess.Popen(argv, env=daemon.env, stdout=PIPE, stderr=PIPE, text=True)
            self.addCleanup(reply.kill)
            said = [reply.stderr.readline() for _ in range(2)]
        self.assertEqual(reply.communicate(timeout=PATIENCE)[0], "Replied to 2.\n", said)

    def test_reload_says_what_has_changed_and_what_is_wrong(self):
        daemon = self.start({"agents": [member("dev")]})
        later = {"log": {"level": "debug"}, "session": {"maxConcurrent": 3}}
        daemon.configure({"agents": [member("qa")], "gaol": "x", **later})
        done = daemon.cli("reload")
        restart = "changes need a restart: session.maxConcurrent, log"
        self.assertEqual(done.stdout, f"Reloaded: agents.\nThese {restart}.\n")
        daemon.wait_for_log(f"reloaded the config: agents; these {restart}")
        self.assertIn("goal", done.stderr)
        with closing(sqlite3.connect(daemon.workspace / "bantou.db", timeout=PATIENCE)) as store:
            # The store takes an overflow for a failure of its own.
            store.execute(
                "CREATE TRIGGER fault BEFORE INSERT ON journal WHEN new.kind = 'config.loaded'"
                " BEGIN SELECT abs(-9223372036854775808); END"
            )
            daemon.configure({"agents": [member("qa")], "goal": "New"})
            self.assertIn("the store failed", daemon.cli("reload").stderr)
            store.execute("DROP TRIGGER fault")
        self.assertIn("Reloaded: goal.", daemon.cli("reload").stdout)
        daemon.configure({"agents": [member("ops", "never")]})
        done = daemon.cli("reload")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, "nothing has changed.*lifecycle")
        self.assertEqual([each["name"] for each in daemon.rpc("agent.list")["agents"]], ["qa"])


class OnPostgres(FleetTestCase):
    def test_a_fleets_store_is_read_and_answered_too(self):
        daemon = self.host("desk", {"agents": [member("dev")]}).start()
        daemon.settled(daemon.send("dev", bash("bantou send human --type decision Which?")))
        daemon.stop()
        write(daemon.workspace, {"bantou.db": "Left from before the fleet"})
        self.assertRegex(daemon.cli("report").stdout, r"Message 2 from dev: Which\?(.|\n)*dev: \$0")
        self.assertIn("bantou send human", daemon.cli("logs", "dev").stdout)
        self.assertEqual(daemon.cli("reply", "2", "Blue").returncode, 0)
        daemon.start()
        self.model.wait_for(lambda request: "Blue" in request.prompt)


class AfterAMission(MissionTestCase):
    def command(self, *words, below=""):
        options = {"cwd": self.project / below, "env": self.env, "capture_output": True}
        return subprocess.run([BIN / "bantou", *words], text=True, timeout=PATIENCE, **options)

    def test_its_question_is_read_and_answered_and_the_mission_goes_on_with_that(self):
        def lead(request):
            if "A new mission" in request.prompt:
                self.complete = re.search(r"`(bantou initiative update [^`]+)`", request.prompt)[1]
                return bash("bantou send human --type decision Which colour?")
            return bash(self.complete) if "Blue" in request.prompt else bash()

        self.model.script = lead
        # With a default workspace that has no daemon, no command tries the default port.
        write(self.root, {"data/bantou/daemon.json": "{}"})
        self.assertIn("waits for your answer", self.bantou(3, "run", "Paint"))
        [question] = json.loads(self.command("inbox", "--json").stdout)["messages"]
        self.assertIn("repeat your `bantou run`", self.command("agents").stderr)
        write(self.project, {"inner/agents.json": '{"agents": []}', "inner/.wanman/token": ""})
        self.assertIn("no daemon is running", self.command("inbox", below="inner").stderr)
        self.assertEqual(self.command("reply", str(question["number"]), "Blue").returncode, 0)
        self.bantou(0, "run", "Paint")
