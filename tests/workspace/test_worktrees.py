import shutil
from functools import partial

from twisted.internet.defer import CancelledError, gatherResults

from tests.support.git import commit, git, new_repo, write
from tests.support.store import scratch
from tests.support.waiting import eventually, pid_in
from tests.workspace.team import DirectoriesTestCase, shell

COMMIT = "echo work > work.txt; git add -A; git commit -qm Work"


async def diff_of_dev(workplaces):
    change = await workplaces.change("dev", "")
    return (await change.diff()).decode()


class RepositoryTestCase(DirectoriesTestCase):
    def setUp(self):
        super().setUp()
        self.repo = new_repo(self, {"a.txt": "a\n", ".gitignore": ".env\n"}, name="私の repo")
        self.start(gitRoot=str(self.repo), workspace=str(self.repo / ".wanman"))

    def users_state(self):
        index = (self.repo / ".git/index").read_bytes()
        return index, git(self.repo, "--no-optional-locks", "status", "--porcelain=v2", "-b")


class Worktrees(RepositoryTestCase):
    async def test_an_agent_commits_on_its_branch_and_the_users_checkout_stays_as_it_was(self):
        write(self.user, {".gitconfig": "[commit]\ngpgSign = true\n"})
        write(self.repo, {"a.txt": "dirty\n", "staged.txt": ""})
        git(self.repo, "add", "staged.txt")
        before = self.users_state()
        place = await self.prepare()
        self.assertEqual(place.cwd, self.layout.worktree("dev"))
        self.assertEqual(place.directory, self.layout.agent_dir("dev"))
        self.assertEqual(shell(place, f"{COMMIT}; cat a.txt"), "a")
        self.assertEqual(git(self.repo, "log", "-1", "--format=%an", "bantou/dev"), "dev-agent")
        self.assertEqual(self.users_state(), before)

    async def test_when_nothing_has_changed_nothing_is_waited_for(self):
        place = await self.prepare()
        self.assertEqual(self.successResultOf(self.prepare()), place)

    async def test_concurrent_turns_get_one_worktree_each_set_up_once(self):
        self.start(worktree={"setup": "echo ran >> setup.log"})
        places = await gatherResults([self.prepare(name) for name in ("a", "a", "b", "c")])
        self.assertEqual([shell(place, "cat setup.log") for place in places], ["ran"] * 4)
        self.assertEqual(len(git(self.repo, "worktree", "list").splitlines()), 4)

    async def test_uncommitted_work_survives_a_restart(self):
        self.start(worktree={"setup": "echo ran >> a.txt"})
        write((await self.prepare()).cwd, {"draft.txt": "draft"})
        commit(self.repo, {"a.txt": "moved on\n"})
        self.start()
        self.assertEqual(shell(await self.prepare(), "cat a.txt draft.txt"), "a\nran\ndraft")

    async def test_a_deleted_worktree_comes_back_with_its_commits(self):
        place = await self.prepare()
        shell(place, COMMIT)
        shutil.rmtree(place.cwd)
        self.assertEqual(shell(await self.prepare(), "cat work.txt"), "work")

    async def test_a_branch_that_the_user_has_checked_out_is_not_taken(self):
        git(self.repo, "switch", "-c", "bantou/dev")
        commit(self.repo, {"earlier.txt": "earlier"})
        self.assertIn("bantou/dev", await self.refusal())
        git(self.repo, "switch", "--detach", "main")
        self.assertEqual(shell(await self.prepare(), "cat earlier.txt"), "earlier")
        self.assertIn("+earlier", await diff_of_dev(self.workplaces))

    async def test_a_checkout_that_was_cut_off_is_set_aside_and_made_again(self):
        pid, hook = scratch(self) / "pid", self.repo / ".git/hooks/post-checkout"
        write(hook.parent, {hook.name: f"#!/bin/sh\nmv a.txt half; echo $$ > {pid}; sleep 300"})
        hook.chmod(0o700)
        self.start(sandbox={"write": [str(pid.parent)]})
        preparing = self.prepare()
        await eventually(lambda: pid_in(pid))
        preparing.cancel()
        await self.assertFailure(preparing, CancelledError)
        hook.unlink()
        self.start()
        place = await self.prepare()
        self.assertEqual(shell(place, "git status --porcelain; cat ../dev.cut-off-*/half"), "a")

    async def test_someone_elses_directory_is_left_alone(self):
        write(self.layout.worktree("dev"), {"notes.txt": "mine"})
        self.assertIn("is not a worktree of", await self.refusal())
        self.assertEqual((self.layout.worktree("dev") / "notes.txt").read_text(), "mine")

    async def test_without_a_commit_the_agent_works_in_its_directory(self):
        plain, empty = scratch(self), scratch(self)
        git(empty, "init")
        for root in plain, empty, plain / "absent":
            self.start(gitRoot=str(root))
            self.assertEqual((await self.prepare()).cwd, self.layout.agent_dir("dev"))
        self.assertEqual(list(plain.iterdir()), [])

    async def test_without_a_worktree_git_does_not_reach_the_checkout_around_it(self):
        self.start(gitRoot="")
        self.assertIn("not a git repository", shell(await self.prepare(), "! git add -A 2>&1"))


