import json
import signal

from tests.cli.running import CliTestCase, Pipe
from tests.support.daemon import member
from tests.support.git import git, new_repo
from tests.support.waiting import PATIENCE, is_alive, until

ASKS = {"session": {"permissionMode": "manual"}}


class KickTests(CliTestCase):
    def test_the_result_is_on_stdout_and_progress_on_stderr(self):
        self.start()
        repo = new_repo(self, {"src/a.txt": "from the repo\n"})
        git(repo, "branch", "side")
        prompt = "[[bash:cat src/a.txt]] [[say:all done]]"
        code, out, err = self.call("kick a - --repo . --branch side", prompt, cwd=repo / "src")
        work = self.daemon.workspace / "caps" / "a"
        self.assertEqual((code, out), (0, "all done\n"), err)
        self.assertEqual(
            err, f"  > Bash: cat src/a.txt\n    from the repo\nThe work is in {work}\n"
        )
        self.assertEqual(git(work, "branch", "--show-current"), "side")

        self.assertEqual(self.json("kick a again")["path"], str(work))
        self.assertRegex(self.out("status"), r"a +idle")
        self.assertRegex(self.out("logs a"), r"(?s)cat src/a.txt.*all done.*human: again")
        events = [json.loads(line) for line in self.out("logs a -n 1 --json").splitlines()]
        self.assertEqual({event["turn"] for event in events}, {2})
        self.assertRegex(self.out("turns a"), r"1 +cap:a .* completed +220 +\$.* all done")
        self.assertRegex(self.out("usage"), r"(?s)cap:a +2 +300 +30 .*its workers'")
        self.assertIn("bantou-server", self.out("peers"))
        self.assertFails("kick b hi --repo ./nowhere", "git clone", str(self.root / "nowhere"))
        self.assertFails("kick a/b hi", "letters, digits")

    def test_another_repository_or_branch_than_the_caps_own_is_refused(self):
        daemon = self.start()
        repo, other = new_repo(self), new_repo(self)
        git(repo, "branch", "side")
        # Both are taken before either has cloned.
        daemon.rpc("supervisor.pause")
        first = {"cap": "a", "prompt": "hi", "repo": str(repo), "idempotencyKey": "first"}
        queued = daemon.rpc("cap.kick", **first)
        second = daemon.rpc("cap.kick", cap="a", prompt="hi", repo=str(other))
        daemon.rpc("supervisor.resume")
        self.assertEqual(daemon.settled(queued["number"])["outcome"], "completed")
        self.assertIn(f"not {other}", daemon.settled(second["number"])["story"])

        self.assertFails(f"kick a hi --repo {other}", f"a clone of {repo}", "give a new name")
        self.assertFails(f"kick a hi --repo {repo} --branch side", 'not cloned at "side"')
        self.assertFails("kick b hi --branch side", "needs a repository")
        self.assertEqual(len(daemon.turns()), 2)

        work, branch = daemon.workspace / "caps" / "a", git(repo, "branch", "--show-current")
        git(work, "switch", "-qc", "its-own")
        self.assertIn("echo", self.out(f"kick a hi --repo file://{repo}/.git --branch {branch}"))
        git(work, "remote", "set-url", "origin", "https://me:hunter2@example.invalid/a/b.git")
        self.assertEqual(daemon.rpc("cap.kick", **first), queued)
        self.assertFails(f"kick a hi --repo {repo}", "of https://example.invalid/a/b.git")
        daemon.rpc("supervisor.pause")
        daemon.rpc("cap.kick", cap="a", prompt="hi", repo="git@example.invalid:a/b")

    def test_no_claude_is_one_line(self):
        self.start({"session": {"claude": str(self.root / "absent"), "maxRetries": 0}})
        self.assertFails("kick a hi", "absent", "install Claude Code")

    def test_no_login_is_one_line(self):
        self.start({"session": {"env": {"ANTHROPIC_API_KEY": ""}}})
        self.assertFails("kick a hi", "not logged in", "/login", "stays queued")
        self.assertEqual(self.daemon.why("a")["queued"], 1)
        self.assertFails("kick a again", "not logged in")
        self.assertEqual(len(self.daemon.alerts("logged_out")), 1)

    def test_a_kick_says_once_what_it_waits_for_and_rides_out_a_restart(self):
        self.start()
        self.out("pause")
        kick = self.spawn("kick a [[say:back]]")
        progress = Pipe(kick, kick.stderr)
        progress.wait_for("paused by the operator")
        self.daemon.kill()
        progress.wait_for("gone away")
        self.daemon.start()
        self.out("resume")
        self.assertEqual((kick.wait(PATIENCE), kick.stdout.read()), (0, "back\n"))
        self.assertEqual(progress.text.count("paused by the operator"), 1)

    def test_ctrl_c_leaves_the_kick_running_until_it_is_stopped(self):
        self.start()
        # A suite that runs in the background ignores SIGINT, and its children would too.
        self.addCleanup(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        kick = self.spawn("kick a '[[bash:echo begun]] [[wait:never]]'")
        progress = Pipe(kick, kick.stderr)
        progress.wait_for("begun")
        kick.send_signal(signal.SIGINT)
        self.assertEqual(kick.wait(PATIENCE), 130)
        self.assertIn("`bantou stop a`", progress.text)
        self.assertIn("running turn 1", self.out("why a"))
        self.assertEqual(self.out("stop a"), "Stopped a.\n")
        self.assertEqual(self.daemon.outcomes(finished=1), ["stopped"])
        self.assertIn("not running", self.out("stop a --workers"))

    def test_status_lists_a_detached_worker_and_stop_ends_it(self):
        self.start({"session": {"allowedTools": ["Bash"]}})
        self.out("kick a '[[bash:setsid sleep 600 > /dev/null 2>&1 & echo $! > pid]]'")
        pid = int((self.daemon.workspace / "caps" / "a" / "pid").read_text())
        self.assertRegex(self.out("status"), f"a +{pid} +.*sleep 600")
        self.assertIn("ended: 1", self.out("stop a --workers"))
        self.assertFalse(is_alive(pid))

    def test_following_the_logs_rides_out_a_restart(self):
        self.start()
        self.out("kick a first")
        logs = self.spawn("logs a -f")
        printed = Pipe(logs, logs.stdout)
        printed.wait_for("The turn completed.")
        self.daemon.stop()
        self.daemon.start()
        self.out("kick a second")
        printed.wait_for("echo: second")
        self.assertEqual(printed.text.count("echo: first"), 1)


class ApprovalTests(CliTestCase):
    def pending(self):
        return until(lambda: self.daemon.rpc("approval.list")["approvals"])[0]["id"]

    def test_a_terminal_is_asked_and_always_makes_a_rule(self):
        self.start(ASKS)
        screen = self.on_terminal("kick a '[[bash:touch one]] [[bash:touch two]]'")
        prompt = "\r\nAlways would cover this very command.\r\nAllow it? [y]es, [n]o, [a]lways: "
        screen.wait_for(f"command: touch one{prompt}")
        screen.press("always\r")
        screen.wait_for(f"command: touch two{prompt}")
        screen.press("n\r")
        screen.wait_for("The work is in")
        work = self.daemon.workspace / "caps" / "a"
        self.assertEqual([(work / name).exists() for name in ("one", "two")], [True, False])
        self.assertIn("denied   Bash: touch two", self.out("turn 1"))
        self.assertRegex(self.out("approvals rules"), "1 +cap:a +Bash +touch one +allow")
        self.out("approvals forget 1")
        self.assertEqual(self.out("approvals rules"), "No rules.\n")

    def test_a_request_may_be_answered_elsewhere(self):
        self.start(ASKS)
        screen = self.on_terminal("kick a '[[bash:touch one]] [[bash:touch two]]'")
        screen.wait_for("Allow it?")
        self.assertIn("command: touch one", self.out("approvals"))
        self.assertIn("`bantou approvals`", self.out("inbox"))
        self.out(f"approve {self.pending()}")
        screen.wait_for("answered elsewhere")
        self.out(f"deny {self.pending()} not today")
        screen.wait_for("failed: not today")
        self.assertEqual(screen.process.wait(PATIENCE), 0)
        self.assertTrue((self.daemon.workspace / "caps" / "a" / "one").exists())

    def test_a_question_takes_an_options_number(self):
        self.start(ASKS)
        options = [{"label": label, "description": "A colour"} for label in ("Red", "Blue")]
        question = {"question": "Which?", "header": "Paint", "options": options}
        asked = json.dumps({"questions": [question | {"multiSelect": False}]})
        screen = self.on_terminal(["kick", "a", f"[[tool:AskUserQuestion {asked}]]"])
        screen.wait_for("Your answer")
        self.assertIn(b"2. Blue", screen.printed)
        screen.press("2\r")
        screen.wait_for("The work is in")
        self.assertIn("Blue", self.model.requests[-1].results[-1])


class TeamTests(CliTestCase):
    def test_a_stopped_agents_mail_is_retried_from_the_inbox(self):
        self.start({"agents": [member("dev", runtime="codex")]})
        self.out("send dev '[[wait:gate]] [[say:finished]]'")
        self.model.wait_for("[[wait:gate]]")
        self.assertEqual(self.out("stop dev"), "Stopped dev.\n")
        (notice,) = until(self.daemon.inbox)
        self.assertIn("stopped by the operator", self.out("inbox"))
        self.assertIn("from cli to dev", self.out("inbox --dead"))
        self.out("pause dev")
        self.out(f"retry {notice['number']}")
        self.assertIn("paused", self.out("why dev"))
        self.model.release("gate")
        self.out("resume dev")
        self.assertEqual(self.daemon.outcomes(finished=2), ["stopped", "completed"])
        usage = self.out("usage --by model")
        self.assertIn("no price", usage)
        self.assertNotIn("$", usage)
