"""The system's tool is a script here, which runs its command as the real ones do."""

import os
from unittest.mock import patch

from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.processes.idle_sleep import LINGER_SECONDS, IdleSleep
from tests.support.daemon import DaemonTestCase, member
from tests.support.store import scratch
from tests.support.waiting import is_alive, pid_in, until


def install_tool(root, body=""):
    """Returns the PATH."""
    (root / "bin").mkdir(exist_ok=True)
    for name in ("systemd-inhibit", "caffeinate"):
        (root / "bin" / name).write_text(
            f'#!/bin/sh\necho $$ >> {root}/holds\n{body}\nfor last; do :; done; exec "$last"\n'
        )
        (root / "bin" / name).chmod(0o755)
    return f"{root}/bin:{os.environ['PATH']}"


class HoldTests(SynchronousTestCase):
    def setUp(self):
        self.root, self.said = scratch(self), []
        self.sleep = IdleSleep(self.said.append)
        self.addCleanup(self.sleep.allow)

    def use(self, path):
        self.enterContext(patch.dict(os.environ, PATH=path))

    def test_one_hold_spans_the_gaps_between_turns_and_ends_after_the_last(self):
        self.use(install_tool(self.root))
        for now in (0, 50, 100):
            self.sleep.review(now)
            self.sleep.put_off(now)
        hold = until(lambda: pid_in(self.root / "holds"))
        self.sleep.review(99 + LINGER_SECONDS)
        self.assertTrue(is_alive(hold))
        self.sleep.review(100 + LINGER_SECONDS)
        self.assertFalse(is_alive(hold))
        self.assertEqual(((self.root / "holds").read_text(), self.said), (f"{hold}\n", []))

    def test_a_refusal_is_said_once_and_not_asked_for_with_each_turn(self):
        self.use(install_tool(self.root, "echo Access denied >&2; exit 1"))
        self.sleep.put_off(0)
        until(lambda: self.sleep.review(1) or self.said)
        self.sleep.put_off(2)
        self.sleep.allow()
        self.assertEqual(len((self.root / "holds").read_text().split()), 1)
        self.assertRegex("\n".join(self.said), r"\Athe machine may go to sleep.*: Access denied\Z")

    def test_so_is_a_missing_tool(self):
        self.use(str(self.root))
        for now in (0, 1000):
            self.sleep.review(now)
            self.sleep.put_off(now)
        self.assertRegex("\n".join(self.said), r"\A.*: No such file or directory\Z")


class DaemonTests(DaemonTestCase):
    def test_a_turn_holds_the_machine_awake_and_a_killed_daemon_does_not(self):
        daemon = self.start({"agents": [member("dev")]}, env={"PATH": install_tool(self.root)})
        until(daemon.processes, "a process started ahead")
        self.assertFalse((self.root / "holds").exists())
        daemon.send("dev", "[[wait:never]]")
        hold = until(lambda: pid_in(self.root / "holds"))
        self.assertTrue(is_alive(hold))
        daemon.kill()
        until(lambda: not is_alive(hold), "the hold to end")
