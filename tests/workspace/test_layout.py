import os
import stat
import subprocess

from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.config.schema import Config
from bantou_tx.errors import StartupError
from bantou_tx.workspace import lock
from bantou_tx.workspace.files import write_atomically
from bantou_tx.workspace.layout import Layout
from tests.support.git import git, new_repo
from tests.support.store import scratch


def created(root):
    layout = Layout(Config(workspace=str(root)))
    layout.create()
    return layout


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


class Workspace(SynchronousTestCase):
    def test_what_we_make_is_private_and_the_users_directory_keeps_its_mode(self):
        root = scratch(self)
        root.chmod(0o755)
        layout = created(root)
        self.assertEqual([mode(root), mode(layout.caps)], [0o755, 0o700])
        self.assertEqual(mode(created(root / "new" / "deep").root), 0o700)

    def test_a_teams_workspace_does_not_show_in_the_checkout(self):
        repo = new_repo(self)
        write_atomically(created(repo / ".wanman").token, b"secret")
        self.assertEqual(git(repo, "status", "--porcelain"), "")

    def test_a_workspace_that_cannot_be_made_is_named(self):
        file = scratch(self) / "file"
        file.touch()
        error = self.assertRaises(StartupError, created, file / "below")
        self.assertIn(f"cannot write to the workspace {file}/below", str(error))

    def test_a_second_daemon_is_told_the_firsts_pid(self):
        layout = created(scratch(self))
        self.addCleanup(lock.hold(layout).close)
        self.assertIn(f"pid {os.getpid()}", str(self.assertRaises(StartupError, lock.hold, layout)))

    def test_a_child_does_not_inherit_the_lock(self):
        layout = created(scratch(self))
        self.addCleanup(lock.hold(layout).close)
        listing = subprocess.run(
            [
                "sh",
                "-c",
                'for fd in /dev/fd/*; do [ "$fd" -ef "$0" ] && echo held; done',
                layout.lock,
            ],
            close_fds=False,
            capture_output=True,
        )
        self.assertEqual(listing.stdout, b"")

    def test_a_failed_write_keeps_the_old_content(self):
        path = scratch(self) / "file"
        write_atomically(path, b"old")
        self.assertRaises(TypeError, write_atomically, path, "not bytes")
        self.assertEqual((path.read_bytes(), mode(path)), (b"old", 0o600))
        self.assertEqual(list(path.parent.iterdir()), [path])
