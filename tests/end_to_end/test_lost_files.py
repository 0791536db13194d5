"""The store, its WAL or the lock goes away under a running daemon."""

import shutil
import signal
from contextlib import contextmanager

from bantou_tx.config.schema import Config
from bantou_tx.doctor.daemon import check as check_daemon
from tests.support.daemon import DaemonTestCase, RpcError
from tests.support.git import git, new_repo
from tests.support.waiting import PATIENCE


class LostFiles(DaemonTestCase):
    def setUp(self):
        super().setUp()
        repo = new_repo(self)
        self.workspace = repo / ".wanman"
        self.daemon = self.new_daemon({"workspace": str(self.workspace)})
        self.daemon.workspace = self.workspace
        self.daemon.start().send("human", "before")

    @contextmanager
    def frozen(self):
        """Or a write of its own might notice the loss halfway through."""
        process = self.daemon.process
        self.addCleanup(process.kill)
        process.send_signal(signal.SIGSTOP)
        yield process
        process.send_signal(signal.SIGCONT)

    def assertRefusesAndEnds(self, name):
        # Another write may have noticed first, and then the port is closed.
        with self.assertRaises((RpcError, OSError)):
            self.daemon.send("human", "after")
        self.assertEqual(self.daemon.process.wait(PATIENCE), 1)
        self.assertIn(f"bantou: {self.workspace / name} was removed or replaced", self.daemon.log)

    def mail_after_a_restart(self):
        return [message["payload"] for message in self.daemon.start().inbox()]

    def test_after_git_clean_no_receipt_is_given_and_what_was_accepted_is_saved(self):
        with self.frozen():
            git(self.workspace.parent, "clean", "-fdx")
        self.assertRefusesAndEnds("bantou.db")
        (saved,) = self.workspace.glob("bantou-saved-*.db")
        self.assertIn(str(saved), self.daemon.log)
        saved.rename(self.workspace / "bantou.db")
        self.assertIn("before", self.mail_after_a_restart())

    def test_what_a_removed_wal_held_is_kept(self):
        (self.workspace / "bantou.db-wal").unlink()
        self.assertRefusesAndEnds("bantou.db-wal")
        self.assertIn("before", self.mail_after_a_restart())

    def test_a_store_that_replaces_ours_is_not_damaged(self):
        backup = self.root / "backup.db"
        self.assertEqual(self.daemon.cli("backup", backup).returncode, 0)
        self.daemon.send("human", "since the backup")
        backup.replace(self.workspace / "bantou.db")
        self.assertRefusesAndEnds("bantou.db")
        self.assertEqual(self.mail_after_a_restart(), ["before"])

    def test_a_store_that_is_emptied_or_removed_is_never_made_anew_in_silence(self):
        daemon, store = self.daemon, self.workspace / "bantou.db"
        backup = daemon.rpc("store.backup")["path"]
        store.write_bytes(b"")
        with self.assertRaises((RpcError, OSError)):
            daemon.send("human", "after")
        self.assertEqual(daemon.process.wait(PATIENCE), 1)
        self.assertIn(f"{store} was emptied while the daemon ran", daemon.log)

        store.write_bytes(b"")
        self.assertEqual(daemon.spawn().wait(PATIENCE), 1)
        self.assertRegex(daemon.log, f"has been emptied; to carry on, .*copy {backup} to that name")
        self.assertEqual(store.read_bytes(), b"")
        store.unlink()
        [finding] = check_daemon(Config(workspace=str(self.workspace)))
        self.assertEqual((finding.status, finding.text), ("fail", f"the store {store} is missing"))
        shutil.copy(backup, store)
        self.assertIn("before", self.mail_after_a_restart())

    def test_removing_the_lock_lets_no_second_daemon_in(self):
        with self.frozen() as first:
            (self.workspace / "daemon.lock").unlink()
            self.assertEqual(self.daemon.spawn().wait(PATIENCE), 1)
        self.daemon.process = first
        self.assertIn(f"in use by another daemon (pid {first.pid})", self.daemon.log)
        self.assertRefusesAndEnds("daemon.lock")

    def test_a_daemon_that_has_lost_its_workspace_leaves_its_successor_alone(self):
        with self.frozen() as first:
            shutil.rmtree(self.workspace)
            self.daemon.start().send("human", "to the second")
        first.terminate()
        first.wait(PATIENCE)
        self.assertEqual(self.daemon.cli("send", "human", "and more").returncode, 0)
        self.daemon.kill()
        self.assertCountEqual(self.mail_after_a_restart(), ["to the second", "and more"])
