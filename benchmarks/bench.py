"""Starts the servers that a workload runs against, each in a scratch directory."""

import json
import os
import shlex
import socket
import subprocess
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from tests.support.clis import CLAUDE, CODEX, clean_env, session_config
from tests.support.daemon import BIN, Daemon
from tests.support.model import StandInModel
from tests.support.waiting import until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Bench(ExitStack):
    """Leaving it stops all that it has started."""

    def __init__(self, options):
        super().__init__()
        self.options = options
        self.model = StandInModel().start()
        self.callback(self.model.stop)

    def scratch(self):
        return Path(self.enter_context(tempfile.TemporaryDirectory(prefix="bantou-"))).resolve()

    def daemon(self, config=None, **options):
        """It is yet to be started."""
        return self.enter_context(
            closing(Daemon(self.scratch(), self.model, config, bin=BIN, **options))
        )

    def team(self, agents, headless=False):
        """The URLs of our daemon and of the peer, with the same team. Without a peer, None."""
        env = {"WANMAN_HEADLESS": "1"} if headless else {}
        ours = self.daemon({"agents": agents}, env=env).start().urls["rpc"]
        return ours, self.peer(agents, env)

    def peer(self, agents, env):
        if not (self.options.peer and agents):
            return None
        root, port = self.scratch(), free_port()
        paths = {"dbPath": str(root / "wanman.db"), "workspaceRoot": str(root / "work/agents")}
        (root / "agents.json").write_text(json.dumps({"agents": agents, "port": port, **paths}))
        env = self._environment(root) | {"WANMAN_CONFIG": str(root / "agents.json")} | env
        return self.serve(shlex.split(self.options.peer), port, cwd=root, env=env)

    def serve(self, command, port, **options):
        with open(self.scratch() / "log", "w") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, **options)
        self.callback(process.wait)
        self.callback(process.terminate)
        until(lambda: is_listening(port), f"{command} to listen")
        return f"http://127.0.0.1:{port}"

    def _environment(self, root):
        """The same CLIs and the same model as ours, found the way that wanman finds them."""
        home, programs = root / "home", root / "bin"
        session = session_config(self.model, home)
        programs.mkdir()
        (programs / "claude").symlink_to(CLAUDE)
        (programs / "codex").symlink_to(CODEX)
        (home / ".codex").mkdir()
        (home / ".codex/config.toml").write_text("\n".join(session["codexArgs"][1::2]))
        return (
            clean_env(home)
            | session["env"]
            | {"PATH": f"{programs}:{os.environ['PATH']}", "TMPDIR": str(root)}
            # wanman turns permission checks off, which claude allows root only in a sandbox.
            | {"IS_SANDBOX": "1"}
        )
