import msgspec
from twisted.trial.unittest import TestCase

from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import Config
from bantou_tx.fleet.parcels import Parcels
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.worktrees import Worktrees
from tests.support.git import ISOLATED, commit, git, new_repo, write
from tests.support.runner import new_git
from tests.support.store import scratch


class Machine:
    def __init__(self, case, remote, name):
        root = scratch(case)
        git(root, "clone", remote, "repo")
        self.repo = root / "repo"
        keys = {"workspace": str(root / "work"), "gitRoot": str(self.repo), "gitRemote": "origin"}
        config = msgspec.convert({**keys, "worktree": {"copy": [".env"]}}, Config)
        layout = Layout(config)
        self.tree, self.output = layout.worktree("dev"), layout.agent_dir("dev") / "output"
        live, repository = LiveConfig(config, ISOLATED), new_git(case, self.repo)
        self.parcels = Parcels(live, layout, repository.as_daemon(), name)
        self.worktrees = Worktrees(live, layout, repository)

    async def receive(self, parcel):
        await self.parcels.make_room("dev", parcel)
        await self.worktrees.provide("dev", ISOLATED)
        await self.parcels.unpack("dev", parcel)


class ParcelTests(TestCase):
    async def setUp(self):
        files = {"README.md": "Hello.\n", "old.txt": "Old.\n", ".gitignore": "*.log\n"}
        self.remote = scratch(self) / "remote.git"
        git(self.remote.parent, "clone", "--bare", new_repo(self, files), self.remote)
        self.a, self.b = Machine(self, self.remote, "a"), Machine(self, self.remote, "b")
        write(self.a.repo, {".env": "KEY=made-up\n"})
        await self.a.worktrees.provide("dev", ISOLATED)

    async def test_commits_edits_deletions_and_output_arrive_but_not_local_files(self):
        a, b = self.a, self.b
        git(a.tree, "switch", "--create", "topic")
        head = commit(a.tree, {"done.txt": "Done.\n"})
        write(a.tree, {"README.md": "Edited.\n", "新しい *.txt": "New.\n", "build.log": "Noise.\n"})
        write(a.output, {"notes/report.log": "Report.\n"})
        (a.tree / "old.txt").unlink()
        status = git(a.tree, "status", "--porcelain")

        parcel = await a.parcels.send("dev", None)
        self.assertEqual(git(a.tree, "status", "--porcelain"), status)
        self.assertIs(await a.parcels.send("dev", parcel), parcel)
        await b.receive(parcel)

        self.assertEqual(git(b.tree, "rev-parse", "HEAD", "topic").split(), [head, head])
        self.assertEqual(git(b.tree, "status", "--porcelain"), status.replace("?? .env\n", ""))
        self.assertEqual((b.tree / "README.md").read_text(), "Edited.\n")
        self.assertEqual((b.output / "notes/report.log").read_text(), "Report.\n")
        self.assertFalse((b.tree / "build.log").exists())
        self.assertEqual(git(self.remote, "branch", "--format=%(refname:short)"), "main")

    async def test_a_late_push_changes_nothing_and_coming_back_loses_nothing(self):
        a, b = self.a, self.b
        first = await a.parcels.send("dev", None)
        late = commit(a.tree, {"late.txt": "Late.\n"})
        write(a.tree, {"unsaved.txt": "Unsaved.\n"})
        write(a.output, {"unsaved.txt": "Unsaved.\n"})
        await a.parcels.send("dev", first)
        await b.receive(first)
        self.assertFalse((b.tree / "late.txt").exists())

        write(b.tree, {"from-b.txt": "B.\n"})
        await a.receive(await b.parcels.send("dev", first))
        self.assertEqual(git(a.tree, "status", "--porcelain"), "?? .env\n?? from-b.txt")
        for place in (a.tree, a.output):
            self.assertEqual(len(list(place.parent.glob(f"{place.name}.left-*/unsaved.txt"))), 1)
        self.assertIn(late, git(a.repo, "for-each-ref", "refs/bantou-left"))
