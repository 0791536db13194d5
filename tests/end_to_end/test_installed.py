import json
import re
import shutil
import socket
import subprocess
import sys
import sysconfig
import time
import uuid

from tests.support.daemon import ROOT, Center, DaemonTestCase, request
from tests.support.git import new_repo

SOURCES = ("setup.cfg", "pyproject.toml", "README.md", "bantou_tx", "protocol", "twisted")


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


class InstalledTests(DaemonTestCase):
    def install(self):
        """A wheel, built through an sdist, in an environment that borrows only the dependencies."""
        source, dist, venv = (self.root / name for name in ("source", "dist", "venv"))
        source.mkdir()
        for name in SOURCES:
            copy = shutil.copy if (ROOT / name).is_file() else self.copy_tree
            copy(ROOT / name, source / name)
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", dist, source)
        shutil.rmtree(source)
        run(sys.executable, "-m", "venv", "--without-pip", venv)
        pip = (sys.executable, "-m", "pip", "--python", venv / "bin/python")
        run(*pip, "install", "--no-index", "--no-deps", *dist.glob("*.whl"))
        [packages] = venv.glob("lib/*/site-packages")
        ours = sysconfig.get_path("purelib")
        (packages / "dependencies.pth").write_text(ours)
        twistd = venv / "bin/twistd"
        twistd.write_text(f"#!{venv}/bin/python\nfrom twisted.scripts.twistd import run\nrun()\n")
        twistd.chmod(0o755)
        return venv

    @staticmethod
    def copy_tree(source, target):
        ignored = shutil.ignore_patterns("__pycache__", "dropin.cache")
        shutil.copytree(source, target, symlinks=True, ignore=ignored)

    def discover(self, port):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.settimeout(30)
            probe.sendto(b'{"agent-messenger":"probe"}', ("127.0.0.1", port))
            answer, (host, _) = probe.recvfrom(1000)
        return f"http://{host}:{json.loads(answer)['port']}"

    def worker_command(self, system_prompt):
        """What the cap is told to run, filled in as it is told to."""
        [command] = re.findall(r"^mkdir -p .*&$", system_prompt, re.MULTILINE)
        task = self.root / "task"
        task.write_text(
            '[[wait:go]] [[tool:mcp__bantou__report {"kind":"done","text":"all green"}]]'
        )
        for name, value in [("WORKER_ID", "w1"), ("UUID", uuid.uuid4()), ("TASK_FILE", task)]:
            command = command.replace(name, str(value))
        return command

    def test_the_main_job_from_a_wheel(self):
        venv = self.install()
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as free:
            free.bind(("127.0.0.1", 0))
            udp_port = free.getsockname()[1]
        broker = {"discovery": "on", "discoveryPort": udp_port}
        daemon = self.start(
            {"broker": broker, "session": {"allowedTools": ["Bash"]}}, bin=venv / "bin"
        )
        self.assertRegex(daemon.log, f"protocol 登録: bantou@1.0.0 .* dir={venv}/.*/protocol ")

        _, [server] = request(f"{self.discover(udp_port)}/list-peers", {"protocol": "bantou"})
        self.assertEqual(server["name"], "bantou-server")
        self.assertEqual(server["summary"], f"{socket.gethostname()} {daemon.workspace}")

        center = Center(daemon)
        repo = new_repo(self, {"README.md": "kumquat"})
        first = center.ask("a", "[[bash:cat README.md]]", repo=str(repo))
        self.assertEqual((first["ok"], self.model.requests[-1].results), (True, ["kumquat"]))

        start_worker = self.worker_command(self.model.requests[-1].system)
        second = center.ask("a", f"[[bash:{start_worker}]] [[say:started]]")
        self.assertEqual(
            (second["result_text"], second["session_id"]), ("started", first["session_id"])
        )

        self.model.wait_for("all green")
        self.model.release("go")
        resumed = center.reply()
        self.assertEqual((resumed["cause"], resumed["session_id"]), ("report", first["session_id"]))
        self.assertIn("worker w1 から done: all green", resumed["result_text"])

        status = center.status()
        self.assertEqual((status["a"]["state"], status["w1"]["kind"]), ("idle", "worker"))
        self.assertIn("kumquat", daemon.cli("logs", "a").stdout)

        asked = time.monotonic()
        self.assertEqual(daemon.stop(), 0)
        self.assertLess(time.monotonic() - asked, 5)
        self.assertIn("bantou: 終了 ", daemon.log)
