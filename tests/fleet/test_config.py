import json

from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.config.load import load
from bantou_tx.errors import StartupError
from tests.support.store import scratch


class ConfigTests(SynchronousTestCase):
    def refusal(self, **keys):
        root = scratch(self)
        (root / "config.json").write_text(json.dumps({"workspace": str(root), **keys}))
        text = str(self.assertRaises(StartupError, load, root / "config.json", {"HOME": str(root)}))
        self.assertNotIn("hunter2", text)
        return text

    def test_a_store_that_is_not_postgresql_is_refused(self):
        self.assertIn("postgresql://", self.refusal(store="mysql://me:hunter2@db.invalid/x"))

    def test_a_git_remote_needs_a_fleet_and_may_hold_no_password(self):
        self.assertIn("needs store and gitRoot", self.refusal(gitRemote="origin"))
        fleet = {"store": "postgresql://db.invalid/x", "gitRoot": "."}
        for remote in ("https://hunter2@git.invalid/x", "ssh://me:hunter2@git.invalid", "--exec=x"):
            self.assertIn("credential helper", self.refusal(gitRemote=remote, **fleet))
