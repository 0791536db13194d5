import contextlib
import json
import os
import pty
import re
import signal
import subprocess
import sys
import threading

from tests.missions.fixture import MissionTestCase, bash
from tests.runtimes.test_acp import AGENT as ACP_AGENT
from tests.support.daemon import ROOT, member
from tests.support.git import commit, git, write
from tests.support.waiting import PATIENCE

GOAL = "Write a note"


def small_team(request):
    """The lead hands out one task, and its assignee writes a note."""
    if "A new mission" in request.prompt:
        return bash("bantou task create 'A <b>note</b>' --assign dev")
    if request.agent == "dev":
        task = re.search(r'"taskId":"([\w-]+)"', request.prompt)[1]
        return "[[wait:dev]]" + bash(
            "echo Hello > output/note.md", f"bantou task done {task} Wrote"
        )
    return bash()


class Run(MissionTestCase):
    def left(self, name):
        (path,) = self.project.glob(f"deliverables/write-a-note-*/{name}")
        return path.read_text()

    def test_it_stops_at_ctrl_c_and_carries_on_to_the_deliverables(self):
        self.model.script = small_team
        process = self.spawn(
            "run", GOAL, "--keep", "--no-brain", "--poll", "5", start_new_session=True
        )
        self.model.wait_for(lambda request: request.agent == "dev", PATIENCE)
        os.killpg(process.pid, signal.SIGINT)
        self.assertIn("Run it again to carry on", self.ends_with(130, process))
        self.assertIn("is in_progress (dev)", self.left("report.md"))

        self.model.release("dev")
        said = self.bantou(0, "run", GOAL)
        self.assertNotIn("Open:", said)

        self.assertRegex(said, r"dev's turn completed \[\$0\.\d+, [\d,]+ tokens")
        self.assertEqual(self.left("dev/note.md"), "Hello\n")
        self.assertIn(r"| A \<b>note\</b> | done | dev | Wrote |", self.left("report.md"))
        self.assertEqual(len(json.loads(self.left("tasks.json"))), 1)
        self.assertEqual(list((self.root / "home").rglob("SKILL.md")), [])

    def test_commits_that_never_land_leave_it_stuck_whatever_the_lead_claims(self):
        git(self.project, "init")
        commit(self.project, {"a.txt": "a"})
        git(self.project, "switch", "--detach")

        def boss(request):
            if "A new mission" not in request.prompt:
                return bash()
            complete = re.search(r"`(bantou initiative update [^`]+)`", request.prompt)[1]
            return bash("echo b > a.txt", "git commit -am Change", complete)

        self.model.script = boss
        self.configure(agents=[member("boss")], gitRoot=str(self.project))
        said = self.bantou(3, "run", GOAL)
        self.assertIn("2 reminders changed nothing", said)
        self.assertRegex(said, r"Open: boss has commits that have not landed \(a.txt\)")
        self.assertEqual(sum("gone quiet" in each.prompt for each in self.model.requests), 2)

        self.model.script = lambda request: bash()
        process = self.spawn("run", GOAL, "--infinite")
        self.wait_until(lambda: "stuck, and staying up" in self.said, process)
        process.terminate()
        self.ends_with(130, process)

    def test_an_agent_that_keeps_failing_leaves_it_stuck(self):
        git(self.project, "init")
        commit(self.project, {"a.txt": "a"})
        self.configure(
            worktree={"setup": 'test -z "$WANMAN_AGENT_NAME" || { echo no compiler; false; }'}
        )
        self.assertIn("mend worktree.setup", self.bantou(1, "run", GOAL))
        said = self.bantou(3, "run", GOAL, "--check", "true", "--error-limit", "2")
        self.assertRegex(said, r"Stuck: lead has failed \d times in a row: .*no compiler")
        self.assertIn("Open: The goal, which the lead has not called reached", said)

    def test_the_budget_binds_codex_and_spans_runs(self):
        self.model.script = lambda request: "[[bash:true]][[loop]]"
        arguments = ("run", GOAL, "--runtime", "codex", "--codex-speed", "fast")
        said = self.bantou(4, *arguments, "--budget", "0.001")
        self.assertIn("Over budget: the total budget of $0.001 is used up (where a CLI", said)
        calls = len(self.model.requests)
        self.bantou(4, *arguments)
        self.assertEqual(len(self.model.requests), calls)
        self.bantou(4, *arguments, "--budget", "0.02")
        self.assertGreaterEqual(json.loads(self.left("outcome.json"))["spent"]["tokens"], 5000)

    def test_it_runs_any_acp_agent_by_its_command(self):
        self.assertIn("`--acp` gives it", self.bantou(1, "run", GOAL, "--runtime", "acp"))
        program = self.root / "agent.py"
        program.write_text(ACP_AGENT % "")
        self.bantou(3, "run", GOAL, "--acp", f"{sys.executable} {program}")
        self.assertIn("75,000 tokens", self.left("report.md"))

    def test_a_request_is_approved_in_the_terminal(self):
        touch = f'python3 -c \'open("{self.root}/allowed", "w")\''
        self.model.script = lambda request: bash(touch)
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        process = self.spawn("run", GOAL, "--loops", "1", stdin=theirs, stderr=theirs)
        os.close(theirs)

        def answer():
            shown = b""
            with contextlib.suppress(OSError):
                while chunk := os.read(ours, 4096):
                    shown += chunk
                    if b"Allow it?" in shown:
                        shown = b""
                        os.write(ours, b"y\n")

        operator = threading.Thread(target=answer, daemon=True)
        operator.start()
        self.assertIn("the turns that --loops 1 allows", self.ends_with(4, process))
        operator.join(PATIENCE)
        self.assertTrue((self.root / "allowed").exists())


class Embedding(MissionTestCase):
    def python(self, *arguments):
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=self.project,
            env=self.env,
            capture_output=True,
            text=True,
            timeout=PATIENCE * 2,
        )
        self.assertEqual((done.returncode, done.stderr), (0, ""), done.stdout)
        return done.stdout

    def test_the_example_of_run(self):
        self.model.script = small_team
        self.model.release("dev")
        said = self.python(ROOT / "examples/run_a_goal.py", GOAL, self.config)
        self.assertIn("1 of 1 tasks are done", said)
        self.assertIn("Done: ", said)

    def test_the_example_of_the_daemon(self):
        self.configure(
            agents=[member("dev")],
            rpc={"port": 0},
            broker={"port": 0, "discovery": "off"},
            mcp={"port": 0},
        )
        said = self.python(ROOT / "examples/embed_the_daemon.py", self.config, "dev", "[[say:Hi]]")
        self.assertIn("completed Hi", said)

    def test_hooks_stop_a_mission_and_a_host_can_run_another(self):
        self.model.script = lambda request: "[[wait:never]]"
        host = f"""
import sys
import bantou_tx
assert "twisted" not in sys.modules

async def enough(context):
    return context.client.context_get("seen")["value"] == "yes"

def mark(context):
    context.client.context_set("seen", "yes")

options = dict(config={str(self.config)!r}, poll=0.05)
print(bantou_tx.run("One", after_healthy=mark, should_stop=enough, **options).ending)
try:
    bantou_tx.run("Two", after_poll=lambda context: 1 / 0, **options)
except ZeroDivisionError:
    print("raised")
"""
        write(self.project, {"host.py": host})
        self.assertEqual(self.python("host.py"), "stopped\nraised\n")
