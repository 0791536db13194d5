"""The user does with their repository what users do."""

from bantou_tx.errors import Conflict
from tests.landing.fixture import FILES, INTEGRATION, LandingTestCase, files_in
from tests.support.git import commit, git
from tests.support.long import long
from tests.support.store import scratch

ONE, TWO = {"c.txt": "one\n"}, {"c.txt": "two\n", "d.txt": "two\n"}


class UserTestCase(LandingTestCase):
    async def two_landings(self, landing=None, **more):
        await self.start(landing, **more)
        self.first, self.second = await self.done(ONE), await self.done(TWO)

    def user(self, *commands):
        for command in commands:
            git(self.repo, *command.split())

    def squash(self, what=INTEGRATION):
        self.user(f"merge --squash {what}", "commit -m Squash")

    async def stages(self):
        capsules = [await self.capsule(each["id"]) for each in (self.first, self.second)]
        for capsule in capsules:
            if capsule["stage"] == "landed":
                self.user(f"merge-base --is-ancestor {capsule['landedCommit']} {INTEGRATION}")
        return [capsule["stage"] for capsule in capsules]

    async def assert_new_work_has(self, files):
        self.assertEqual(await self.new_tasks_files(), FILES | files)
        self.assertEqual(files_in(await self.worktree("dev")), FILES | files)
        self.assertEqual(await self.problems(), "")


class Following(UserTestCase):
    async def test_new_commits_of_the_user_join_what_has_landed(self):
        await self.two_landings()
        commit(self.repo, {"a.txt": "user's\n"})
        await self.assert_new_work_has(TWO | {"a.txt": "user's\n"})

    async def test_a_squash_merge_and_then_an_edit_of_the_same_lines(self):
        await self.two_landings()
        await self.worktree("dev")
        commit(self.repo, {"a.txt": "before\n"})
        self.squash()
        commit(self.repo, {"c.txt": "edited\n"})
        await self.assert_new_work_has(TWO | {"a.txt": "before\n", "c.txt": "edited\n"})
        self.assertEqual(self.tip(), git(self.repo, "rev-parse", "main"))
        self.assertEqual(await self.stages(), ["landed", "landed"])

    async def test_a_squash_merge_of_an_earlier_state(self):
        await self.two_landings()
        self.squash(self.first["landedCommit"])
        commit(self.repo, {"a.txt": "after\n"})
        await self.assert_new_work_has(TWO | {"a.txt": "after\n"})
        self.assertEqual(await self.stages(), ["landed", "landed"])

    async def test_a_rebase_merge(self):
        await self.two_landings()
        commit(self.repo, {"a.txt": "before\n"})
        self.user(f"cherry-pick {self.first['headCommit']} {self.second['headCommit']}")
        await self.assert_new_work_has(TWO | {"a.txt": "before\n"})
        self.assertEqual(await self.stages(), ["landed", "landed"])

    async def test_a_commit_that_the_user_removes_leaves_the_history_and_comes_back_with_no_task(
        self,
    ):
        secret = commit(self.repo, {"secret.txt": "hush"})
        await self.two_landings()
        begun = await self.hand_in(await self.task(), {"e.txt": "begun before"})
        self.user("reset --hard HEAD~")
        commit(self.repo, {"a.txt": "instead\n"})
        await self.assert_new_work_has(TWO | {"a.txt": "instead\n"})
        self.assertEqual(await self.stages(), ["landed", "landed"])
        await self.approve(begun["id"])
        self.assertEqual(self.landed_names(), [f"{name}.txt" for name in "abcde"])
        self.assertNotIn(secret, git(self.repo, "rev-list", INTEGRATION))
        self.assertEqual(git(self.repo, "log", "--format=%s", INTEGRATION).count("Land:"), 3)

    async def test_undoing_a_merge_takes_nothing_off_the_integration_branch(self):
        await self.two_landings()
        for how in ("--ff-only", "--no-ff"):
            self.user(f"merge {how} {INTEGRATION}")
            await self.stages()
            self.user("reset --hard ORIG_HEAD")
            await self.assert_new_work_has(TWO)

    async def test_a_conflict_goes_to_the_operator_until_it_is_resolved(self):
        await self.two_landings()
        commit(self.repo, {"d.txt": "user's\n"})
        self.assertEqual(await self.new_tasks_files(), FILES | TWO)
        await self.done({"e.txt": ""})
        self.assertEqual((await self.mail("human")).count("both change d.txt"), 1)
        self.assertIn("main conflicts", await self.problems())
        self.user(f"merge -X ours {INTEGRATION}")
        await self.assert_new_work_has(TWO | {"d.txt": "user's\n", "e.txt": ""})
        self.assertEqual(await self.mail("human"), "")

    async def test_another_branch_that_the_user_visits_is_not_followed(self):
        await self.two_landings()
        self.user("switch -c experiment")
        commit(self.repo, {"x.txt": ""})
        await self.start()
        await self.assert_new_work_has(TWO)

    async def test_landing_on_the_users_own_branch_brings_no_other_with_it(self):
        self.user("switch -c experiment")
        commit(self.repo, {"x.txt": ""})
        await self.start({"branch": "main"})
        await self.done(ONE)
        self.assertEqual(git(self.repo, "ls-tree", "--name-only", "main").split(), [*FILES, *ONE])

    async def test_a_remotes_branch_is_fetched_and_the_users_refs_stay_as_they_are(self):
        theirs = scratch(self) / "theirs"
        self.user(f"clone . {theirs}", f"remote add origin {theirs}", "fetch origin")
        tracked = git(self.repo, "rev-parse", "origin/main")
        await self.two_landings({"base": "origin/main"})
        commit(theirs, {"a.txt": "pushed\n"})
        await self.assert_new_work_has(TWO | {"a.txt": "pushed\n"})
        git(theirs, "reset", "--hard", "HEAD~")
        commit(theirs, {"b.txt": "forced\n"})
        await self.assert_new_work_has(TWO | {"b.txt": "forced\n"})
        self.assertEqual(git(self.repo, "rev-parse", "origin/main"), tracked)
        raised = "SELECT count(*) FROM journal WHERE kind = 'alert.raised'"
        self.assertEqual(await self.core.store.read(lambda tx: tx.value(raised)), 0)
        theirs.rename(theirs.with_name("gone"))
        await self.new_tasks_files()
        self.assertIn("origin/main cannot be fetched", await self.problems())

    async def test_a_rewritten_branch_is_pushed_over_our_own_push(self):
        remote = scratch(self) / "remote.git"
        self.user(f"init --bare {remote}")
        await self.two_landings({"push": str(remote)})
        self.user("commit --amend -m Reworded")
        await self.done({"e.txt": ""})
        self.assertEqual(git(remote, "rev-parse", INTEGRATION), self.tip())


