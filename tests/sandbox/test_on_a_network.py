"""Runs `on_a_network.py` as root and as a plain user."""

import os
import subprocess
import sys

from twisted.trial.unittest import SynchronousTestCase

from tests.support.daemon import ROOT
from tests.support.long import long
from tests.support.programs import needs
from tests.support.store import scratch


@needs("bwrap", "unshare", "ip", "curl")
class AsRoot(SynchronousTestCase):
    who = "root"

    def passes(self, case):
        namespaces = [
            "unshare",
            "--net",
            "--mount",
            "--pid",
            "--fork",
            "--mount-proc",
            "--kill-child",
        ]
        namespaces += ["--map-root-user"] * bool(os.geteuid())
        world = ["-m", "tests.sandbox.world", self.who, f"tests.sandbox.on_a_network.{case}"]
        done = subprocess.run(
            [*namespaces, sys.executable, *world, scratch(self)],
            cwd=ROOT,
            capture_output=True,
            text=True,
            timeout=600,
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertIn("PASSED (successes=", done.stdout)

    @long
    @needs("bwrap", "unshare", "ip", "curl", "npm", "cargo", "go")
    def test_honest_work_succeeds(self):
        self.passes("Work")

    def test_every_escape_fails(self):
        self.passes("Escapes")


class AsAPlainUser(AsRoot):
    who = "user"
