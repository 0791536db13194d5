from bantou_tx.errors import Conflict, Forbidden, Invalid
from tests.landing.fixture import FILES, INTEGRATION, LandingTestCase, files_in
from tests.support.daemon import member
from tests.support.git import commit, git, write


class EachTask(LandingTestCase):
    async def test_two_tasks_of_one_agent_neither_block_nor_carry_each_other(self):
        await self.start()
        first = await self.hand_in(await self.task(), {"a.txt": "1\n", "c.txt": "1\n"})
        second = await self.hand_in(await self.task(), {"a.txt": "2\n"})
        self.assertEqual(second["branch"], f"bantou/task.{second['taskId'][:8]}")
        self.assertEqual((second["allowedPaths"], second["blockedBy"]), (["a.txt"], []))
        await self.reject(first["id"])
        await self.approve(second["id"])
        self.assertEqual(self.landed_names(), ["a.txt", "b.txt"])
        self.assertEqual(await self.status(second["taskId"]), "done")

    async def test_a_worktree_that_holds_nothing_serves_the_next_task_with_its_dependencies(self):
        commit(self.repo, {".gitignore": "deps\n"})
        await self.start(worktree={"setup": "echo ran >> deps; touch unignored"})
        first = await self.worktree("dev", (await self.done({"c.txt": "1"}))["taskId"])
        second = await self.worktree("dev", task := await self.task())
        self.assertEqual((second, (second / "deps").read_text()), (first, "ran\nran\n"))
        self.assertEqual((second / "c.txt").read_text(), "1")
        write(second, {"draft.txt": "unsaved"})
        await self.call("task.update", id=task, status="failed")
        await self.start(worktree={"setup": "true"})
        self.assertNotEqual(await self.worktree("dev", await self.task()), second)
        self.assertEqual(await self.worktree("ann", task), second)

    async def test_tasks_in_order_may_name_the_same_file(self):
        await self.start()
        scope = {"paths": ["a.txt"]}
        first = await self.task(scope=scope)
        second = await self.task(scope=scope, dependsOn=[first])
        third = await self.task(scope=scope, dependsOn=[second])
        await self.refused(Invalid, "task.create", title="t", scope=scope, dependsOn=[first])
        await self.refused(Invalid, "task.update", id=third, dependsOn=[first])

    async def test_a_folder_of_a_monorepo_is_where_agents_setup_and_checks_work(self):
        commit(self.repo, {"apps/shop/main.py": "1\n"})
        root = str(self.repo / "apps/shop")
        await self.start(
            {"check": "grep -q 2 main.py && test -f made"},
            gitRoot=root,
            worktree={"setup": ">made"},
        )
        folder = await self.worktree("dev", task := await self.task())
        self.assertEqual(sorted(path.name for path in folder.iterdir()), ["made", "main.py"])
        await self.approve((await self.hand_in(task, {"main.py": "2\n"}))["id"])
        self.assertEqual(self.on_the_branch("apps/shop/main.py"), "2")


