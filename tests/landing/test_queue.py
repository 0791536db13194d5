from bantou_tx.board import paths, queue
from bantou_tx.board.capsules import CAPSULES
from bantou_tx.errors import Conflict, Forbidden, Invalid
from bantou_tx.landing.checking import TRIES
from tests.landing.fixture import INTEGRATION, LandingTestCase
from tests.support.board import capsule_params
from tests.support.git import commit, git, new_repo, write
from tests.support.waiting import eventually


class Landing(LandingTestCase):
    async def test_an_approved_capsule_is_checked_merged_and_finishes_its_task(self):
        await self.start(
            {"check": "grep -q new a.txt && test -f made"}, worktree={"setup": ">made"}
        )
        head = git(self.repo, "rev-parse", "HEAD")
        task = (await self.call("task.create", "lead", title="t", assignee="dev"))["id"]
        id = await self.submitted("dev", {"a.txt": "new\n"}, taskId=task)
        self.assertIn(f"git diff {head[:12]} ", await self.mail("qa"))
        self.assertEqual((self.tip(), await self.status(task)), (head, "review"))

        capsule = await self.approve(id)

        self.assertEqual((capsule["status"], capsule["landedCommit"]), ("merged", self.tip()))
        self.assertEqual(self.on_the_branch("a.txt"), "new")
        self.assertEqual(await self.status(task), "done")
        self.assertIn("has landed", await self.mail("lead"))
        self.assertEqual(git(self.repo, "rev-parse", "HEAD"), head)
        self.assertEqual(git(self.repo, "status", "--porcelain"), "")

    async def test_a_conflict_and_a_failed_check_go_back_with_their_output(self):
        await self.start({"check": "cat a.txt; ! grep -q bad a.txt"})
        theirs = await self.worktree("ann")
        id = await self.submitted("ann", {"a.txt": "ann's\n"}, ["*.txt"])
        await self.landed("dev", {"a.txt": "dev's\n"})
        tip = self.tip()
        self.assertEqual((await self.approve(id))["status"], "open")
        self.assertRegex(await self.mail("ann"), r"(?s)conflicts.*dev's.*ann's")

        git(theirs, "merge", "-X", "ours", INTEGRATION)
        commit(theirs, {"a.txt": "bad line\n"})
        await self.submit(id, "ann")
        self.assertIn("exited with 1:\nbad line", (await self.approve(id))["feedback"])
        self.assertEqual(self.tip(), tip)

        commit(theirs, {"a.txt": "both\n"})
        await self.submit(id, "ann")
        await self.approve(id)
        self.assertEqual(self.on_the_branch("a.txt"), "both")

    async def test_the_real_diff_must_stay_within_the_allowed_paths(self):
        await self.start()
        id = await self.submitted("dev", {"src/ü x.py": "1", "b.txt": "2"}, ["src"])
        self.assertIn("allowedPaths: b.txt.", (await self.capsule(id))["feedback"])
        self.assertEqual(await self.mail("qa"), "")

    def test_allowed_paths_are_files_directories_or_patterns(self):
        allowed = ["./a.txt", "src/", "docs/**/*.md", "app/[id].tsx"]
        inside = ["a.txt", "src/x/y.py", "docs/a.md", "docs/b/c.md", "app/[id].tsx"]
        self.assertIsNone(paths.trespass(inside, allowed))
        for outside in ("x/a.txt", "src2/y.py", "docs/a.txt", "app/i.tsx"):
            self.assertIn(outside, paths.trespass([outside], allowed))

    async def test_a_capsule_waits_for_its_blockers_and_for_those_that_it_is_built_on(self):
        await self.start()
        first = await self.submitted("dev", {"a.txt": "1"})
        stacked = await self.submitted("dev", {"b.txt": "2"})
        blocked = await self.submitted("ann", {"c.txt": "3"}, blockedBy=[stacked])
        for id in (blocked, stacked):
            self.assertEqual((await self.approve(id))["stage"], "approved")
        await self.approve(first)
        self.assertEqual((await self.capsule(blocked))["landedCommit"], self.tip())
        self.assertEqual([self.on_the_branch(f"{name}.txt") for name in "abc"], ["1", "2", "3"])

    async def test_a_capsule_whose_blocker_is_abandoned_is_sent_back(self):
        await self.start()
        first = await self.draft("dev", {"a.txt": "1"})
        second = await self.submitted("ann", {"b.txt": "2"}, blockedBy=[first])
        await self.approve(second)
        await self.call("capsule.update", "dev", id=first, status="abandoned")
        self.assertIn("will not land", (await self.capsule(second))["feedback"])

    async def test_a_check_is_ended_at_its_time_limit(self):
        begun = self.root / "begun"
        check = f"grep -q a a.txt && exit; echo so far; >'{begun}'; sleep 600"
        await self.start({"check": check, "timeoutMs": 2000})
        id = await self.submitted("dev", {"a.txt": "1"})
        await self.ask("capsule.review", "qa", id=id, verdict="approve")
        for _ in range(TRIES):
            await eventually(begun.exists)
            begun.unlink()
            self.clock.advance(2)
        await self.at_rest()
        self.assertIn("longer than 2 s:\nso far", (await self.capsule(id))["feedback"])

    async def test_a_landing_that_was_cut_off_before_or_after_the_move_lands_once(self):
        begun = self.root / "begun"
        await self.start({"check": f">'{begun}'; sleep 600"})
        id = await self.submitted("dev", {"a.txt": "1"})
        old = self.tip()
        await self.ask("capsule.review", "qa", id=id, verdict="approve")
        await eventually(begun.exists)
        self.assertEqual(self.tip(), old)
        await self.start({"check": "true"})
        new = self.tip()
        self.assertEqual(git(self.repo, "rev-parse", f"{new}^"), old)

        def unrecord(tx):
            queue.move(tx, CAPSULES.get(tx, id), "landing", "test", status="in_review")

        await self.core.store.write(unrecord)
        await self.start({"check": "false"})
        self.assertEqual(((await self.capsule(id))["status"], self.tip()), ("merged", new))

    async def test_a_landing_that_was_cut_off_and_then_dropped_by_the_user_stays_dropped(self):
        await self.start()
        capsule = await self.landed("dev", {"c.txt": "1"})
        old = git(self.repo, "rev-parse", "main")

        def unrecord(tx):
            meant = {"status": "in_review", "landed_change": capsule["landedCommit"]}
            queue.move(tx, CAPSULES.get(tx, capsule["id"]), "landing", "test", **meant)
            queue.set_tip(tx, old)

        await self.core.landing.stop()
        await self.core.store.write(unrecord)
        git(self.repo, "branch", "-f", INTEGRATION, old)
        await self.start()
        self.assertEqual(
            ((await self.capsule(capsule["id"]))["stage"], self.tip()), ("dropped", old)
        )

    async def test_a_lock_that_a_killed_git_left_on_the_branch_is_removed(self):
        await self.start()
        id = await self.submitted("dev", {"c.txt": "1"})
        write(self.repo, {f".git/refs/heads/{INTEGRATION}.lock": ""})
        self.assertEqual((await self.approve(id))["status"], "merged")

    async def test_a_branch_that_the_user_has_checked_out_does_not_move(self):
        await self.start()
        id = await self.submitted("dev", {"a.txt": "1"})
        git(self.repo, "switch", INTEGRATION)
        self.assertEqual((await self.approve(id))["stage"], "approved")
        self.assertIn("is checked out in", await self.mail("human"))
        git(self.repo, "switch", "main")
        self.clock.advance(30)
        await self.at_rest()
        self.assertEqual(self.on_the_branch("a.txt"), "1")

    async def test_submodules_are_there_for_the_check_and_no_setting_is_written(self):
        library = new_repo(self, {"lib.txt": "lib\n"})
        git(self.repo, "-c", "protocol.file.allow=always", "submodule", "add", library, "the lib")
        git(self.repo, "commit", "-m", "Add a library")
        library.rename(library.with_name("gone"))
        settings = (self.repo / ".git/config").read_bytes()
        await self.start({"check": "test -f 'the lib/lib.txt'"})
        await self.landed("dev", {"a.txt": "1"})
        self.assertTrue((await self.worktree("dev") / "the lib/lib.txt").exists())
        self.assertEqual((self.repo / ".git/config").read_bytes(), settings)

    async def test_a_push_that_fails_has_one_alert_and_is_tried_again(self):
        remote = self.root / "remote.git"
        git(self.repo, "remote", "add", "origin", remote)
        await self.start({"push": "origin"})
        await self.landed("dev", {"a.txt": "1"})
        await self.start({"push": "origin"})
        self.assertEqual((await self.mail("human")).count("is not published"), 1)
        self.assertIn("is not published", await self.problems())
        git(self.root, "init", "--bare", remote)
        self.clock.advance(600)
        await self.at_rest()
        self.assertEqual(git(remote, "rev-parse", INTEGRATION), self.tip())
        self.assertNotIn("is not published", await self.mail("human") + await self.problems())


