"""The daemon under test: its config, its process and its clock."""

import json
import mmap
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil

from crashtest import witness
from tests.support.clis import CLAUDE, clean_env, session_config
from tests.support.waiting import until

HERE = Path(__file__).resolve().parent
YEAR_MS = 365 * 24 * 3600 * 1000
PATIENCE = 60

TEAM = {
    "fresh": {"lifecycle": "on-demand", "events": ["news"]},
    "cached": {"lifecycle": "idle_cached", "events": ["hooked"]},
    "codex": {"lifecycle": "idle_cached", "runtime": "codex"},
}
REAL = "real"
CAPS = ("one", "two", "three")
HOOK_SECRET = "made-up-hook-secret"

CHILD = f"""#!{sys.executable} -IS
import sys
sys.path.append({str(HERE.parent)!r})
from crashtest.child import main
main()
"""


def comes_true(condition, seconds=PATIENCE):
    try:
        return bool(until(condition, timeout=seconds))
    except AssertionError:
        return False


class Daemon:
    def __init__(self, root, record, model, wrapper):
        self.disk = root / "disk"
        self.workspace = self.disk / "workspace"
        self.config = root / "config.json"
        self.env = clean_env(root / "home")
        self.process = None
        self.start_seconds = 1
        self._root = root
        self._record = record
        self._wrapper = wrapper or HERE / "wrapper.py"
        self._ready = threading.Event()
        with open(root / "offset", "w+b") as file:
            file.truncate(24)
            self._offset = memoryview(mmap.mmap(file.fileno(), 24)).cast("d")
        (root / "child").write_text(CHILD)
        (root / "child").chmod(0o755)
        self.config.write_text(json.dumps(self._config(model)))

    def _config(self, model):
        session = session_config(model, self._root / "home")
        session["env"][witness.VARIABLE] = str(self._record.path)
        session |= dict.fromkeys(("claude", "codex"), str(self._root / "child"))
        session |= {"permissionMode": "acceptEdits", "timeoutMs": 120_000, "silenceMs": 60_000}
        real = {"lifecycle": "idle_cached", "claude": CLAUDE, "sandbox": {"mode": "on"}}
        real |= dict.fromkeys(("timeoutMs", "silenceMs"), YEAR_MS)
        return {
            "workspace": str(self.workspace),
            "broker": {"port": 7901, "discovery": "off", "keepMailMs": YEAR_MS},
            "mcp": {"port": 7902},
            "rpc": {"port": 3120},
            "session": session,
            # The scripted children record their pids, which a sandbox would renumber.
            "sandbox": {"mode": "off"},
            "agents": [
                {"name": name, "model": "standard", "systemPrompt": "Work.", **more}
                for name, more in (TEAM | {REAL: real}).items()
            ],
            "hooks": {"hooked": {"secret": HOOK_SECRET, "mergeMs": 50}},
            "retention": {"days": 365, "minFreeDiskMb": 0},
        }

    @property
    def is_running(self):
        return self.process is not None and self.process.poll() is None

    def spawn(self):
        self._record.saw("start")
        self._ready = threading.Event()
        twistd = [sys.executable, "-P", self._wrapper, self._root / "offset"]
        self.process = psutil.Popen(
            [*twistd, "-n", "bantou", "--config", self.config],
            cwd=self._root,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        log = (self.process.stdout, self._ready)
        threading.Thread(target=self._keep_log, args=log, daemon=True).start()

    def start(self):
        """Says whether it came up."""
        began = time.monotonic()
        self.spawn()
        comes_true(lambda: self._ready.is_set() or not self.is_running)
        self.start_seconds = time.monotonic() - began
        return self._ready.is_set()

    def ended(self):
        """Waits for it to end, and says whether it did."""
        return comes_true(lambda: not self.is_running)

    def children(self):
        """The CLIs, and the watchdog if there is one."""
        clis, watchdogs = [], []
        for child in self.process.children() if self.is_running else ():
            try:
                if command := " ".join(child.cmdline()):
                    (watchdogs if command.endswith(".watchdog_main") else clis).append(child)
            except psutil.Error:
                continue
        return clis, watchdogs

    def move_clock(self, seconds):
        """Forward is like a suspend, which is no running time. Back, only the wall clock goes."""
        self._offset[0] += seconds
        self._offset[1] += max(seconds, 0)

    def skip(self, seconds):
        """As if the daemon had run for so long."""
        self.move_clock(seconds)
        self._offset[2] += seconds

    def _keep_log(self, lines, ready):
        with lines, open(self._root / "daemon.log", "ab", buffering=0) as log:
            for line in lines:
                log.write(line)
                if b"daemon.ready" in line:
                    ready.set()
                elif b"Traceback" in line:
                    self._record.saw("mishap", text="the daemon logged a traceback")
