import ast
import os
import re
import subprocess
import sys
from pathlib import Path

from twisted.trial.unittest import SynchronousTestCase

from tests.support.daemon import ROOT
from tests.support.long import long
from tests.support.programs import needs
from tests.support.store import scratch


@needs("unshare", "ip", "strace")
class RunTests(SynchronousTestCase):
    def crash_test(self, *options):
        """One kill is enough for a deck, which has every fault in it."""
        command = [sys.executable, "-m", "crashtest", "--seed=1", "--kills=1", *options]
        env = os.environ | {"TMPDIR": str(scratch(self))}
        done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    def test_the_daemon_keeps_its_promises(self):
        code, output = self.crash_test()
        self.assertEqual(code, 0, output)
        self.assertRegex(output, r"kills: \d+ \(child \d+, daemon \d+, watchdog \d+\)")
        doors = re.findall(r"([a-z]+) \d+", re.search(r"^accepted: .*", output, re.M)[0])
        self.assertEqual(
            " ".join(doors), "batch cli event hook kick letter mcp real report rpc steer ws"
        )

    @long
    def test_a_daemon_that_breaks_its_promises_is_caught_at_each(self):
        saboteur = Path(__file__).with_name("saboteur.py")
        code, output = self.crash_test(f"--wrapper={saboteur}", "--grace=0")
        self.assertEqual(code, 1, output)
        breaches = {
            "no receipt comes before its fsync": "had its receipt before its fsync",
            "nothing is lost": "to fresh was neither worked on nor a dead letter",
            "nothing is made up": "was answered with 'forged'",
            "order holds": "overtook",
            "no reply comes twice": "came as the messages",
            "an agent is told of a repeat": "again without a note",
            "every agent recovers": "although nothing was wrong any more",
            "no process is left": "this still runs",
            "bystanders and workers live": "the bystander with the pid",
            "the store is whole": "never used",
        }
        for promise, breach in breaches.items():
            self.assertRegex(output, rf"BROKEN  {promise} .*(\n .*)*{breach}")

    @long
    def test_the_work_is_as_safe_as_the_mail(self):
        command = [sys.executable, "-m", "crashtest.work", "--seed=1", "--steps=72"]
        env = os.environ | {"TMPDIR": str(scratch(self))}
        done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertRegex(done.stdout, r"(?s)kill 4.*landings: [1-9]")


class IndependenceTests(SynchronousTestCase):
    def test_the_checker_imports_only_the_standard_library(self):
        nodes = list(ast.walk(ast.parse((ROOT / "crashtest/checker.py").read_text())))
        modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
        modules |= {a.name for node in nodes if isinstance(node, ast.Import) for a in node.names}
        self.assertLessEqual(modules, sys.stdlib_module_names)
