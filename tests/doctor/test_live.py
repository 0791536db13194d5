import re
import signal
import subprocess
import uuid
from pathlib import Path

import psutil

from tests.doctor.setups import DoctorTestCase
from tests.support.daemon import BIN
from tests.support.long import long
from tests.support.model import Reply
from tests.support.waiting import PATIENCE, until

REPORT = '[[tool:mcp__bantou__report {"kind": "done", "text": "here"}]]'


@long
class LiveTests(DoctorTestCase):
    def setUp(self):
        super().setUp()
        self.tmp = self.root / "tmp"
        self.tmp.mkdir()
        self.task = self.root / "task"
        self.task.write_text(REPORT)
        self.model.script = self.obedient_cap
        # The scratch daemon must follow none of these.
        env = {"WANMAN_URL": "http://127.0.0.1:1", "WANMAN_WORKSPACE": str(self.root / "theirs")}
        self.daemon = self.new_daemon(env={"TMPDIR": str(self.tmp), **env})

    def obedient_cap(self, request):
        """Takes the worker's command from its system prompt, as a real model would."""
        if "Start one worker" in request.prompt and not request.results:
            command = re.search(r"^mkdir -p .*&$", request.system, re.MULTILINE)[0]
            for blank, word in {
                "WORKER_ID": "probe",
                "UUID": uuid.uuid4(),
                "TASK_FILE": self.task,
            }.items():
                command = command.replace(blank, str(word))
            return Reply(bash=command)
        return None

    def live(self, **session):
        self.daemon.configure({"session": session})
        found = self.doctor(self.daemon, "--live")
        self.assertEqual(self.processes(), [])
        return {check[5:]: text for check, text in found.items() if check.startswith("live ")}

    def processes(self):
        found = psutil.process_iter(["cwd"])
        return [p for p in found if Path(p.info["cwd"] or "/").is_relative_to(self.tmp)]

    def test_a_kick_a_resume_and_a_workers_report_pass(self):
        steps = self.live(allowedTools=["Bash"], extraArgs=["--model", "claude-haiku-4-5"])
        self.assertEqual(list(steps), ["start", "kick", "resume", "worker", "report"])
        self.assertEqual(self.failed, set())
        self.assertIn("on claude-haiku-4-5", steps["kick"])
        self.assertIn("in acceptEdits mode", steps["worker"])
        self.assertIn(
            "worker probe から done: here", "".join(r.prompt for r in self.model.requests)
        )
        self.assertEqual(list(self.tmp.glob("bantou-doctor-*")), [])
        self.assertFalse(self.daemon.workspace.exists())

    def test_a_mode_that_denies_the_workers_start_fails_that_step(self):
        for mode in "manual", "auto":
            steps = self.live(permissionMode=mode)
            self.assertEqual(self.failed, {"live worker"})
            self.assertRegex(steps["worker"], f"{mode} mode denied Bash: mkdir .*allowedTools")
        kept = Path(re.search(r"kept in (\S+)", steps["worker"])[1])
        self.assertEqual({path.name for path in kept.iterdir()}, {"daemon.log", "workspace"})

    def test_no_login_fails_the_kick(self):
        steps = self.live(env={"ANTHROPIC_API_KEY": ""})
        self.assertEqual(list(steps), ["start", "kick"])
        self.assertRegex(steps["kick"], "^fail .*logged out.* -> run `claude` and /login")

    def test_a_worker_without_a_login_is_quoted(self):
        token = {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "made-up-token"}
        steps = self.live(allowedTools=["Bash"], env=token)
        self.assertRegex(steps["worker"], "^fail .*without a report.*Not logged in.*OAUTH_TOKEN")

    def test_an_interrupted_doctor_leaves_no_worker(self):
        self.task.write_text("[[wait:never]]")
        self.daemon.configure({"session": {"allowedTools": ["Bash"]}})
        doctor = self.spawn()
        self.model.wait_for("never")
        doctor.send_signal(signal.SIGTERM)
        self.assertEqual(doctor.wait(PATIENCE), 130)
        self.assertEqual(self.processes(), [])

    def test_a_killed_doctor_leaves_no_daemon(self):
        self.model.script = lambda request: "[[wait:never]]"
        doctor = self.spawn()
        self.model.wait_for("self-test")
        self.assertTrue(self.processes())
        doctor.kill()
        until(lambda: not self.processes(), "the scratch daemon to stop")

    def spawn(self):
        command = [
            BIN / "bantou",
            "doctor",
            "--live",
            "--config",
            self.daemon.config_path,
        ]
        doctor = subprocess.Popen(command, env=self.daemon.env, stdout=subprocess.DEVNULL)
        self.addCleanup(doctor.wait)
        self.addCleanup(doctor.terminate)
        return doctor
