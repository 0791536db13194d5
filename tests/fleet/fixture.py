"""Real daemons, each with a workspace and a clone of its own, on one PostgreSQL."""

import json

from bantou_tx.store.postgres.connection import SCHEMA
from tests.support import postgres
from tests.support.daemon import Daemon, DaemonTestCase, merged
from tests.support.git import git, new_repo
from tests.support.waiting import until


class FleetTestCase(DaemonTestCase):
    url = remote = None

    def with_remote(self):
        self.remote = self.root / "remote.git"
        files = {"README.md": "Hello.\n", "old.txt": "Old.\n", ".gitignore": "*.log\n"}
        git(self.root, "clone", "--bare", new_repo(self, files), self.remote)

    def host(self, name, config=None, **options):
        """It is yet to be started."""
        self.url = self.url or postgres.new_database(self)
        root = self.root / name
        root.mkdir()
        own = {"store": self.url, "fleet": {"host": name}}
        own["session"] = {"allowedTools": ["Bash"], "warm": {"max": 2}}
        if self.remote:
            git(root, "clone", self.remote, "repo")
            own |= {"gitRoot": str(root / "repo"), "gitRemote": "origin"}
        daemon = Daemon(root, self.model, merged(own, config or {}), **options)
        self.addCleanup(lambda: self.assertNotIn(postgres.PASSWORD, daemon.log))
        self.addCleanup(lambda: self.assertNotIn("Traceback", daemon.log))
        self.addCleanup(daemon.close)
        return daemon

    def sql(self, statement, *args):
        return postgres.query(f"{self.url}?options=-csearch_path%3D{SCHEMA}", statement, *args)

    def changes(self, kind):
        rows = self.sql("SELECT detail FROM journal WHERE kind = %s ORDER BY seq", kind)
        return [json.loads(detail) for (detail,) in rows]

    def asked(self, text):
        """The model's requests whose newest prompt has this text."""
        return [request for request in list(self.model.requests) if text in request.prompt]

    def wait_until_asked(self, text, times=1):
        until(lambda: len(self.asked(text)) >= times, f"the model to be asked {text!r}")

    def hosts(self, daemon):
        return {host["id"]: host for host in daemon.rpc("host.list")["hosts"]}
