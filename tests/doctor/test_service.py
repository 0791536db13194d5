import json
import os
import plistlib
import re
import subprocess
from pathlib import Path

from tests.support.daemon import Daemon, DaemonTestCase, member
from tests.support.programs import needs
from tests.support.waiting import PATIENCE, until


class ServiceTests(DaemonTestCase):
    def setUp(self):
        super().setUp()
        self.project = self.root / """my 100%h "$HOME" it's\\ チーム"""
        self.home = self.project / "home"
        self.bin = self.project / "bin"
        self.bin.mkdir(parents=True)
        env = {
            "PATH": f"{self.bin}:.:{os.environ['PATH']}",
            "ANTHROPIC_API_KEY": "made-up-key",
            "TEAM_GOAL": "made-up-goal",
        }
        config = {"agents": [member("dev")], "goal": "${TEAM_GOAL}"}
        self.daemon = Daemon(self.project, self.model, config, env=env)
        del self.daemon.env["GIT_CONFIG_NOSYSTEM"]
        self.addCleanup(self.daemon.close)

    def service(self, format, *arguments):
        done = self.daemon.cli("service", "--format", format, "--json", *arguments)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertNotIn("made-up", done.stdout)
        return json.loads(done.stdout)

    @needs("systemd-analyze")
    def test_systemd_reads_the_unit_as_it_is_meant(self):
        self.daemon.configure({"workspaceRoot": "relative"})
        path = self.service("systemd")["path"]
        self.assertEqual(
            path, f"{self.home}/.config/systemd/user/bantou-my-100-h-HOME-it-s.service"
        )
        env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.root),
            "XDG_RUNTIME_DIR": str(self.root),
        }

        def verify(**more):
            command = ["systemd-analyze", "--user", "verify", path]
            return subprocess.run(command, env=env | more, capture_output=True, text=True)

        quiet = verify()
        self.assertEqual(quiet.returncode, 0, quiet.stderr)
        self.assertNotIn("bantou", quiet.stderr)
        # At this level it prints each setting as it has parsed it.
        parsed = verify(SYSTEMD_LOG_LEVEL="debug").stdout
        self.assertIn(f"Environment: PATH={self.bin}:/", parsed)
        self.assertIn(f"WorkingDirectory: {self.project}\n", parsed)
        self.assertIn("KillMode: process", parsed)
        quoted = re.search(r'Command Line: .* bantou_tx --config "(.*)"', parsed)[1]
        argument = re.sub(r"\\(.)", r"\1", quoted).replace("$$", "$")
        self.assertEqual(argument, str(self.daemon.config_path))
        self.assertRegex(parsed, r"ExecReload:\s+Command Line: .*kill -HUP")

    def test_restarts_back_off_where_systemd_can(self):
        for version, expected in (254, "RestartSteps=6\n"), (252, "RestartSec=30\n"):
            Path(self.script(f"echo systemd {version}")).rename(self.bin / "systemctl")
            unit = self.service("systemd", "--print")
            self.assertIn(expected, unit["text"])
        self.assertIn(f"WorkingDirectory={self.home}".replace("%", "%%"), unit["text"])
        self.assertFalse(os.path.exists(unit["path"]))

    def test_the_plist_runs_the_daemon_with_the_variables_of_its_file(self):
        written = self.service("launchd", "--name", "work")
        self.assertEqual(written["leftOut"], ["ANTHROPIC_API_KEY", "TEAM_GOAL"])
        agent = plistlib.loads((self.home / "Library/LaunchAgents/local.work.plist").read_bytes())
        self.assertTrue(agent["AbandonProcessGroup"])
        self.assertEqual(agent["KeepAlive"], {"SuccessfulExit": False})
        variables, log = Path(written["envFile"]), Path(agent["StandardOutPath"])
        variables.parent.mkdir(parents=True)
        variables.write_text("TEAM_GOAL='ship the thing'\n")
        self.assertEqual(log.stat().st_mode & 0o777, 0o600)
        with log.open("ab") as output:
            self.daemon.process = subprocess.Popen(
                agent["ProgramArguments"],
                cwd=agent["WorkingDirectory"],
                env={"HOME": str(self.home), **agent["EnvironmentVariables"]},
                stdout=output,
            )
        until(lambda: "daemon.ready" in log.read_text())
        self.daemon.urls = json.loads((self.daemon.workspace / "daemon.json").read_text())
        self.assertEqual(self.daemon.urls["pid"], self.daemon.process.pid)
        self.daemon.settled(self.daemon.send("dev", "hello"))
        self.assertIn("ship the thing", self.model.requests[0].system)
        self.daemon.process.terminate()
        self.assertEqual(self.daemon.process.wait(PATIENCE), 0)

    def test_a_file_that_differs_is_replaced_only_when_told(self):
        arguments = ("service", "--format", "systemd", "--name", "work")
        said = self.daemon.cli(*arguments).stdout
        self.assertIn("systemctl --user enable --now work", said)
        self.assertIn("does not inherit ANTHROPIC_API_KEY, TEAM_GOAL", said)
        self.assertIn("is up to date", self.daemon.cli(*arguments).stdout)
        unit = self.home / ".config/systemd/user/work.service"
        unit.write_text("mine")
        refused = self.daemon.cli(*arguments)
        self.assertEqual((refused.returncode, unit.read_text()), (1, "mine"))
        self.assertIn("--force", refused.stderr)
        self.daemon.cli(*arguments, "--force")
        self.assertIn("KillMode=process", unit.read_text())

    def test_each_variable_of_the_shell_is_taken_or_named(self):
        taken = {
            "NODE_EXTRA_CA_CERTS": "/ca.pem",
            "AWS_PROFILE": "work",
            "CLAUDE_CODE_USE_BEDROCK": "1",
            "http_proxy": "http://proxy.test:3128",
        }
        named = {
            "AWS_SECRET_ACCESS_KEY": "made-up",
            "HTTPS_PROXY": "me:made-up@proxy.test:3128",
            "JAVA_HOME": "/made-up",
        }
        self.daemon.env |= taken | named | {"TERM": "xterm", "SHLVL": "2"}
        written = self.service("launchd", "--print")
        variables = plistlib.loads(written["text"].encode())["EnvironmentVariables"]
        self.assertEqual({name: variables.get(name) for name in taken}, taken)
        self.assertEqual(set(written["leftOut"]), {*named, "ANTHROPIC_API_KEY", "TEAM_GOAL"})

    def test_what_would_forge_a_line_or_a_path_is_refused(self):
        self.assertIn("letters, digits", self.daemon.cli("service", "--name", "../x").stderr)
        self.daemon.env["PATH"] += ":/a\nExecStartPre=/b"
        self.assertIn("cannot hold the characters", self.daemon.cli("service").stderr)
        self.assertFalse((self.home / ".config").exists())
