import os
import shutil

import msgspec
from twisted.trial.unittest import TestCase

from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import Config
from bantou_tx.fleet.landed import LandedCommits
from bantou_tx.fleet.parcels import Holder, Parcel, Parcels
from bantou_tx.workspace import changes
from bantou_tx.workspace.layout import Layout
from bantou_tx.workspace.problems import NotPrepared
from bantou_tx.workspace.surroundings import Surroundings
from bantou_tx.workspace.worktrees import open_worktrees
from tests.support.git import ISOLATED, commit, git, new_repo, write
from tests.support.long import long
from tests.support.programs import needs
from tests.support.runner import new_git
from tests.support.store import scratch


class Machine:
    def __init__(self, case, remote, name, git_remote="origin"):
        root = scratch(case)
        git(root, "clone", remote, "repo")
        self.repo = root / "repo"
        keys = {"workspace": str(root / "work"), "gitRoot": str(self.repo), "gitRemote": git_remote}
        config = msgspec.convert({**keys, "worktree": {"copy": [".env"]}}, Config)
        layout = Layout(config)
        self.tree, self.output = layout.worktree("dev"), layout.agent_dir("dev") / "output"
        live, repository = LiveConfig(config, ISOLATED), new_git(case, self.repo)
        self.landed = LandedCommits(repository.as_daemon(), config, name)
        self.git = repository
        self.worktrees = open_worktrees(live, layout, repository)
        self.worktrees.private.branch_of = lambda worktree: "bantou/dev"
        self.parcels = Parcels(live, self.worktrees, repository.as_daemon(), name)
        self.holder = Holder("dev", self.tree, "bantou/dev", self.output)

    async def provide(self):
        await self.worktrees.provide(self.tree, "bantou/dev", git(self.repo, "rev-parse", "HEAD"))
        await self.worktrees.set_up_once(self.tree, Surroundings(ISOLATED))

    def send(self, last):
        return self.parcels.send(self.holder, last)

    async def receive(self, parcel):
        await self.parcels.make_room(self.holder, parcel)
        await self.provide()
        await self.parcels.unpack(self.holder, parcel)


class TwoMachines(TestCase):
    async def setUp(self):
        files = {"README.md": "Hello.\n", "old.txt": "Old.\n", ".gitignore": "*.log\n"}
        self.remote = scratch(self) / "remote.git"
        git(self.remote.parent, "clone", "--bare", new_repo(self, files), self.remote)
        self.a, self.b = Machine(self, self.remote, "a"), Machine(self, self.remote, "b")
        write(self.a.repo, {".env": "KEY=made-up\n"})
        await self.a.provide()


class ParcelTests(TwoMachines):
    async def test_commits_edits_deletions_and_output_arrive_but_not_local_files(self):
        a, b = self.a, self.b
        git(a.tree, "switch", "--create", "topic")
        head = commit(a.tree, {"done.txt": "Done.\n"})
        write(a.tree, {"README.md": "Edited.\n", "新しい *.txt": "New.\n", "build.log": "Noise.\n"})
        write(a.output, {"notes/report.log": "Report.\n"})
        (a.tree / "old.txt").unlink()
        status = git(a.tree, "status", "--porcelain")

        parcel = await a.send(None)
        self.assertEqual(git(a.tree, "status", "--porcelain"), status)
        self.assertEqual(await a.send(parcel), parcel)
        await b.receive(parcel)

        self.assertEqual(git(b.tree, "rev-parse", "HEAD", "topic").split(), [head, head])
        self.assertEqual(git(b.tree, "status", "--porcelain"), status.replace("?? .env\n", ""))
        self.assertEqual((b.tree / "README.md").read_text(), "Edited.\n")
        self.assertEqual((b.output / "notes/report.log").read_text(), "Report.\n")
        self.assertFalse((b.tree / "build.log").exists())
        self.assertEqual(git(self.remote, "branch", "--format=%(refname:short)"), "main")

    async def test_a_late_push_changes_nothing_and_coming_back_loses_nothing(self):
        a, b = self.a, self.b
        first = await a.send(None)
        late = commit(a.tree, {"late.txt": "Late.\n"})
        write(a.tree, {"unsaved.txt": "Unsaved.\n"})
        write(a.output, {"unsaved.txt": "Unsaved.\n"})
        await a.send(first)
        await b.receive(first)
        self.assertFalse((b.tree / "late.txt").exists())

        write(b.tree, {"from-b.txt": "B.\n"})
        await a.receive(await b.send(first))
        self.assertEqual(git(a.tree, "status", "--porcelain"), "?? .env\n?? from-b.txt")
        for place in (a.tree, a.output):
            self.assertEqual(len(list(place.parent.glob(f"{place.name}.left-*/unsaved.txt"))), 1)
        self.assertIn(late, git(a.repo, "for-each-ref", "refs/bantou-left"))

    def test_a_parcel_that_an_earlier_release_stored_is_read(self):
        contents = dict.fromkeys(("head", "branch", "base", "files", "output"), "")
        parcel = msgspec.convert({"ref": "", "commit": "", "contents": contents}, Parcel)
        self.assertEqual((parcel.left_behind, parcel.needs_lfs), ((), False))