class Building(RepositoryTestCase):
    async def test_untracked_files_are_copied_before_setup_runs(self):
        write(self.repo, {".env": "1", "app/.env": "2", "a.txt": "dirty", "other": ""})
        write(self.layout.root, {"home/other/.env": ""})
        self.start(worktree={"copy": [".env", "a.txt"], "setup": ["cat .env app/.env a.txt > b"]})
        place = await self.prepare()
        self.assertEqual(shell(place, "cat b"), "12a")
        self.assertFalse((place.cwd / "other").exists() or (place.cwd / ".wanman").exists())

    async def test_a_failed_setup_shows_its_output_and_runs_again(self):
        self.start(worktree={"setup": "KEY=hidden cat ~/needed"})
        refusal = await self.refusal()
        self.assertRegex(refusal, r"worktree.setup \(cat\) exited with 1 .*needed.*No such file")
        self.assertNotIn("hidden", refusal)
        write(self.layout.home("dev"), {"needed": ""})
        self.assertEqual((await self.prepare()).cwd, self.layout.worktree("dev"))


class Changes(RepositoryTestCase):
    async def test_a_quick_fingerprint_sees_a_commit_and_leaves_edits_to_the_next_full_one(self):
        place, take = await self.prepare(), partial(self.workplaces.fingerprint, "dev", "")
        before = await take(in_full=True)
        shell(place, "echo new > new.txt")
        self.assertEqual(await take(in_full=False), before)
        self.assertNotEqual(edited := await take(in_full=True), before)
        shell(place, "git add new.txt; git commit -m New")
        self.assertNotEqual(await take(in_full=False), edited)

    async def test_the_fingerprint_changes_with_each_kind_of_work_and_only_then(self):
        place = await self.prepare()
        seen = [await self.workplaces.fingerprint("dev", "")]
        shell(place, "git status; echo ignored > .env")
        self.assertEqual([await self.workplaces.fingerprint("dev", "")], seen)
        for work in (
            "echo 1 >> a.txt",
            "echo 2 >> a.txt",
            "mkdir new; echo 1 > 'new/a b'",
            "echo 2 >> 'new/a b'",
            COMMIT,
            "touch ../../agents/dev/output/report.md",
        ):
            shell(place, work)
            seen.append(await self.workplaces.fingerprint("dev", ""))
        self.assertEqual(len(set(seen) - {None}), 7)

    async def test_the_diff_holds_all_of_the_agents_work_and_leaves_its_index_alone(self):
        place = await self.prepare()
        shell(place, f"{COMMIT}; echo edit >> a.txt; echo new > 新.txt; git init -q nested")
        commit(self.repo, {"users.txt": "later"})
        index = self.repo / ".git/worktrees/dev/index"
        before = index.read_bytes()
        self.start()
        diff = await diff_of_dev(self.workplaces)
        for expected in "+work", "+edit", "+new", "b/新.txt":
            self.assertIn(expected, diff)
        self.assertNotIn("users.txt", diff)
        self.assertEqual(index.read_bytes(), before)

    async def test_a_huge_diff_is_cut(self):
        shell(await self.prepare(), "yes 0123456789 | head -c 3000000 > huge.txt")
        diff = await diff_of_dev(self.workplaces)
        self.assertIn("bytes left out", diff)
        self.assertLess(len(diff), 1_100_000)