class Submitting(LandingTestCase):
    async def test_uncommitted_and_empty_work_is_refused_by_name(self):
        await self.start()
        tree = await self.worktree("dev", task := await self.task())
        refusal = await self.refused(Conflict, "capsule.submit", "dev", task=task)
        self.assertIn("no committed change", refusal)
        commit(tree, {"c.txt": "1"})
        write(tree, {"a.txt": "edited", "new/ü.txt": ""})
        self.assertIn(
            "a.txt, new/", await self.refused(Conflict, "capsule.submit", "dev", task=task)
        )
        await self.refused(Forbidden, "capsule.submit", "ann", task=task)

    async def test_submitting_again_updates_the_one_capsule(self):
        await self.start()
        first = await self.hand_in(task := await self.task(), {"a.txt": "1"})
        self.assertEqual(await self.hand_in(task), first)
        second = await self.hand_in(task, {"c.txt": "2"})
        self.assertEqual((second["id"], second["allowedPaths"]), (first["id"], ["a.txt", "c.txt"]))
        stale = {"id": first["id"], "verdict": "approve", "commit": first["headCommit"]}
        await self.refused(Conflict, "capsule.review", "qa", **stale)

    async def test_work_on_no_task_is_submitted_from_the_agents_own_worktree(self):
        await self.start()
        commit(await self.worktree("dev"), {"c.txt": "1"}, "Add c")
        capsule = await self.call("capsule.submit", "dev")
        self.assertEqual((capsule["goal"], capsule["branch"]), ("Add c", "bantou/dev"))
        self.assertEqual((await self.approve(capsule["id"]))["status"], "merged")

    async def test_create_fills_in_what_the_daemon_knows(self):
        await self.start()
        task = await self.task(title="Add c", description="With a 1")
        commit(await self.worktree("dev", task), {"c.txt": "1"})
        made = await self.call("capsule.create", "dev", taskId=task)
        self.assertEqual((made["goal"], made["acceptance"]), ("Add c", "With a 1"))
        await self.submit(made["id"])
        self.assertEqual((await self.approve(made["id"]))["allowedPaths"], ["c.txt"])
        self.assertEqual(await self.status(task), "done")

    async def test_the_reviewer_is_one_that_exists_and_did_not_write_it(self):
        team = [member(name) for name in ("lead", "dev", "reviewer")]
        await self.start({"reviewer": None}, agents=team)
        by_dev = await self.hand_in(await self.task(), {"c.txt": "1"})
        own = await self.hand_in(await self.task("reviewer"), {"d.txt": "1"}, "reviewer")
        self.assertEqual((by_dev["reviewer"], own["reviewer"]), ("reviewer", "human"))

    async def test_an_agent_cannot_call_a_task_done_while_its_worktree_holds_work(self):
        await self.start()
        tree = await self.worktree("dev", task := await self.task())
        write(tree, {"c.txt": "1"})
        done = {"id": task, "status": "done"}
        self.assertIn(
            "uncommitted files (c.txt)", await self.refused(Conflict, "task.update", "dev", **done)
        )
        commit(tree, {"c.txt": "1"})
        self.assertIn(
            "not landed (c.txt)", await self.refused(Conflict, "task.update", "lead", **done)
        )
        git(tree, "revert", "--no-edit", "HEAD")
        self.assertEqual((await self.call("task.update", "dev", **done))["status"], "done")

    async def test_the_work_of_a_task_that_is_given_up_does_not_land(self):
        await self.start()
        capsule = await self.hand_in(task := await self.task(), {"c.txt": "1"})
        await self.call("task.update", "lead", id=task, status="failed")
        await self.refused(Conflict, "capsule.review", "qa", id=capsule["id"], verdict="approve")
        await self.call("task.update", "lead", id=task, status="in_progress")
        self.assertEqual((await self.hand_in(task))["stage"], "review")

    async def test_a_landing_does_not_finish_a_task_that_has_more(self):
        await self.start()
        capsule = await self.hand_in(task := await self.task(), {"c.txt": "1"})
        commit(await self.worktree("dev", task), {"d.txt": "forgotten"})
        await self.approve(capsule["id"])
        self.assertEqual(await self.status(task), "in_progress")
        self.assertIn("not landed (d.txt)", await self.mail("dev"))
        await self.approve((await self.hand_in(task))["id"])
        self.assertEqual(await self.status(task), "done")

    async def test_a_capsule_whose_commit_is_there_but_undone_is_not_called_landed_without_it(self):
        await self.start()
        first = await self.submitted("dev", {"a.txt": "A"})
        second = await self.submitted("dev", {"c.txt": "B"})
        await self.reject(first)
        await self.approve(second)
        tree = await self.worktree("dev")
        commit(tree, {"a.txt": "A, mended"})
        self.assertEqual((await self.submit(first))["stage"], "review")
        await self.reject(first)
        git(tree, "rm", "c.txt")
        git(tree, "commit", "-m", "Undo B")
        await self.submit(first)
        await self.approve(first)
        self.assertEqual((await self.capsule(second))["status"], "merged")
        self.assertEqual([self.on_the_branch(f"{name}.txt") for name in "ac"], ["A, mended", "B"])


