"""What the daemon needs of the machine. Stand-ins play the old and the foreign parts."""

import os
import shutil
import subprocess
import sys

from twisted.trial.unittest import SynchronousTestCase

from tests.doctor.setups import DoctorTestCase
from tests.support.daemon import ROOT
from tests.support.git import write
from tests.support.store import scratch
from tests.support.waiting import PATIENCE

KQUEUE = """
import pathlib, select, selectors, types

select.KQ_EV_ADD, select.KQ_EV_DELETE, select.KQ_EV_EOF = 1, 2, 4
select.KQ_FILTER_READ, select.KQ_FILTER_WRITE = select.POLLIN, select.POLLOUT
select.kevent = lambda ident, filter, flags=0: types.SimpleNamespace(**locals(), data=0, fflags=0)

class kqueue(set):
    def control(self, changes, most, timeout):
        for each in changes:
            (self.add if each.flags == 1 else self.discard)((each.ident, each.filter))
        if changes:
            return []
        pathlib.Path("waited-in-kqueue").touch()
        kinds = (select.POLLIN, select.POLLOUT)
        watched = [[fd for fd, filter in self if filter == kind] for kind in kinds]
        ready = select.select(*watched, [], timeout)
        return [select.kevent(fd, kind) for fds, kind in zip(ready, kinds) for fd in fds]

select.kqueue = kqueue
"""
OLD_SQLITE = """
import sqlite3
sqlite3.sqlite_version, sqlite3.sqlite_version_info = "3.34.1", (3, 34, 1)
"""


class DaemonTests(DoctorTestCase):
    def with_python_that(self, code):
        write(self.root, {"site/sitecustomize.py": code})
        return self.new_daemon(env={"PYTHONPATH": str(self.root / "site")})

    def with_git(self, version, **config):
        self.script(f'echo git version "{version}"; echo "$@" >> {self.root}/asked', "git")
        return self.new_daemon(config, env={"PATH": f"{self.root}:{os.environ['PATH']}"})

    def assert_does_not_start(self, daemon, why):
        self.assertEqual(daemon.spawn().wait(PATIENCE), 1)
        self.assertIn(why, daemon.log)

    def test_an_old_sqlite_is_refused_before_a_store_is_made(self):
        daemon, why = self.with_python_that(OLD_SQLITE), "3.35 or later, and Python has 3.34.1"
        self.assert_does_not_start(daemon, why)
        self.assertFalse((daemon.workspace / "bantou.db").exists())
        self.assertRegex(self.doctor(daemon)["store"], f"^fail .*{why}")

    def test_an_old_git_is_asked_nothing_but_its_version(self):
        daemon = self.with_git("2.37.1 (Apple Git-137.1)", gitRoot=str(self.root))
        self.assert_does_not_start(daemon, "gitRoot needs git 2.38 or later")
        self.assertRegex((self.root / "asked").read_text(), r"\A.* version\n\Z")

    def test_caps_need_less_of_git(self):
        found = self.doctor(self.with_git("2.9.5"))["git"]
        self.assertRegex(found, "^warn a cap's repo needs git 2.30 or later")

    def test_where_there_is_kqueue_it_is_used(self):
        daemon = self.with_python_that(KQUEUE).start()
        self.assertEqual(daemon.rpc("health.check")["status"], "ok")
        self.assertTrue((self.root / "waited-in-kqueue").exists())
        self.assertEqual(daemon.stop(), 0)


class MakeTests(SynchronousTestCase):
    def setUp(self):
        self.root = scratch(self)
        shutil.copy(ROOT / "Makefile", self.root)
        self.program("old", "exit 1")
        self.program("no-venv", '[ "$1" = -c ] || { mkdir -p .venv/bin; exit 1; }')
        # Installing pip would take seconds.
        self.program("new", f'[ "$1" = -c ] || exec {sys.executable} "$@" --without-pip')

    def program(self, name, body):
        write(self.root, {name: f"#!/bin/sh\n{body}\n"})
        (self.root / name).chmod(0o755)

    def make(self, pythons):
        command = ["make", ".venv/.python", f"PYTHON={pythons}"]
        return subprocess.run(command, cwd=self.root, capture_output=True, text=True)

    def test_without_a_python_that_fits_it_says_so_and_leaves_nothing(self):
        done = self.make("./old ./missing ./no-venv")
        self.assertEqual(done.returncode, 2)
        self.assertIn("needs Python 3.11 or later", done.stderr)
        self.assertFalse((self.root / ".venv").exists())

    def test_the_first_that_fits_replaces_a_venv_that_is_too_old(self):
        for name in ("python", "pip"):
            self.program(f".venv/bin/{name}", "exit 1")
        self.assertEqual(self.make("./old ./new").returncode, 0)
        self.assertEqual(subprocess.call([self.root / ".venv/bin/python", "-c", ""]), 0)
