import json
import signal
import socket
import sqlite3
import stat
import subprocess
from contextlib import closing

import psutil

from tests.support.daemon import BIN, Center, DaemonTestCase, member, request
from tests.support.waiting import PATIENCE, until


class ProgramTests(DaemonTestCase):
    twistd_in = BIN

    def fails(self, daemon, *arguments, program=("twistd", "-n", "bantou")):
        """The exit code and the one line on stderr."""
        done = subprocess.run(
            [BIN / program[0], *program[1:], *(arguments or ("--config", daemon.config_path))],
            cwd=self.root,
            env=daemon.env,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        self.assertNotIn("Traceback", done.stdout + done.stderr)
        if done.returncode == 1:
            self.assertEqual(len(done.stderr.splitlines()), 1, done.stderr)
        return done.returncode, done.stderr

    def test_it_logs_bantous_lines_in_order_and_exits_0_on_either_signal(self):
        daemon = self.new_daemon()
        for number in (signal.SIGTERM, signal.SIGINT):
            self.assertEqual(daemon.start().stop(number), 0)
        lines = [line for line in daemon.log.splitlines() if not line.isascii()]
        for line in lines:
            self.assertRegex(line, r"^\d{4}-\d\d-\d\dT[\d:.]{12}Z bantou: .* event=[a-z.]+$")
        starts = ["起動", "孤児回収:", "broker 起動:", "mcp 起動:", "peer 登録:", "protocol 登録:"]
        starts += [
            "常駐開始",
            "SIGTERM 受信、終了処理",
            "protocol 解除",
            "mcp 停止",
            "broker 停止",
            "終了",
        ]
        for line, start in zip(lines[:12], starts, strict=True):
            self.assertIn(f"bantou: {start} ", line)
        self.assertIn("budget: $50 per day for work that is billed", daemon.log)
        self.assertFalse((self.root / "twistd.pid").exists())

    def test_it_exits_0_although_the_reader_of_its_log_has_gone(self):
        daemon = self.new_daemon()
        command = [BIN / "twistd", "-n", "bantou", "--config", daemon.config_path]
        env = daemon.env | {"PYTHONIOENCODING": "ascii"}
        daemon.process = subprocess.Popen(command, cwd=self.root, env=env, stdout=subprocess.PIPE)
        with daemon.process.stdout as log:
            self.assertIn("起動", log.readline().decode())
        self.assertEqual(daemon.stop(), 0)

    def test_the_store_and_the_token_are_private_and_no_secret_is_logged_or_passed_on(self):
        config = {"broker": {"token": "open-sesame"}, "session": {"allowedTools": ["Bash"]}}
        daemon = self.start(config, env={"AGENT_MESSENGER_TOKEN": "open-sesame"})
        Center(daemon).ask("a", "[[bash:env]]")
        seen = daemon.log + self.model.requests[-1].results[0]
        self.assertIn("CLAUDE_PID", seen)
        for secret in ("open-sesame", (daemon.workspace / "token").read_text().strip()):
            self.assertNotIn(secret, seen)
        for name in ("bantou.db", "bantou.db-wal", "token"):
            self.assertEqual(stat.S_IMODE((daemon.workspace / name).stat().st_mode), 0o600)

    def test_unless_told_otherwise_it_listens_on_loopback_only(self):
        sockets = psutil.Process(self.start().process.pid).net_connections("tcp")
        listening = [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN]
        self.assertEqual(listening, ["127.0.0.1"] * 3)

    def test_logs_can_be_json(self):
        daemon = self.start({"log": {"format": "json"}})
        self.assertEqual(json.loads(daemon.log.splitlines()[0])["event"], "daemon.starting")

    def test_other_arguments_exit_2(self):
        daemon = self.new_daemon()
        for program in (("twistd", "-n", "bantou"), ("bantou",)):
            code, text = self.fails(daemon, "--nope", program=program)
            self.assertEqual(code, 2)
            self.assertIn("usage: bantou [--config <path>]", text)

    def test_a_bad_config_exits_1(self):
        code, text = self.fails(self.new_daemon({"session": {"permissionMode": "yolo"}}))
        self.assertEqual(code, 1)
        self.assertRegex(text, "config.json.*permissionMode.*acceptEdits")

    def test_a_taken_port_exits_1(self):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = taken.getsockname()[1]
            daemon = self.new_daemon({"mcp": {"port": port}})
            for program in (("twistd", "-n", "bantou"), ("bantou",)):
                code, text = self.fails(daemon, program=program)
                self.assertEqual(code, 1)
                self.assertIn(f"port {port}", text)

    def test_a_second_daemon_names_the_first(self):
        daemon = self.start()
        code, text = self.fails(daemon)
        self.assertEqual(code, 1)
        self.assertIn(f"pid {daemon.process.pid}", text)
        self.assertTrue((daemon.workspace / "daemon.json").exists())

    def test_a_store_from_a_newer_version_exits_1(self):
        daemon = self.start()
        daemon.stop()
        with closing(sqlite3.connect(daemon.workspace / "bantou.db")) as store:
            store.execute("PRAGMA user_version = 999")
        code, text = self.fails(daemon)
        self.assertEqual(code, 1)
        self.assertIn("newer", text)

    def test_a_pid_file_is_written_when_asked_for(self):
        daemon = self.new_daemon()
        pid_file, log = self.root / "my.pid", self.root / "my.log"
        arguments = [
            "--pidfile",
            pid_file,
            "--logfile",
            log,
            "bantou",
            "--config",
            daemon.config_path,
        ]
        daemon.process = subprocess.Popen([BIN / "twistd", "-n", *arguments], env=daemon.env)
        until(lambda: log.exists() and "常駐開始" in log.read_text())
        self.assertEqual(int(pid_file.read_text()), daemon.process.pid)
        self.assertEqual((daemon.stop(), pid_file.exists()), (0, False))

    def test_every_port_refuses_another_sites_page_and_a_huge_body(self):
        daemon = self.start({"agents": [member("dev")], "headless": True})
        for url in (daemon.urls[name] + path for name, path in ROUTES):
            self.assertEqual(request(url, {}, {"Origin": "http://other.example"})[0], 403)
            self.assertEqual(request(url, {}, {"Content-Length": str(5 * 10**9)})[0], 413)


ROUTES = [("broker", "/list-peers"), ("mcp", "/mcp"), ("rpc", "/rpc")]