@long
class Dropping(UserTestCase):
    async def test_what_is_dropped_does_not_return_with_any_branch_that_had_it(self):
        await self.two_landings()
        of_task = await self.hand_in(await self.task(), {"e.txt": ""})
        own = await self.submitted("ann", {"f.txt": ""})
        self.user(f"branch -f {INTEGRATION} main")
        self.assertEqual(await self.stages(), ["dropped", "dropped"])
        self.assertEqual(await self.status(self.first["taskId"]), "failed")
        self.assertIn("no longer holds", await self.mail("human"))
        for id in (of_task["id"], own):
            self.assertEqual((await self.approve(id))["status"], "merged")
        await self.landed("ann", {"g.txt": ""})
        self.assertEqual(self.landed_names(), [f"{name}.txt" for name in "abefg"])
        self.assertNotIn(self.first["headCommit"], git(self.repo, "rev-list", INTEGRATION))

    async def test_a_change_that_builds_on_a_dropped_one_can_be_mended_as_it_is_told(self):
        await self.two_landings()
        capsule = await self.hand_in(task := await self.task(), {"c.txt": "three\n"})
        self.user(f"branch -f {INTEGRATION} {self.first['landedCommit']}")
        command = (await self.approve(capsule["id"]))["feedback"].split("`")[1].split()
        tree = await self.worktree("dev", task)
        git(tree, command[1], "-X", "ours", command[2])
        await self.approve((await self.hand_in(task))["id"])
        self.assertEqual(
            (self.on_the_branch("c.txt"), self.landed_names()), ("three", [*FILES, "c.txt"])
        )
        self.assertEqual(await self.stages(), ["landed", "dropped"])

    async def test_what_a_rebase_has_copied_back_is_refused_until_it_is_taken_off(self):
        await self.two_landings()
        commit(self.repo, {"secret.txt": "hush", "kept.txt": ""})
        tree = await self.worktree("dev", task := await self.task())
        commit(tree, {"e.txt": ""})
        self.user("rm secret.txt", "commit --amend --no-edit")
        await self.stages()
        git(tree, "rebase", INTEGRATION)
        refusal = await self.refused(Conflict, "capsule.submit", "dev", task=task)
        self.assertIn("in secret.txt", refusal)
        by_hand = (await self.call("capsule.create", "dev", taskId=task))["id"]
        self.assertIn("in secret.txt", (await self.submit(by_hand))["feedback"])
        git(tree, *refusal.split("`")[1].split()[1:])
        await self.approve((await self.hand_in(task))["id"])
        self.assertEqual(self.landed_names(), [f"{name}.txt" for name in (*"abcde", "kept")])

    async def test_the_queue_waits_while_the_user_rebases_the_branch(self):
        await self.two_landings()
        git(self.repo, "-c", "sequence.editor=sed -i 1ibreak", "rebase", "-i", "main", INTEGRATION)
        capsule = await self.approve((await self.hand_in(await self.task(), {"e.txt": ""}))["id"])
        self.assertEqual(capsule["stage"], "approved")
        self.user("rebase --continue", "switch main")
        self.clock.advance(5)
        await self.at_rest()
        self.assertEqual((await self.stages(), self.landed_names()[-1]), (["landed"] * 2, "e.txt"))

    async def test_whoever_made_a_task_that_waits_for_a_dropped_one_is_told(self):
        await self.two_landings()
        later = await self.task(dependsOn=[self.second["taskId"]])
        self.user(f"branch -f {INTEGRATION} main")
        await self.stages()
        self.assertIn(f"Task {later[:8]} waits for task", await self.mail("lead"))

    async def test_a_revert_drops_it_and_an_edit_does_not(self):
        await self.two_landings()
        self.user(f"switch {INTEGRATION}", "revert --no-edit -m 1 HEAD")
        self.assertEqual(await self.stages(), ["landed", "dropped"])
        commit(self.repo, {"c.txt": "edited\n"})
        self.assertEqual(await self.stages(), ["landed", "dropped"])

    async def test_an_edit_of_the_same_lines_hides_no_revert_and_no_revert_of_that(self):
        await self.start()
        self.first, self.second = await self.done(ONE), await self.done({"a.txt": "two\n"})
        self.user(f"switch {INTEGRATION}", "revert --no-edit -m 1 HEAD", "revert --no-edit HEAD")
        commit(self.repo, {"a.txt": "edited\n"})
        self.assertEqual(await self.stages(), ["landed", "landed"])
        self.user("revert --no-edit -m 1 " + self.first["landedCommit"])
        commit(self.repo, {"c.txt": "another\n"})
        self.assertEqual(await self.stages(), ["dropped", "landed"])

    async def test_a_revert_of_both_drops_the_one_that_built_on_the_other_too(self):
        await self.start()
        self.first, self.second = await self.done(ONE), await self.done({"c.txt": "two\n"})
        self.user(f"switch {INTEGRATION}", "revert --no-edit -m 1 HEAD HEAD~")
        self.assertEqual(await self.stages(), ["dropped", "dropped"])

    async def test_a_deleted_branch_drops_all_and_putting_it_back_restores_all(self):
        await self.two_landings()
        tip = self.tip()
        self.user(f"branch -D {INTEGRATION}")
        self.assertEqual(await self.stages(), ["dropped", "dropped"])
        await self.assert_new_work_has({})
        self.assertIn("no longer holds", await self.mail("human"))
        self.user(f"branch -f {INTEGRATION} {tip}")
        self.assertEqual(await self.stages(), ["landed", "landed"])
        self.assertNotIn("no longer holds", await self.mail("human"))
        self.assertEqual(await self.status(self.first["taskId"]), "done")

    async def test_only_the_operator_lands_a_dropped_one_again(self):
        await self.two_landings()
        self.user(f"branch -f {INTEGRATION} {self.first['landedCommit']}")
        await self.start()
        again = {"id": self.second["id"], "verdict": "approve"}
        await self.refused(Conflict, "capsule.review", "qa", **again)
        await self.call("capsule.review", **again)
        self.assertEqual(await self.stages(), ["landed", "landed"])
        self.assertEqual(
            (self.on_the_branch("d.txt"), await self.status(self.second["taskId"])), ("two", "done")
        )

    async def test_a_drop_during_a_check_stays_and_the_next_is_checked_without_it(self):
        drop = f"git -C '{self.repo}' branch -f {INTEGRATION} main"
        seen = self.root / "seen"
        check = f"echo * >'{seen}'; if [ -f e.txt ]; then {drop}; fi"
        await self.two_landings({"check": check}, sandbox={"mode": "off"})
        await self.done({"e.txt": ""})
        self.assertEqual(self.landed_names(), seen.read_text().split())
        self.assertEqual(await self.stages(), ["dropped", "dropped"])