class OddFiles(TwoMachines):
    async def test_names_that_are_not_utf8_arrive(self):
        a, b = self.a, self.b
        done, new = os.fsdecode(b"caf\xe9.txt"), os.fsdecode(b"\x93\xfa/\xff.txt")
        write(a.tree, {done: "Done.\n"})
        git(a.tree, "add", done)
        git(a.tree, "commit", "--quiet", "-m", "Add")
        files = {done: "Edited.\n", new: "New.\n"}
        write(a.tree, files)
        write(a.output, files)
        parcel = await a.send(None)
        await b.receive(parcel)
        self.assertEqual(parcel.left_behind, ())
        for place in (b.tree, b.output):
            self.assertEqual({name: (place / name).read_text() for name in files}, files)

    async def test_a_second_edit_to_such_a_file_counts_as_progress(self):
        a, seen = self.a, set()
        for text in ("One.", "One more."):
            write(a.tree, {os.fsdecode(b"caf\xe9.txt"): text})
            seen.add(await changes.fingerprint(a.output, a.git.at(a.tree)))
        self.assertEqual(len(seen), 2)

    async def test_a_file_that_git_refuses_is_named_and_the_rest_arrives(self):
        a, b = self.a, self.b
        git(a.repo, "config", "filter.broken.clean", "false")
        git(a.repo, "config", "filter.broken.required", "true")
        good = {"README.md": "Edited.\n", "a.txt": "A.\n", "z.txt": "Z.\n"}
        write(a.tree, {**good, ".gitattributes": "*.odd filter=broken\n", "m.odd": "Odd.\n"})
        write(a.output, {**good, os.fsdecode(b".GIT/\xff"): "Odd.\n"})
        (a.tree / "old.txt").unlink()
        os.mkfifo(a.tree / "old.txt")
        parcel = await a.send(None)
        await b.receive(parcel)
        self.assertEqual(names_in(parcel), ["m.odd", "old.txt", "output/.GIT/\\xff"])
        for place in (b.tree, b.output):
            self.assertEqual({name: (place / name).read_text() for name in good}, good)


