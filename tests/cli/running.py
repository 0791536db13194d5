"""Runs the installed command, as a person or an agent would."""

import json
import os
import pty
import select
import shlex
import subprocess

from tests.support.clis import clean_env
from tests.support.daemon import BIN, DaemonTestCase
from tests.support.waiting import PATIENCE, until


class CliTestCase(DaemonTestCase):
    daemon = None

    def spawn(self, line, program=BIN / "bantou", env=None, **options):
        """The daemon, if there is one, is named by its config."""
        words = shlex.split(line) if isinstance(line, str) else line
        config = ["--config", self.daemon.config_path] if self.daemon else []
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(
            [program, *config, *words],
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

    def on_terminal(self, line, **options):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        process = self.spawn(line, stdin=theirs, stdout=theirs, stderr=theirs, **options)
        return Screen(process, ours)


class Screen:
    """What a process writes to one descriptor."""

    def __init__(self, process, descriptor):
        self.process, self._descriptor, self._seen = process, descriptor, b""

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

    def type(self, line):
        os.write(self._descriptor, f"{line}\n".encode())
