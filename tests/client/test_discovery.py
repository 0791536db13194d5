import json
import os
import signal
import subprocess
from contextlib import chdir
from types import SimpleNamespace
from unittest.mock import patch

import filelock
from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.client import Client, NoDaemon, Suspended, discovery
from bantou_tx.config import places
from tests.client.scripted import serve
from tests.support.clis import clean_env
from tests.support.store import scratch


class DiscoveryTests(SynchronousTestCase):
    def setUp(self):
        self.root = scratch(self).resolve()
        self.enterContext(patch.dict(os.environ, clean_env(self.root / "home"), clear=True))
        self.project = self.root / "project"
        (self.project / "src").mkdir(parents=True)
        self.enterContext(chdir(self.project / "src"))

    def occupy(self, workspace, url, is_alive=True, pid=None):
        workspace.mkdir(parents=True)
        (workspace / "daemon.json").write_text(json.dumps({"pid": pid or os.getpid(), "rpc": url}))
        (workspace / "token").write_text(f"token of {workspace.name}\n")
        (workspace / "daemon.lock").touch()
        (workspace / "bantou.db").touch()
        if is_alive:
            self.enterContext(filelock.FileLock(workspace / "daemon.lock"))

    def test_each_way_outranks_those_after_it(self):
        config = self.root / "config.json"
        config.write_text(json.dumps({"workspace": str(self.root / "named")}))
        self.assertEqual(Client().address().port, 3120)
        self.occupy(places.data_directory(os.environ), "http://127.0.0.1:1")
        self.assertEqual(Client().address().port, 1)
        self.occupy(self.project / ".wanman", "http://127.0.0.1:2")
        self.assertEqual(Client().address().port, 2)
        self.occupy(self.root / "named", "http://127.0.0.1:3")
        self.assertEqual(Client(config=config).address().port, 3)
        os.environ["WANMAN_URL"] = "http://127.0.0.1:4"
        self.assertEqual(Client(config=config).address().port, 4)
        self.assertEqual(Client("http://[::1]:5/").address().port, 5)

    def test_a_token_goes_only_to_the_daemon_that_it_belongs_to(self):
        server = serve(self)
        os.environ["BANTOU_TOKEN"] = "remote"
        self.assertEqual(Client().address().token, "")
        self.occupy(self.project / ".wanman", server.url)
        for url in (None, server.url):
            with Client(url) as client:
                client.agent_list()
        tokens = [request["token"] for request in server.requests]
        self.assertEqual(tokens, ["Bearer token of .wanman", "Bearer remote"])

    def test_a_stale_record_means_no_daemon_though_its_pid_and_port_are_in_use(self):
        server = serve(self)
        self.occupy(places.data_directory(os.environ), server.url)
        self.occupy(self.project / ".wanman", server.url, is_alive=False)
        error = self.assertRaises(NoDaemon, Client().agent_list)
        self.assertIn(str(self.project / ".wanman"), str(error))
        self.assertEqual(server.requests, [])

    def test_a_suspended_daemon_is_named_at_once_and_found_when_it_goes_on(self):
        process = self.enterContext(subprocess.Popen(["sleep", "600"]))
        self.addCleanup(process.kill)
        self.occupy(self.project / ".wanman", "http://127.0.0.1:2", pid=process.pid)
        for platform in ("linux", "darwin"):
            with patch.object(discovery, "sys", SimpleNamespace(platform=platform)):
                process.send_signal(signal.SIGSTOP)
                os.waitpid(process.pid, os.WUNTRACED)
                error = self.assertRaises(Suspended, Client().health_check)
                self.assertIn(f"kill -CONT {process.pid}", str(error))
                process.send_signal(signal.SIGCONT)
                os.waitpid(process.pid, os.WCONTINUED)
                self.assertEqual(Client().address().port, 2)

    def test_what_other_programs_left_is_passed_over(self):
        (self.project / ".wanman").mkdir()
        self.assertEqual(Client().address().port, 3120)
        (self.project / "src" / "agents.json").write_text("[]")
        self.assertEqual(Client().address().port, 3120)

    def test_a_worktree_with_a_copy_of_the_config_belongs_to_its_team(self):
        worktree = self.project / ".wanman" / "worktree" / "dev"
        worktree.mkdir(parents=True)
        for directory in (self.project, worktree):
            (directory / "agents.json").write_text('{"agents": []}')
        with chdir(worktree):
            self.assertEqual(discovery.project_config(), self.project / "agents.json")
