"""The check sees what a fresh clone would."""

import shutil
import subprocess

from tests.landing.fixture import LandingTestCase
from tests.support.git import ISOLATED, commit, git, new_repo, write
from tests.support.programs import needs

LOCAL = ("-c", "protocol.file.allow=always")


class Fresh(LandingTestCase):
    async def outcome(self, files):
        return await self.approve((await self.hand_in(await self.task(), files))["id"])

    async def test_nothing_of_an_earlier_check_stays_but_what_is_named_and_download_caches(self):
        commit(self.repo, {".gitignore": "built\ntarget\n"})
        await self.start({"check": "test ! -f check.sh || sh -ex check.sh", "keep": ["target/"]})
        leaves = (
            "mkdir -p target ~/.cache ~/.local/bin; touch built target/x ~/.cache/x ~/.local/bin/x;"
            " git update-index --skip-worktree a.txt; echo changed > a.txt; false"
        )
        self.assertEqual((await self.outcome({"check.sh": leaves}))["status"], "open")
        self.assertEqual((await self.outcome({"check.sh": "test -f built"}))["status"], "open")
        rest = "test -f target/x -a -f ~/.cache/x -a ! -e ~/.local/bin; grep -x a a.txt"
        await self.done({"check.sh": rest})

    async def test_the_users_sparse_checkout_and_files_are_not_seen(self):
        commit(self.repo, {"lib/x.txt": ""})
        git(self.repo, "sparse-checkout", "set", "other")
        write(self.repo, {"node_modules/dep/index.js": ""})
        check = "test -f lib/x.txt && ! { ls .. ../.. ../../.. | grep node_modules; }"
        await self.start({"check": check}, workspace=str(self.repo / ".wanman"))
        await self.done({"a.txt": "1"})

    async def test_a_damaged_worktree_is_made_anew_and_no_change_is_blamed(self):
        await self.start({"check": "echo broken > .git"}, sandbox={"mode": "off"})
        await self.done({"a.txt": "1"})
        await self.done({"a.txt": "2"})

    async def test_a_check_that_cannot_run_holds_the_capsule_and_alerts_once(self):
        tool = self.root / "tool"
        await self.start({"check": str(tool)})
        capsule = await self.outcome({"a.txt": "1"})
        self.clock.advance(30)
        await self.at_rest()
        self.assertEqual((await self.capsule(capsule["id"]))["stage"], "approved")
        self.assertEqual((await self.mail("human")).count("cannot run"), 1)
        self.assertIn("cannot run", await self.problems())
        tool.symlink_to(shutil.which("true"))
        self.clock.advance(60)
        await self.at_rest()
        self.assertEqual((self.on_the_branch("a.txt"), await self.problems()), ("1", ""))

    async def test_a_change_that_breaks_the_setup_is_sent_back(self):
        await self.start({"check": "true"}, worktree={"setup": "test ! -f c.txt"})
        self.assertIn("worktree.setup", (await self.outcome({"c.txt": ""}))["feedback"])

    async def test_a_base_that_fails_by_itself_is_said_to_and_its_mending_lets_the_change_land(
        self,
    ):
        await self.start({"check": "test -f mend.txt"})
        capsule = await self.outcome({"c.txt": ""})
        self.assertIn("by itself", capsule["feedback"])
        self.assertIn("fails its check", await self.mail("human"))
        commit(self.repo, {"mend.txt": ""})
        await self.call("task.list")
        self.assertEqual(await self.status(capsule["taskId"]), "done")
        self.assertNotIn("fails its check", await self.mail("human"))

    async def test_an_install_is_told_to_leave_the_users_hooks_alone(self):
        husky = 'test "$HUSKY" = 0 || git config core.hooksPath .husky/_'
        await self.start({"check": "true"}, worktree={"setup": husky}, sandbox={"mode": "off"})
        await self.done({"a.txt": "1"})
        self.assertNotIn("hooksPath", (self.repo / ".git/config").read_text())

    @needs("git-crypt")
    async def test_an_unlocked_git_crypt_repository_is_unlocked_for_agents_and_checks(self):
        subprocess.run(
            ["git-crypt", "init"], cwd=self.repo, env=ISOLATED, check=True, capture_output=True
        )
        commit(self.repo, {".gitattributes": "*.key filter=git-crypt\n", "a.key": "plain"})
        await self.start({"check": "grep -q plain a.key b.key"})
        await self.done({"b.key": "plain too"})
        self.assertEqual((await self.worktree("dev") / "b.key").read_text(), "plain too")


class Submodules(LandingTestCase):
    async def setUp(self):
        super().setUp()
        self.library = new_repo(self, {"lib.txt": "old\n"})
        git(self.repo, *LOCAL, "submodule", "add", self.library, "lib")
        git(self.repo, "commit", "-m", "Add a library")
        self.seen = self.root / "seen"
        await self.start(
            {"check": f"cat lib/lib.txt >'{self.seen}'; touch lib/junk; test $(ls lib | wc -l) = 2"}
        )
        await self.done({"a.txt": "1"})
        self.bumping = await self.task()
        self.tree = await self.worktree("dev", self.bumping)
        self.inner = commit(self.tree / "lib", {"lib.txt": "new\n"})
        git(self.tree, "commit", "-am", "Bump")

    async def test_a_pointer_lands_only_once_it_can_be_fetched_and_is_checked_at_that_commit(self):
        self.assertIn("cannot fetch", (await self.hand_in(self.bumping))["feedback"])
        git(self.tree / "lib", "push", "origin", "HEAD:refs/heads/new")
        await self.approve((await self.hand_in(self.bumping))["id"])
        self.assertEqual(
            (self.seen.read_text(), await self.status(self.bumping)), ("new\n", "done")
        )
        self.assertEqual((await self.worktree("ann") / "lib/lib.txt").read_text(), "new\n")

    async def test_a_remote_that_does_not_answer_is_not_the_changes_fault(self):
        self.library.rename(self.library.with_name("gone"))
        self.assertEqual((await self.hand_in(self.bumping))["stage"], "submitted")
        self.assertIn("waits to be looked at", await self.problems())

    async def test_its_commits_outlive_the_worktree(self):
        later = commit(self.tree / "lib", {"lib.txt": "not bumped\n"})
        shutil.rmtree(self.tree)
        await self.worktree("dev", self.bumping)
        self.assertEqual(git(self.tree / "lib", "rev-parse", "HEAD"), self.inner)
        self.assertIn(later, git(self.tree / "lib", "rev-list", "--branches"))