class Reviewing(LandingTestCase):
    async def test_the_reviewer_gets_the_task_and_its_own_objections_in_the_changes_tree(self):
        await self.start()
        task = await self.task(description="It must greet\nin French")
        capsule = await self.hand_in(task, {"c.txt": "hello"})
        tree = await self.worktree("qa", f"review:{capsule['id']}:{capsule['headCommit']}")
        write(tree, {"c.txt": "scribble", "notes.txt": "mine"})
        await self.reject(capsule["id"], "That is English")
        capsule = await self.hand_in(task, {"c.txt": "bonjour"})
        request = (await self.mail("qa")).split("Review capsule")[-1]
        self.assertRegex(request, r"(?s)It must greet\nin French.*qa says: That is English")
        await self.worktree("qa", f"review:{capsule['id']}:{capsule['headCommit']}")
        self.assertEqual(
            (files_in(tree), git(tree, "status", "-s")), (FILES | {"c.txt": "bonjour"}, "")
        )
        left = git(self.repo, "for-each-ref", "--format=%(refname)", "refs/bantou-left")
        self.assertEqual(git(self.repo, "show", f"{left}:notes.txt"), "mine")

    async def test_the_same_files_are_not_reviewed_again_and_three_returns_go_to_the_creator(self):
        await self.start()
        capsule = await self.hand_in(task := await self.task(), {"c.txt": "1"})
        await self.reject(capsule["id"])
        git(await self.worktree("dev", task), "commit", "--allow-empty", "-m", "Try again")
        self.assertIn(
            "Nothing has changed", await self.refused(Conflict, "capsule.submit", "dev", task=task)
        )
        await self.submit(capsule["id"])
        await self.submit(capsule["id"])
        self.assertEqual((await self.mail("qa")).count("Review capsule"), 1)
        self.assertEqual((await self.mail("dev")).count("is sent back"), 2)
        self.assertEqual(await self.status(task), "blocked")
        self.assertRegex(await self.mail("lead"), r"(?s)sent back 3 times.*Add a test")

        overruled = {"id": capsule["id"], "verdict": "approve", "commit": capsule["headCommit"]}
        await self.refused(Forbidden, "capsule.review", "lead", **overruled)
        await self.call("capsule.review", **overruled)
        self.assertEqual((self.on_the_branch("c.txt"), await self.status(task)), ("1", "done"))

    async def test_the_same_files_are_checked_again_only_on_a_new_base_and_need_no_new_review(self):
        runs = self.root / "runs"
        await self.start({"check": f"echo >>'{runs}'; test ! -f c.txt -o -f d.txt"})
        capsule = await self.hand_in(task := await self.task(), {"c.txt": "1"})
        await self.approve(capsule["id"])
        before = runs.read_text()
        await self.refused(Conflict, "capsule.submit", "dev", task=task)
        await self.submit(capsule["id"])
        self.assertEqual(runs.read_text(), before)
        await self.done({"d.txt": "needed"})
        self.assertEqual((await self.hand_in(task))["status"], "merged")

    async def test_a_task_that_keeps_failing_its_check_goes_to_the_operator(self):
        await self.start()
        task = (await self.call("task.create", title="t", assignee="dev", check="echo no; false"))[
            "id"
        ]
        for _ in range(3):
            await self.call("task.update", "dev", id=task, status="done")
        self.assertEqual(await self.status(task), "blocked")
        self.assertEqual((await self.mail("dev")).count("is not done"), 2)
        self.assertRegex(await self.mail("human"), r"(?s)sent back 3 times.*exited with 1")

    async def test_no_work_is_left_when_its_owner_or_its_reviewer_is_destroyed(self):
        await self.start()
        for template in ("dev", "qa"):
            await self.call("agent.spawn", template=template)
        task, unbegun = await self.task("dev-2"), await self.task("dev-2")
        commit(await self.worktree("dev-2", task), {"c.txt": "1"})
        capsule = await self.call("capsule.submit", "dev-2", task=task, reviewer="qa-2")
        for name in ("dev-2", "qa-2"):
            await self.call("agent.destroy", name=name)
        self.assertIn(f"Review capsule {capsule['id'][:8]}", await self.mail("qa"))
        await self.reject(capsule["id"])
        self.assertEqual(await self.status(task), "blocked")
        self.assertRegex(
            await self.mail("lead"), rf"(?s){unbegun[:8]} is nobody's.*Nobody is there"
        )

    async def test_a_conflict_is_shown_when_it_is_submitted(self):
        await self.start()
        tree = await self.worktree("dev", task := await self.task())
        commit(tree, {"a.txt": "mine\n"})
        await self.done({"a.txt": "theirs\n"})
        refusal = await self.refused(Conflict, "capsule.submit", "dev", task=task)
        self.assertRegex(refusal, rf"(?s)in a.txt. Run `git merge {INTEGRATION}`.*theirs.*mine")
