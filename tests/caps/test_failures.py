import json
import os
import signal

from tests.agents.test_guards import SUBSCRIPTION
from tests.support.clis import CLAUDE
from tests.support.daemon import Center, DaemonTestCase
from tests.support.waiting import until


class FailureTests(DaemonTestCase):
    def center(self, movable_clock=False, **session):
        return Center(self.start({"session": session}, movable_clock=movable_clock))

    def state(self):
        return json.loads((self.daemon.workspace / "caps/a/state.json").read_text())

    def test_a_timeout_is_retried_with_a_note_under_a_fresh_id_and_then_fails(self):
        center = self.center(movable_clock=True, timeoutMs=40_000)
        center.kick("a", "[[wait:never]]")
        for attempt in (1, 2):
            until(lambda attempt=attempt: len(self.model.requests) == attempt)
            center.poll()
            self.daemon.advance(41)
        reply = center.reply()
        self.assertEqual((reply["error"], reply["reason"]), ("タイムアウト (40000ms)", "timed_out"))
        self.assertEqual((self.state()["state"], self.state()["retries"]), ("failed", 1))
        self.assertIn("再試行 1/1: タイムアウト (40000ms)", self.daemon.log)
        self.assertIn("ran out of time", self.model.requests[1].prompt)
        self.assertEqual(len({turn["sessionId"] for turn in self.daemon.turns()}), 2)
        self.assertEqual(self.daemon.processes(), [])

    def test_the_timeout_is_per_turn_and_not_per_process(self):
        center = self.center(movable_clock=True, timeoutMs=40_000)
        center.ask("a", "one")
        self.daemon.advance(50)
        self.assertTrue(center.ask("a", "two")["ok"])
        self.assertEqual(self.daemon.outcomes(), ["completed", "completed"])

    def test_a_turn_that_goes_silent_is_noticed(self):
        center = self.center(movable_clock=True, silenceMs=30_000, maxRetries=0)
        center.kick("a", "[[wait:never]]")
        self.model.wait_for("never")
        until(lambda: self.daemon.advance(31) or center.poll())
        self.assertIn("printed nothing", center.reply()["error"])

    def test_a_missing_claude_is_retried_and_then_named(self):
        reply = self.center(claude="/no/such/claude").ask("a", "go")
        self.assertTrue(reply["error"].startswith("claude を起動できない: "))
        self.assertEqual((reply["reason"], self.state()["retries"]), ("cannot_start", 1))
        self.assertIsInstance(reply["session_id"], str)

    def test_a_claude_that_gives_up_is_not_run_again(self):
        center = self.center(extraArgs=["--no-such-flag"])
        self.assertIn("--no-such-flag", center.ask("a", "go")["error"])
        self.assertEqual(self.daemon.outcomes(), ["exited"])

    def test_an_exit_code_or_garbage_is_reported_in_bantous_words(self):
        center = self.center(claude=self.script('[ -e seen ] && exit 3; touch seen; echo "?"'))
        self.assertEqual(center.ask("a", "go")["error"], "応答が成功として読み取れない")
        self.assertEqual(center.ask("a", "go")["error"], "終了コード 3")

    def test_a_claude_that_is_killed_three_times_makes_a_dead_letter(self):
        center = self.center()
        center.kick("a", "[[wait:never]]")
        for attempt in (1, 2, 3):
            until(lambda attempt=attempt: len(self.model.requests) >= attempt)
            for process in self.daemon.processes():
                os.kill(process.pid, signal.SIGKILL)
        self.assertEqual(center.reply()["reason"], "crashed")
        self.assertIn("dead_letter", [message["type"] for message in self.daemon.inbox()])
        self.assertEqual(center.ask("a", "[[say:well]]")["result_text"], "well")

    def test_a_claude_that_is_killed_as_it_starts_is_run_again(self):
        center = self.center(claude=self.script("[ -e seen ] && exit 3; touch seen; kill -9 $$"))
        center.ask("a", "go")
        self.assertEqual(self.daemon.outcomes(), ["crashed", "exited"])

    def test_the_log_says_why_a_command_failed(self):
        center = self.center()
        center.command("resume_worker", worker_id="w", prompt="go")
        self.assertIn(f"エラー: resume_worker: {center.reply()['message']}", self.daemon.log)

    def test_a_lost_session_is_replaced_however_slowly_claude_starts(self):
        slow = self.script(f'[ -e slow ] && sleep 4; exec {CLAUDE} "$@"')
        center = self.center(claude=slow, warm={"max": 0})
        lost = center.ask("a", "one")["session_id"]
        until(lambda: not self.daemon.processes())
        [transcript] = (self.root / "home").rglob(f"{lost}.jsonl")
        transcript.unlink()
        (self.daemon.workspace / "caps/a/slow").touch()
        reply = center.ask("a", "[[say:afresh]]")
        self.assertEqual((reply.get("result_text"), self.state()["state"]), ("afresh", "idle"))
        self.assertNotEqual(reply["session_id"], lost)

    def test_a_kick_that_merely_waits_is_no_failure(self):
        center = self.center(**SUBSCRIPTION)
        center.kick("a", "[[wait:go]]")
        self.model.wait_for("go")
        self.daemon.rpc("agent.pause", agent="a")
        center.kick("b", f"[[error:429]] [[resets:{int(self.daemon.now()) + 3600}]]")
        self.assertEqual(self.daemon.outcomes(finished=2), ["paused", "usage_limit"])
        for line in center.status().values():
            self.assertEqual((line["state"], line.get("last_error")), ("idle", None))
