import json
import sqlite3
import subprocess
import sys
from contextlib import closing

from tests.support.daemon import ROOT, DaemonTestCase, member
from tests.support.waiting import PATIENCE, until


class StreamTests(DaemonTestCase):
    def follows_calls_turns_and_the_journal_across_a_restart(self, framework):
        daemon = self.start({"agents": [member("dev")]})
        other = {"workspace": str(self.root / "unused")}
        (self.root / "config.json.other").write_text(json.dumps(other))
        output = self.root / "output"
        command = [sys.executable, "-m", "tests.client.follower", framework, daemon.config_path]
        with output.open("w") as file:
            program = subprocess.Popen(command, cwd=ROOT, env=daemon.env, stdout=file, stderr=file)
        self.addCleanup(program.wait)
        self.addCleanup(program.kill)
        until(lambda: "ready_for_a_restart" in output.read_text() or program.poll() is not None)
        daemon.stop()
        with closing(sqlite3.connect(daemon.workspace / "bantou.db")) as store, store:
            store.execute("DELETE FROM journal WHERE seq <= 3")
        daemon.start().rpc("context.set", key="k-last", value="1")
        self.assertEqual(program.wait(PATIENCE), 0, output.read_text())
        expected = [
            {"versions": list(range(1, 201))},
            {"refused": "not_found"},
            {"said": ["hello"]},
            {"ready_for_a_restart": True},
            {"keys": [*(f"k{n}" for n in range(150)), "k-last"]},
            {"missed": 3},
            {"kept_out": "Refused"},
            {"kept_out": "NoDaemon"},
        ]
        # autobahn logs a refused handshake.
        lines = [
            line for line in output.read_text().splitlines() if "dropping connection" not in line
        ]
        self.assertEqual(lines, list(map(json.dumps, expected)))

    def test_a_twisted_program_follows_calls_turns_and_the_journal_across_a_restart(self):
        self.follows_calls_turns_and_the_journal_across_a_restart("twisted")

    def test_an_asyncio_program_follows_calls_turns_and_the_journal_across_a_restart(self):
        self.follows_calls_turns_and_the_journal_across_a_restart("asyncio")
