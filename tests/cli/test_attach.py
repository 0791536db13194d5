"""`bantou attach`, with each CLI's own interface in a real terminal."""

import signal
import time

from tests.agents.test_guards import SUBSCRIPTION
from tests.fleet.fixture import FleetTestCase
from tests.support.daemon import BIN, DaemonTestCase, member
from tests.support.git import git, new_repo
from tests.support.long import long
from tests.support.programs import needs
from tests.support.terminal import Terminal
from tests.support.waiting import PATIENCE, is_alive, until


@needs("setsid")
class AttachTestCase(DaemonTestCase):
    runtime = "claude"

    def start(self, lifecycle="on-demand", **config):
        agents = [member("dev", lifecycle, runtime=self.runtime, model="high")]
        return super().start({"agents": agents, "session": {"allowedTools": ["Bash"]}, **config})

    def attach(self, name):
        argv = [BIN / "bantou", "attach", name, "--config", self.daemon.config_path]
        return Terminal(self, argv, env=self.daemon.env | {"TERM": "xterm-256color"})

    def refusal(self, name):
        terminal = self.attach(name)
        self.assertEqual(terminal.process.wait(PATIENCE), 1)
        until(lambda: terminal.printed.partition(b"bantou:")[2].endswith(b"\n"))
        return terminal.printed.decode()

    def enter(self, terminal, text, has_arrived):
        """An interface that is still starting drops keys, and a quick Enter counts as pasted."""

        def try_it():
            terminal.press(f"\x15\x1b[200~{text}\x1b[201~")
            for _ in range(10):
                time.sleep(0.2)
                if has_arrived():
                    return True
                terminal.press("\r")
            return has_arrived()

        until(try_it, f"{text} to arrive")


class Attaching(AttachTestCase):
    @needs("bwrap")
    def test_the_operator_takes_over_a_task_and_the_agent_goes_on_from_there(self):
        repo = new_repo(self)
        daemon = self.start(gitRoot=str(repo))
        work = "Paint the fence [[bash:echo begun]] [[wait:painting]]"
        task = daemon.rpc("task.create", title="Paint", assignee="dev", description=work)["id"]
        self.model.wait_for(lambda request: "Paint the fence" in request.prompt)
        terminal = self.attach(task[:8])
        terminal.wait_for("Paint the fence")
        self.assertEqual(daemon.why("dev")["waitsFor"], "terminal")
        self.assertIn("at another terminal", self.refusal("dev"))
        waiting = daemon.send("dev", "Meanwhile", task=task)

        before = len(self.model.requests)
        change = "echo $HTTPS_PROXY > mine && git add mine && git commit -qm Mine"
        self.enter(terminal, f"By hand [[bash:{change}]]", lambda: self.model.requests[before:])
        terminal.wait_for("echo: By hand")
        self.assertEqual(daemon.rpc("message.get", number=waiting)["state"], "waiting")
        daemon.cli("pause", "dev")
        self.model.release("painting")
        self.enter(terminal, "/exit", lambda: terminal.process.poll() is not None)
        self.assertEqual((terminal.process.poll(), terminal.modes), (0, terminal.modes_before))
        terminal.wait_for("dev is handed back")

        asked = len(self.model.requests) - before
        daemon.cli("resume", "dev")
        daemon.settled(waiting)
        paused, attached, *_, last = daemon.turns("dev")
        self.assertEqual((paused["outcome"], attached["outcome"]), ("paused", "attached"))
        self.assertEqual(len({each["sessionId"] for each in (paused, attached, last)}), 1)
        # Leaving may cut off a request that the interface has made by itself.
        self.assertIn(attached["tokens"], range(220, 110 * asked + 1, 110))
        self.assertEqual(
            next(r for r in self.model.requests[before:] if r.results).model,
            self.model.requests[0].model,
        )
        self.assertIn("By hand", str(self.model.requests[-1].prompts))
        branch = git(repo, "branch", "--list", f"*{task[:8]}*", "--format=%(refname)")
        self.assertIn("http://127.0.0.1", git(repo, "show", f"{branch}:mine"))

    def test_the_agent_is_handed_back_however_the_terminal_ends(self):
        daemon = self.start("idle_cached")
        self.assertIn("there is no session yet", self.refusal("dev"))
        self.assertIn("no task has that id", self.refusal("deb"))
        self.assertIn("needs a terminal", daemon.cli("attach", "dev").stderr)
        daemon.settled(daemon.send("dev", "[[say:Begun]]"))
        endings = [
            lambda: terminal.process.send_signal(signal.SIGHUP),
            lambda: daemon.cli("stop", "dev"),
            lambda: (daemon.kill(), daemon.start()),
            *[lambda: terminal.process.kill()] * (self.runtime == "claude"),
        ]
        for end in endings:
            terminal = self.attach("dev")
            terminal.wait_for("Begun")
            pids = [each.pid for each in daemon.processes()]
            end()
            terminal.process.wait(PATIENCE)
            self.assertEqual(daemon.settled(daemon.send("dev", "Back"))["outcome"], "completed")
            self.assertEqual((bool(pids), list(filter(is_alive, pids))), (True, []))


@long
class AttachingCodex(Attaching):
    runtime = "codex"


