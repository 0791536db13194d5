"""Runs the installed command, as a person or an agent would."""

import json
import os
import select
import shlex
import subprocess

from tests.support.clis import clean_env
from tests.support.daemon import BIN, DaemonTestCase
from tests.support.terminal import Terminal
from tests.support.waiting import PATIENCE, until


class CliTestCase(DaemonTestCase):
    daemon = None

    def argv(self, line, program=BIN / "bantou"):
        """The daemon, if there is one, is named by its config."""
        words = shlex.split(line) if isinstance(line, str) else line
        config = ["--config", self.daemon.config_path] if self.daemon else []
        return [program, *config, *words]

    def spawn(self, line, program=BIN / "bantou", env=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(
            self.argv(line, program),
            env=clean_env(self.root / "home") | (env or {}),
            **{"cwd": self.root, "encoding": "utf-8", **pipes, **options},
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def call(self, line, input="", **options):
        """The exit code, stdout and stderr."""
        process = self.spawn(line, **options)
        out, err = process.communicate(input, PATIENCE)
        return process.returncode, out, err

    def out(self, line, **options):
        code, out, err = self.call(line, **options)
        self.assertEqual(code, 0, err)
        return out

    def json(self, line, **options):
        return json.loads(self.out(f"--json {line}", **options))

    def assertFails(self, line, *parts, **options):
        code, out, err = self.call(line, **options)
        self.assertEqual((code, out, err.count("\n")), (1, "", 1), err)
        for part in parts:
            self.assertIn(part, err)

    def on_terminal(self, line, env=None):
        env = clean_env(self.root / "home") | (env or {})
        return Terminal(self, self.argv(line), env=env, cwd=self.root)


class Pipe:
    """What a running process has written to one of its pipes."""

    def __init__(self, process, pipe):
        self.process, self._descriptor, self._seen = process, pipe.fileno(), b""

    @property
    def text(self):
        while select.select([self._descriptor], [], [], 0)[0]:
            if not (more := os.read(self._descriptor, 65536)):
                break
            self._seen += more
        return self._seen.decode(errors="replace")

    def wait_for(self, text):
        until(lambda: text in self.text or self.process.poll() is not None, repr(text))
        assert text in self.text, self.text