class NoWayRound(LandingTestCase):
    async def test_an_agent_cannot_merge_approve_or_finish_its_own_work(self):
        await self.start()
        task = (await self.call("task.create", title="t", assignee="dev"))["id"]
        id = await self.draft("dev", {"a.txt": "1"}, taskId=task)
        await self.refused(Forbidden, "capsule.update", "dev", id=id, status="merged")
        await self.refused(Conflict, "capsule.review", "qa", id=id, verdict="approve")
        await self.refused(Conflict, "task.update", "dev", id=task, status="done")
        await self.call("agent.spawn", template="dev", name="twin")
        for reviewer in ("dev", "twin", "nobody"):
            submission = {"id": id, "status": "in_review", "reviewer": reviewer}
            await self.refused(Invalid, "capsule.update", "dev", **submission)
        swapped = {"id": id, "status": "in_review", "ownerAgent": "ann", "reviewer": "dev"}
        await self.refused(Forbidden, "capsule.update", "dev", **swapped)
        await self.refused(Invalid, "capsule.update", "ann", **swapped)

        await self.submit(id)
        for agent in ("dev", "ann"):
            await self.refused(Forbidden, "capsule.review", agent, id=id, verdict="approve")
            await self.refused(Forbidden, "capsule.update", agent, id=id, status="merged")
        await self.refused(Forbidden, "capsule.update", id=id, status="merged", agent="dev")

    async def test_only_what_was_reviewed_lands(self):
        await self.start()
        id = await self.submitted("dev", {"a.txt": "reviewed"})
        commit(await self.worktree("dev"), {"a.txt": "slipped in"})
        for change in ({"allowedPaths": ["."]}, {"branch": "main"}, {"reviewer": "ann"}):
            await self.refused(Conflict, "capsule.update", "dev", id=id, **change)
        await self.refused(Conflict, "capsule.review", "qa", id=id, verdict="approve", commit="z")
        # As a reviewer of wanman's approves.
        await self.call("capsule.update", "qa", id=id, status="merged")
        self.assertEqual(self.on_the_branch("a.txt"), "reviewed")
        await self.refused(Conflict, "capsule.update", "dev", id=id, status="open")

    async def test_a_rejection_needs_a_new_review(self):
        await self.start()
        id = await self.submitted("dev", {"a.txt": "1"})
        await self.call("capsule.review", "qa", id=id, verdict="reject", comment="Add a test")
        self.assertIn("qa says: Add a test", await self.mail("dev"))
        commit(await self.worktree("dev"), {"a.txt": "2"})
        self.assertEqual((await self.submit(id))["stage"], "review")

    async def test_a_capsule_is_a_plain_record_unless_git_root_has_its_branch(self):
        git(self.repo, "branch", "feature")
        await self.start()
        real = (await self.call("capsule.create", **capsule_params("x", branch="feature")))["id"]
        await self.refused(Forbidden, "capsule.update", "dev", id=real, status="merged")
        await self.merge_by_hand("main~0")
        await self.start(gitRoot="")
        await self.merge_by_hand("bantou/dev")

    async def merge_by_hand(self, branch):
        id = (await self.call("capsule.create", **capsule_params("y", branch=branch)))["id"]
        self.assertNotIn("stage", await self.submit(id))
        merged = await self.call("capsule.update", "dev", id=id, status="merged")
        self.assertEqual(merged["status"], "merged")


class PickingUp(LandingTestCase):
    async def test_what_has_landed_is_merged_unless_that_could_lose_work(self):
        await self.start()
        clashing, dirty, ahead = [await self.worktree(name) for name in ("ann", "qa", "lead")]
        own = commit(clashing, {"a.txt": "ann's"})
        write(dirty, {"a.txt": "uncommitted"})
        commit(ahead, {"b.txt": "lead's"})
        await self.landed("dev", {"a.txt": "landed"})

        notes = [await self.worktree(name) and self.note for name in ("ann", "qa", "lead")]
        self.assertEqual(
            [f"git merge {INTEGRATION}" in note for note in notes], [True, True, False]
        )
        self.assertEqual(git(clashing, "rev-parse", "HEAD"), own)
        self.assertEqual(git(clashing, "status", "--porcelain"), "")
        self.assertEqual((dirty / "a.txt").read_text(), "uncommitted")
        self.assertEqual([(ahead / f"{n}.txt").read_text() for n in "ab"], ["landed", "lead's"])
