import re
import subprocess
import uuid

from tests.support.clis import CLAUDE
from tests.support.daemon import Center, DaemonTestCase
from tests.support.model import Reply
from tests.support.waiting import until

SUBAGENT = (
    '[[tool:Agent {"description": "help", "prompt": "a subagent", "run_in_background": false}]]'
)
USERS_OWN = "the user's own"
PRICE = 0.0006
"""Of one request to the stand-in, as claude prices its default model."""


class WorkerTests(DaemonTestCase):
    def begin(self, task, **config):
        self.session = str(uuid.uuid4())
        self.task = self.root / "task"
        self.task.write_text(task)
        self.model.script = self.obedient_cap
        self.center = Center(self.start({"session": {"allowedTools": ["Bash"]}, **config}))

    def obedient_cap(self, request):
        """Follows its system prompt, and what it is told of a stopped worker."""
        resume = re.search(r"`(--resume \S+)`", request.prompt)
        if request.results or not (resume or request.prompt == "start a worker"):
            return None
        command = re.search(r"^mkdir -p .*&$", request.system, re.MULTILINE)[0]
        blanks = {
            "--session-id UUID": resume[1] if resume else f"--session-id {self.session}",
            "WORKER_ID": "w1",
            "TASK_FILE": str(self.task),
        }
        for blank, word in blanks.items():
            command = command.replace(blank, word)
        return Reply(bash=command)

    def wait_for_the_workers_to_end(self):
        def is_worker(process):
            return process.info["cwd"].startswith(str(self.daemon.workspace / "workers"))

        until(lambda: not any(map(is_worker, self.daemon.processes())), "the workers to end")

    def assert_the_ledger_is_right(self):
        ours = [each for each in self.model.requests if each.prompt != USERS_OWN]
        expected = ("cap:a", 100 * len(ours), 10 * len(ours), round(PRICE * len(ours), 6))

        def counted():
            [line] = self.daemon.rpc("usage.summary")["lines"]
            return line["key"], line["inputTokens"], line["outputTokens"], round(line["usd"], 6)

        until(lambda: not any(self.daemon.workspace.glob("worker-hooks/notes/*")), "the count")
        self.assertEqual(counted(), expected)

    def test_a_worker_is_counted_once_though_the_daemon_was_down_and_the_user_is_not(self):
        self.begin(f"[[bash:true]] [[wait:down]] {SUBAGENT} [[bash:true]]")
        self.center.ask("a", "start a worker")
        self.model.wait_for(lambda request: "wait:down" in request.prompt and request.step)
        until(lambda: self.daemon.rpc("budget.get")["today"]["tokens"] == 330, "a live count")
        self.assertAlmostEqual(self.daemon.rpc("budget.get")["today"]["usd"], 3 * PRICE)
        self.daemon.kill()
        self.model.release("down")
        self.wait_for_the_workers_to_end()
        env = self.daemon.env | self.daemon.config["session"]["env"]
        by_hand = [CLAUDE, "-p", "--resume", self.session, USERS_OWN]
        where = self.daemon.workspace / "workers/w1"
        subprocess.run(
            by_hand, cwd=where, env=env, input=b"", capture_output=True, check=True, timeout=90
        )
        self.daemon.start()
        self.assertEqual(len(self.model.requests), 8)
        self.assert_the_ledger_is_right()

        # Without the instructions' flags, from another directory, and into a fork.
        again = f"{CLAUDE} -p --resume {self.session}"
        self.center.ask(
            "a", f"[[bash:{again} one < /dev/null; {again} --fork-session two < /dev/null]]"
        )
        self.assertEqual(len(self.model.requests), 12)
        self.assert_the_ledger_is_right()

    def test_a_compaction_is_counted_although_it_leaves_no_answer(self):
        self.begin("")
        run = f"{CLAUDE} -p < /dev/null"
        session = self.session
        self.center.ask(
            "a", f"[[bash:{run} --session-id {session} hi; {run} --resume {session} /compact]]"
        )
        self.assertGreater(len(self.model.requests), 3)
        self.assert_the_ledger_is_right()

    def test_a_budget_stops_a_worker_between_requests_and_its_cap_resumes_it(self):
        task = "[[wait:go]] [[bash:touch kept]] [[loop]]"
        self.begin(task, budget={"perAgentPerDay": {"tokens": 1000}})
        self.center.ask("a", "start a worker")
        self.model.release("go")
        until(lambda: self.daemon.why("a")["queued"], "the cap's notice")
        self.wait_for_the_workers_to_end()
        self.assert_the_ledger_is_right()
        self.assertIn("workers of a were stopped", self.daemon.alerts("budget")[-1]["text"])

        self.task.write_text("carry on")
        self.daemon.rpc("budget.set", perAgentPerDay={"tokens": 1_000_000})
        self.assertEqual(self.center.reply()["worker_id"], "w1")
        self.assertIn(task, self.model.wait_for("carry on").prompts)
        self.wait_for_the_workers_to_end()
        self.assert_the_ledger_is_right()
        self.assertEqual(self.daemon.alerts("budget"), [])

    def test_a_worker_that_can_no_longer_ask_is_terminated(self):
        self.begin("[[wait:go]] [[bash:sleep 0.2]] [[loop]]", budget={"perDay": {"tokens": 300}})
        self.center.ask("a", "start a worker")
        self.model.wait_for("wait:go")
        self.daemon.stop()
        # It takes another port.
        self.daemon.start()
        self.model.release("go")
        self.wait_for_the_workers_to_end()
        self.assertEqual(self.daemon.why("a")["queued"], 1)