class NestedRepositories(TwoMachines):
    async def test_each_kind_is_named_until_it_is_gone_and_the_rest_arrives(self):
        a, b = self.a, self.b
        commit(a.tree, {"tracked/file.txt": "Tracked.\n"})
        places = [a.tree / "added", a.tree / "new/inner", a.output / "site", a.tree / "tracked"]
        for place in (*places, a.tree / "ignored.log"):
            git(a.tree, "init", place)
            commit(place, {"own.txt": "Own.\n"})
        git(a.tree, "add", "added")
        git(a.tree, "commit", "-m", "Add a repository")
        write(a.tree, {"new/draft.txt": "Draft.\n"})

        parcel = await a.send(None)
        self.assertEqual(names_in(parcel), ["added", "new/inner", "output/site", "tracked"])
        await b.receive(parcel)
        self.assertEqual((b.tree / "new/draft.txt").read_text(), "Draft.\n")

        shutil.rmtree(a.output / "site")
        again = await a.send(parcel)
        self.assertEqual(names_in(again), ["added", "new/inner", "tracked"])
        self.assertEqual(again.commit, parcel.commit)

    async def test_a_submodule_is_named_only_while_it_holds_work(self):
        library = new_repo(self, name="library")
        older = git(library, "rev-parse", "HEAD")
        commit(library, {"newer.txt": "Newer.\n"})
        c = Machine(self, self.remote, "c")
        git(c.repo, "-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
        git(c.repo, "commit", "-m", "Add a submodule")
        await c.provide()
        inner = c.tree / "lib"

        async def left():
            return names_in(await c.send(None))

        self.assertEqual(await left(), [])
        write(inner, {"draft.txt": "Draft.\n"})
        self.assertEqual(await left(), ["lib"])
        commit(inner, {"draft.txt": "Done.\n"})
        self.assertEqual(await left(), ["lib"])
        git(c.tree, "commit", "-am", "Point to a commit of its own")
        self.assertEqual(await left(), ["lib"])
        git(inner, "checkout", older)
        git(c.tree, "commit", "-am", "Point to a commit that everyone has")
        self.assertEqual(await left(), [])
        git(c.tree, "submodule", "deinit", "--force", "lib")
        self.assertEqual(await left(), [])
        write(inner, {"draft.txt": "Draft.\n"})
        self.assertEqual(await left(), ["lib"])


@long
@needs("git-lfs")
class LargeFiles(TestCase):
    def setUp(self):
        project = new_repo(self, {".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"})
        self.origin, self.other = scratch(self) / "origin.git", scratch(self) / "other.git"
        for remote in (self.origin, self.other):
            git(remote.parent, "clone", "--bare", project, remote)

    def machine(self, name, git_remote):
        machine = Machine(self, self.origin, name, git_remote)
        git(machine.repo, "lfs", "install", "--local")
        return machine

    async def go_round(self, git_remote):
        a, b, c = (self.machine(name, git_remote) for name in "abc")
        await a.provide()
        commit(a.tree, {"done.bin": "Replaced."})
        commit(a.tree, {"done.bin": "Done.", "edited.bin": "Committed."})
        self.assertIn("oid sha256:", git(a.tree, "show", "HEAD:done.bin"))
        write(a.tree, {"edited.bin": "Edited.", "new.bin": "New."})
        write(a.output, {".gitattributes": "* filter=lfs\n", "report.bin": "Report."})
        first = await a.send(None)
        await b.receive(first)
        write(b.tree, {"b.bin": "B."})
        await c.receive(await b.send(first))

        files = {"done.bin": "Done.", "edited.bin": "Edited.", "new.bin": "New.", "b.bin": "B."}
        self.assertEqual({name: (c.tree / name).read_text() for name in files}, files)
        self.assertEqual((c.output / "report.bin").read_text(), "Report.")
        status = git(c.tree, "status", "--porcelain")
        self.assertEqual(status, "M edited.bin\n?? b.bin\n?? new.bin")
        return c

    async def test_their_content_goes_from_host_to_host(self):
        c = await self.go_round("origin")
        git(c.tree, "checkout", "HEAD~", "--", "done.bin")
        self.assertEqual((c.tree / "done.bin").read_text(), "Replaced.")

    async def test_the_remote_need_not_be_the_default_one(self):
        await self.go_round(str(self.other))

    async def test_what_has_landed_brings_its_content(self):
        a, b = (self.machine(name, str(self.other)) for name in "ab")
        await a.landed.share(tip := commit(a.repo, {"landed.bin": "Landed."}))
        await b.landed.fetch(tip)
        await b.worktrees.provide(b.tree, "bantou/dev", tip)
        self.assertEqual((b.tree / "landed.bin").read_text(), "Landed.")

    async def test_a_host_without_lfs_says_so_and_gives_the_agent_no_pointers(self):
        a, b = self.machine("a", "origin"), Machine(self, self.origin, "b")
        await a.provide()
        write(a.tree, {"new.bin": "New."})
        parcel = await a.send(None)
        with self.assertRaisesRegex(NotPrepared, "install git-lfs"):
            await b.receive(parcel)


def names_in(parcel):
    return [each.rpartition(" (")[0] for each in parcel.left_behind]
