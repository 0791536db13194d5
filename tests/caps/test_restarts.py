import json
import subprocess
import uuid

from tests.support.clis import CLAUDE
from tests.support.daemon import Center, DaemonTestCase
from tests.support.waiting import is_alive, until


class RestartTests(DaemonTestCase):
    def state(self, cap="a"):
        return json.loads((self.daemon.workspace / "caps" / cap / "state.json").read_text())

    def begin(self, **options):
        """A cap with a session, in mid-turn."""
        self.center = Center(self.start({"session": {"allowedTools": ["Bash"]}}, **options))
        self.session = self.center.ask("a", "first")["session_id"]
        self.center.kick("a", "[[bash:test -e began || (touch began; sleep 600)]] [[say:k0]]")
        until((self.daemon.workspace / "caps/a/began").exists)

    def test_after_a_kill_every_kick_is_answered_once_and_in_order(self):
        self.begin()
        for number in (1, 2, 3):
            self.center.kick("a", f"[[say:k{number}]]")
        old = [process.pid for process in self.daemon.processes()]
        self.assertGreater(len(old), 1)
        self.daemon.kill()
        self.daemon.start()
        self.assertEqual(list(filter(is_alive, old)), [])
        replies = [self.center.reply() for _ in range(4)]
        self.assertEqual([reply["result_text"] for reply in replies], ["k0", "k1", "k2", "k3"])
        self.assertEqual({reply["session_id"] for reply in replies}, {self.session})
        self.assertEqual(self.center.status()["a"]["queued"], 0)
        self.assertIn("first", self.model.wait_for("cut off when the daemon died").prompts)

    def test_a_busy_claude_does_not_outlive_the_daemon(self):
        self.begin()
        self.daemon.kill()
        until(lambda: not self.daemon.processes(), "claude and its command to end")

    def test_a_turn_cut_off_too_long_ago_fails(self):
        self.begin(movable_clock=True)
        self.center.kick("a", "[[say:k1]]")
        self.daemon.kill()
        until(lambda: not self.daemon.processes())
        self.daemon.advance(36 * 60)
        self.daemon.start()
        late, following = self.center.reply(), self.center.reply()
        self.assertEqual((late["type"], late["ok"]), ("cap_result", False))
        self.assertEqual(late["error"], "前回の実行が終了しないまま server が落ちた")
        self.assertEqual(following["result_text"], "k1")
        self.assertIn("孤児回収: killed=0 failed=1 error=0", self.daemon.log)

    def test_a_long_turn_counts_from_when_it_was_cut_off(self):
        self.daemon = self.new_daemon({"session": {"resumeWithinMs": 120_000}}, movable_clock=True)
        center = Center(self.daemon.start())
        center.kick("a", "[[wait:go]] [[say:done]]")
        self.model.wait_for("done")
        for _ in range(4):
            self.daemon.advance(50)
            center.poll()
        self.daemon.kill()
        self.model.release("go")
        self.daemon.start()
        self.assertEqual(center.reply()["result_text"], "done")

    def test_a_shutdown_is_no_attempt_and_the_turn_goes_on(self):
        self.center = Center(self.start())
        self.center.kick("a", "[[wait:go]] [[say:done]]")
        for times in range(1, 5):
            until(lambda times=times: len(self.model.requests) >= times)
            self.assertEqual(self.daemon.stop(), 0)
            self.assertEqual(self.daemon.processes(), [])
            self.assertEqual(self.state()["last_error"], "server 終了により中断")
            self.daemon.start()
        self.model.release("go")
        self.assertEqual(self.center.reply()["result_text"], "done")

    def test_a_workspace_of_the_original_carries_on_and_only_its_orphan_is_ended(self):
        self.daemon = daemon = self.new_daemon()
        session = str(uuid.uuid4())
        folder = daemon.workspace / "caps" / "a"
        (folder / "logs").mkdir(parents=True)
        (folder / "state.json").write_text(json.dumps({"session_id": session, "state": "running"}))
        (daemon.workspace / "caps" / "b").mkdir()
        (daemon.workspace / "caps" / "b" / "state.json").write_text("{")
        orphan = subprocess.Popen(
            [CLAUDE, "-p", "--session-id", session, "--", "earlier [[wait:never]]"],
            cwd=folder,
            env=daemon.env | daemon.config["session"]["env"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        )
        bystander = subprocess.Popen(
            ["sh", "-c", "read _", "--resume", session], stdin=subprocess.PIPE
        )
        self.addCleanup(bystander.communicate)
        self.model.wait_for("earlier")
        until(lambda: list((self.root / "home").glob(f".claude/projects/*/{session}.jsonl")))

        center = Center(daemon.start())
        self.assertIsNotNone(orphan.wait(30))
        self.assertIsNone(bystander.poll())
        self.assertIn("孤児回収: killed=1 failed=0 error=1", daemon.log)
        self.assertEqual(self.state()["last_error"], "起動時に孤児プロセスを回収")
        self.assertEqual(center.ask("a", "go on")["session_id"], session)