class Others(AttachTestCase):
    def test_it_needs_no_slot(self):
        agents = [member("dev", "idle_cached"), member("ops")]
        daemon = self.start(agents=agents, session={"maxConcurrent": 1})
        daemon.settled(daemon.send("dev", "[[say:Begun]]"))
        daemon.send("ops", "Busy [[wait:never]]")
        self.model.wait_for(lambda request: "Busy" in request.prompt)
        daemon.send("dev", "Queued")
        self.attach("dev").wait_for("Begun")

    def test_a_new_assignee_says_what_it_waits_for_and_a_reset_ends_that(self):
        daemon = self.start(agents=[member("dev"), member("ops")])
        task = daemon.rpc("task.create", title="Paint", assignee="dev")["id"]
        daemon.turns("dev", finished=1)
        terminal = self.attach(task)
        terminal.wait_for("Paint")
        daemon.rpc("task.update", id=task, assignee="ops")
        self.assertIn("`bantou stop dev`", daemon.why("ops")["why"])
        daemon.rpc("agent.reset", agent="dev")
        terminal.wait_for("its session was reset")
        daemon.turns("ops", finished=1)

    def test_it_opens_the_session_of_a_fallback_that_has_taken_over(self):
        agents = [member("dev", "idle_cached", fallback={"runtime": "codex"})]
        daemon = self.start(agents=agents, session=SUBSCRIPTION)
        daemon.settled(daemon.send("dev", "First"))
        limit = f"[[error:429]] [[resets:{int(daemon.now()) + 3600}]]"
        self.model.script = lambda request: limit if request.api == "claude" else None
        last = daemon.settled(daemon.send("dev", "Second"))
        daemon.rpc("terminal.open", name="dev")
        [attached] = until(lambda: [t for t in daemon.turns() if t["id"] > last["id"]])
        self.assertEqual((attached["runtime"], attached["sessionId"]), ("codex", last["sessionId"]))

    def test_ctrl_c_gives_up_while_the_agent_is_not_ready(self):
        setup = f"touch {self.root}/begun; sleep 600"
        daemon = self.start(gitRoot=str(new_repo(self)), worktree={"setup": setup})
        daemon.send("dev", "Hello")
        until((self.root / "begun").exists)
        for _ in range(2):
            terminal = self.attach("dev")
            until(lambda t=terminal: t.modes != t.modes_before or t.process.poll() is not None)
            terminal.press("\x03")
            self.assertEqual(terminal.process.wait(PATIENCE), 0, terminal.printed)

    def test_it_outlasts_a_budget_a_pause_and_a_reload_and_is_counted_when_the_daemon_stops(self):
        daemon = self.start("idle_cached", budget={"total": {"tokens": 100}})
        daemon.send("dev", "Begun")
        daemon.turns(finished=1)
        waiting = daemon.send("dev", "Meanwhile")
        until(lambda: daemon.why("dev").get("waitsFor") == "budget")
        daemon.rpc("supervisor.pause")
        terminal, asked = self.attach("dev"), self.model.requests
        terminal.wait_for("Begun")
        daemon.configure({"agents": [member("ops")]})
        self.assertEqual(daemon.cli("reload").returncode, 0)
        self.enter(terminal, "By hand", lambda: any("By hand" in each.prompt for each in asked))
        [transcript] = daemon.workspace.glob("home/dev/.claude/projects/*/*.jsonl")
        until(lambda: b"echo: By hand" in transcript.read_bytes())

        self.assertEqual((daemon.stop(), terminal.process.wait(PATIENCE)), (0, 1))
        self.assertEqual((terminal.modes, daemon.processes()), (terminal.modes_before, []))
        daemon.start()
        attached = daemon.turns()[-1]
        self.assertEqual((attached["outcome"], attached["tokens"] >= 110), ("attached", True))
        self.assertEqual(daemon.rpc("message.get", number=waiting)["state"], "waiting")
        self.assertEqual(len(daemon.alerts("agent_removed")), 1)

    def test_a_compaction_by_hand_is_counted(self):
        daemon = self.start("idle_cached")
        daemon.settled(daemon.send("dev", "[[say:Begun]]"))
        terminal, before = self.attach("dev"), len(self.model.requests)
        terminal.wait_for("Begun")
        self.enter(terminal, "/compact", lambda: self.model.requests[before:])
        terminal.wait_for("Compacted")
        self.enter(terminal, "/exit", lambda: terminal.process.poll() is not None)
        asked = len(self.model.requests) - before
        self.assertIn(
            daemon.turns("dev", finished=2)[1]["tokens"], range(110, 110 * asked + 1, 110)
        )


class InAFleet(AttachTestCase, FleetTestCase):
    def test_an_agent_moves_only_once_it_is_handed_back_and_takes_the_operators_edits(self):
        self.with_remote()
        team = {"agents": [member("dev", "idle_cached")]}
        desk = self.daemon = self.host("desk", team).start()
        self.assertIn("a message places it", self.refusal("dev"))
        desk.settled(desk.send("dev", "[[say:Begun]]"))
        terminal = self.attach("dev")
        terminal.wait_for("Begun")
        rack = self.daemon = self.host("rack", team).start()
        self.assertIn("dev is on desk", self.refusal("dev"))

        rack.rpc("agent.pause", agent="dev")
        waiting = rack.send("dev", "[[bash:cat mine]]")
        desk.configure({"agents": [member("dev", "idle_cached", label="gpu")]})
        self.assertEqual(desk.cli("reload").returncode, 0)
        (desk.workspace / "worktree/dev/mine").write_text("By hand")
        self.assertEqual(rack.why("dev")["waitsFor"], "terminal")
        terminal.process.send_signal(signal.SIGHUP)
        until((rack.workspace / "worktree/dev/mine").exists)
        self.assertIn("there is no session yet", self.refusal("dev"))
        rack.rpc("agent.resume", agent="dev")
        self.assertEqual(rack.settled(waiting)["host"], "rack")
        self.assertIn("By hand", self.asked("cat mine")[-1].results[0])
