"""The log's reader stops reading, as a terminal does after Ctrl-S."""

import contextlib
import json
import os
import pty
import subprocess
import termios
from functools import partial
from io import FileIO

from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.text.backlog import MOST_BYTES, Backlog
from bantou_tx.text.logs import lost_lines
from tests.support.daemon import BIN, DaemonTestCase, member
from tests.support.waiting import PATIENCE


class TerminalTests(DaemonTestCase):
    def run_on_a_stopped_terminal(self, config):
        self.screen, self.terminal = (FileIO(each, "r+") for each in pty.openpty())
        self.addCleanup(self.screen.close)
        self.addCleanup(self.terminal.close)
        daemon = self.new_daemon(config)
        command = [BIN / "bantou", "--config", daemon.config_path]
        daemon.process = subprocess.Popen(
            command, cwd=self.root, env=daemon.env, stdout=self.terminal, stderr=self.terminal
        )
        self.read_up_to(b"daemon.ready")
        daemon.urls = json.loads((daemon.workspace / "daemon.json").read_text())
        termios.tcflow(self.terminal, termios.TCOOFF)
        return daemon

    def read_up_to(self, text):
        shown = b""
        with contextlib.suppress(OSError):
            while text not in shown and (more := self.screen.read(65536)):
                shown += more
        return shown

    def test_a_budget_binds_meanwhile_and_the_lines_follow(self):
        agents = [member("dev", "idle_cached", allowedTools=["Bash"])]
        budget = {"perTurn": {"tokens": 300}}
        daemon = self.run_on_a_stopped_terminal({"agents": agents, "budget": budget})
        daemon.send("dev", "[[bash:true]] [[loop]]")
        self.assertEqual(daemon.outcomes(finished=1), ["over_budget"])
        daemon.process.terminate()
        termios.tcflow(self.terminal, termios.TCOON)
        self.terminal.close()
        self.assertRegex(self.read_up_to(b"daemon.stopped"), rb"(?s)at a budget.*daemon\.stopped")
        self.assertEqual(daemon.process.wait(PATIENCE), 0)

    def test_it_exits_although_the_terminal_never_goes_on(self):
        self.assertEqual(self.run_on_a_stopped_terminal({}).stop(), 0)


class BacklogTests(SynchronousTestCase):
    def test_it_is_bounded_and_every_line_is_written_or_counted(self):
        source, sink = os.pipe()
        os.set_blocking(sink, False)
        reader, writer = self.enterContext(open(source)), self.enterContext(FileIO(sink, "w"))
        backlog, count = Backlog(writer, partial(lost_lines, "json")), 8 * MOST_BYTES // 1000
        for number in range(count):
            backlog.add(json.dumps({"number": number, "filler": "x" * 1000}))
        expected = written = 0
        while expected < count:
            line = json.loads(next(reader))
            if line.get("event") == "log.lost":
                expected += int(line["msg"].split()[0])
            else:
                self.assertEqual(line["number"], expected)
                expected, written = expected + 1, written + 1
        self.assertEqual((line["number"], written < count / 3), (count - 1, True))
