from functools import partial

from bantou_tx.errors import Conflict
from bantou_tx.forge.api.contract import Unavailable
from bantou_tx.forge.api.rest import Rest
from tests.forge.fixture import ForgeTestCase
from tests.support.git import commit, git, write
from tests.support.long import long


class Opening(ForgeTestCase):
    async def test_what_has_passed_its_review_and_checks_becomes_a_pull_request(self):
        commit(self.repo, {"private.txt": "not pushed"})
        await self.start({"reviewer": "qa", "check": "test -f a.txt"})
        issue, task = await self.labelled()
        await self.call("task.update", id=task, check="grep -q hello a.txt")
        tree = await self.worktree("dev", task)
        commit(tree, {"a.txt": "hi\n"}, "Greet the user\n\nNobody was greeted.")
        capsule = await self.approve((await self.hand_in(task))["id"])
        self.assertIn("fails its task's check", capsule["feedback"])
        write(tree, {"a.txt": "hello\n"})
        git(tree, "commit", "-a", "--amend", "--no-edit")
        await self.hand_in(task)
        self.assertEqual(await self.site.pulls(), [])
        capsule = await self.approve(capsule["id"])

        pull = await self.pull()
        self.assertEqual((pull["title"], pull["base"]), ("Greet the user", "main"))
        self.assertRegex(
            pull["body"],
            rf"(?s)Nobody was greeted.*Closes #{issue}\n.*test -f a.txt.*grep -q.*`qa` reviewed",
        )
        self.assertEqual(self.on_the_forge("diff", "--name-only", "main", pull["head"]), "a.txt")
        self.assertEqual((capsule["stage"], capsule["pullRequest"]), ("proposed", pull["url"]))
        self.assertEqual((await self.ask("task.get", id=task))["pullRequest"], pull["url"])
        self.assertIn(pull["url"], await self.mail("human"))
        self.assertIn(f"{pull['url']} is open", *await self.said(issue))
        await self.poll(30)
        self.assertEqual((await self.pull())["state"], "open")
        await self.refused(Conflict, "task.update", "dev", id=task, status="done")

    async def test_it_goes_to_the_named_base_and_a_part_closes_the_issue_with_the_whole(self):
        git(self.repo, "push", self.site.git_url("owner"), "main:next")
        git(self.repo, "remote", "add", "origin", self.site.git_url("owner"))
        await self.start({"base": "origin/next"}, {"assignee": "lead"})
        issue, whole = await self.labelled()
        await self.hand_in(await self.task(parentId=whole, description="Why"), {"c.txt": ""})
        pull = await self.pull()
        self.assertEqual(pull["base"], "next")
        self.assertRegex(pull["body"], f"> Why\n\nPart of #{issue}\n")
        await self.site.merge("mate", pull["number"], "merge")
        await self.poll()
        self.assertIn("has landed", await self.take_turn(agent="lead"))
        self.assertEqual((await self.site.issue(issue))["state"], "open")
        await self.call("task.update", "lead", id=whole, status="done")
        self.assertEqual((await self.site.issue(issue))["state"], "closed")

    async def test_work_begun_while_the_forge_was_away_takes_no_local_commit_along(self):
        commit(self.repo, {"private.txt": "not pushed"})
        await self.site.revoke_token()
        await self.start()
        await self.hand_in(await self.task(), {"c.txt": ""})
        await self.site.restore_token()
        await self.poll(5)
        head = (await self.pull())["head"]
        self.assertEqual(
            self.on_the_forge("log", "--format=", "--name-only", f"main..{head}"), "c.txt"
        )

    async def test_what_had_landed_before_there_was_a_forge_can_be_proposed(self):
        await super(ForgeTestCase, self).start()
        capsule = await self.done({"c.txt": ""})
        await self.start()
        self.assertIn("c.txt", self.landed_names())
        self.assertIn("bantou capsule approve", await self.mail("human"))
        await self.call("capsule.review", id=capsule["id"], verdict="approve")
        head = (await self.pull())["head"]
        self.assertEqual(self.on_the_forge("diff", "--name-only", "main", head), "c.txt")
        await super(ForgeTestCase, self).start()
        self.assertIn("the config has no forge", await self.problems())


class Ending(ForgeTestCase):
    async def assert_done(self):
        await self.poll()
        self.assertEqual(await self.status(self.task_id), "done")
        self.assertTrue(await self.core.workplaces.has_served(self.task_id))
        self.assertEqual((await self.site.issue(self.issue))["state"], "closed")
        self.assertIn("is merged", *await self.said(self.issue))
        self.assertNotIn("has opened", await self.mail("human"))
        self.assertEqual(git(self.repo, "for-each-ref", "refs/bantou-pulls"), "")

    async def test_a_dependant_waits_for_the_merge_and_a_revert_fails_the_task(self):
        await self.proposed()
        later = await self.task("ann", dependsOn=[self.task_id])
        self.assertEqual(await self.take_turn(agent="ann"), "")
        self.assertIn("waits for a person", await self.why())
        self.as_mate("main", files={"other.txt": ""})
        await self.site.merge("mate", self.number, "squash")
        await self.assert_done()
        self.assertIn(later, await self.take_turn(agent="ann"))
        self.assertEqual((await self.worktree("ann", later) / "a.txt").read_text(), "hello\n")
        self.as_mate("main", "revert --no-edit HEAD")
        await self.poll()
        self.assertEqual(await self.status(self.task_id), "failed")

    async def test_a_rebase_of_several_commits_with_one_of_a_persons(self):
        await self.proposed()
        self.as_mate((await self.pull())["branch"], files={"b.txt": "theirs\n"})
        self.as_mate("main", files={"other.txt": ""})
        await self.site.merge("mate", self.number, "rebase")
        await self.assert_done()

    async def test_a_squash_by_hand_which_the_forge_does_not_notice(self):
        await self.proposed()
        branch = (await self.pull())["branch"]
        self.as_mate("main", f"merge --squash origin/{branch}", "commit -m Squash")
        await self.site.close("mate", self.issue)
        await self.assert_done()
        self.assertEqual((await self.pull())["state"], "closed")

    async def test_a_merge_during_a_round_says_what_it_leaves_out(self):
        await self.proposed()
        commit(await self.worktree("dev", self.task_id), {"late.txt": ""})
        await self.site.merge("mate", self.number, "merge")
        await self.poll()
        self.assertEqual(await self.status(self.task_id), "done")
        self.assertRegex(await self.mail("human"), r"merged without .*late\.txt")
        self.assertFalse(await self.core.workplaces.has_served(self.task_id))

    async def test_closed_unmerged_it_fails_until_it_is_reopened(self):
        await self.proposed()
        await self.site.close("mate", self.number)
        await self.poll()
        self.assertEqual(await self.status(self.task_id), "failed")
        self.assertIn("closed without a merge", await self.mail("human"))
        await self.poll()
        self.assertEqual((await self.take_turn(), len(await self.tasks())), ("", 1))
        await self.site.reopen("mate", self.number)
        await self.poll()
        self.assertEqual(await self.status(self.task_id), "review")
        await self.site.merge("mate", self.number, "squash")
        await self.assert_done()

    async def test_one_that_is_emptied_and_closed_is_not_called_done(self):
        await self.proposed()
        self.as_mate((await self.pull())["branch"], "revert --no-edit HEAD")
        await self.poll()
        self.assertEqual(await self.status(self.task_id), "review")
        self.as_mate((await self.pull())["branch"], "reset --hard origin/main")
        await self.site.close("mate", self.number)
        await self.poll()
        self.assertEqual(await self.status(self.task_id), "failed")

    async def test_one_that_is_merged_and_reverted_between_polls_counts_as_dropped(self):
        await self.proposed()
        await self.site.merge("mate", self.number, "squash")
        self.as_mate("main", "revert --no-edit HEAD")
        await self.poll()
        self.assertEqual(await self.status(self.task_id), "failed")
        self.assertIn("count as dropped", await self.mail("human"))
        self.assertRegex(*await self.said(self.issue), "(?s)reopen the issue.*has been reverted")

    async def test_one_that_is_merged_into_another_branch_has_not_landed(self):
        await self.proposed()
        git(self.repo, "push", self.site.git_url("owner"), "main:release")
        self.site.repository.pull(self.number).base = "release"
        await self.site.merge("mate", self.number, "squash")
        await self.poll()
        self.assertEqual(await self.status(self.task_id), "failed")
        self.assertIn("merged into release, and main does not hold it", await self.mail("human"))

    async def test_that_of_a_task_that_is_given_up_is_closed_after_its_answer(self):
        await self.proposed()
        await self.site.comment("mate", self.number, "Drop it.")
        await self.poll()
        give_up = partial(self.call, "task.update", "dev", id=self.task_id, status="failed")
        await self.take_turn("Agreed.", during=give_up)
        self.assertEqual((await self.pull())["state"], "closed")
        self.assertRegex("\n".join(await self.said(self.number)), "Agreed.\nClosed, since")
        await self.poll()
        self.assertEqual(await self.status(self.task_id), "failed")


@long
class AfterItsEnd(ForgeTestCase):
    async def test_a_reverted_change_that_is_approved_again_gets_a_new_one(self):
        await self.proposed()
        await self.site.merge("mate", self.number, "squash")
        await self.poll()
        self.as_mate("main", "revert --no-edit HEAD")
        await self.poll()
        await self.call("capsule.review", id=self.capsule_id, verdict="approve")
        await self.site.comment("stranger", self.number, "+1")
        await self.poll()
        second = await self.newest_pull()
        self.assertEqual((second["state"], await self.status(self.task_id)), ("open", "review"))
        await self.site.merge("mate", second["number"], "squash")
        await self.poll()
        self.assertIn("is done.", *await self.said(self.issue))
        self.assertEqual(self.on_the_forge("show", "main:a.txt"), "hello")

    async def test_an_abandoned_capsule_that_is_submitted_again_gets_a_new_one(self):
        await self.proposed()
        await self.call("capsule.update", "dev", id=self.capsule_id, status="abandoned")
        commit(await self.worktree("dev", self.task_id), {"c.txt": ""})
        capsule, second = await self.submit(self.capsule_id), await self.newest_pull()
        self.assertEqual((second["state"], second["url"]), ("open", capsule["pullRequest"]))
        self.assertIn("c.txt", self.files_of(second))

    async def test_reopening_an_old_one_leaves_the_newer_one_be(self):
        await self.proposed()
        for change in (self.site.close, self.site.reopen):
            await change("mate", self.issue)
            await self.poll()
        await self.hand_in(self.task_id, {"c.txt": ""})
        await self.site.reopen("mate", self.number)
        await self.poll()
        self.assertEqual((await self.newest_pull())["state"], "open")
        self.assertIn("No agent follows this", (await self.said(self.number))[-1])

    async def test_a_comment_on_a_closed_one_does_not_end_the_task_that_has_gone_on(self):
        await self.proposed()
        await self.site.close("mate", self.number)
        await self.poll()
        await self.call("task.update", id=self.task_id, status="in_progress")
        self.as_mate("main", files={"a.txt": "hello\n"})
        await self.site.comment("stranger", self.number, "+1")
        await self.poll()
        self.assertEqual(await self.status(self.task_id), "in_progress")


class Merging(ForgeTestCase):
    async def test_it_waits_for_ci_and_objections_and_is_checked_on_the_latest_base(self):
        runs = self.root / "runs"
        await self.proposed(landing={"check": f"ls >> {runs}"}, forge={"merge": "squash"})
        head = (await self.pull())["head"]
        await self.poll()
        await self.site.set_status(head, "pending")
        await self.poll(5)
        self.assertIn("waits for its CI", await self.why())
        await self.site.set_status(head, "success")
        await self.site.review("mate", self.number, "reject", "Why?")
        await self.site.review("stranger", self.number, "reject", "No.")
        await self.poll()
        await self.take_turn("Because.")
        await self.poll(5)
        self.assertIn("a new review by mate", await self.why())
        self.as_mate("main", files={"other.txt": ""})
        await self.site.review("mate", self.number, "approve")
        await self.poll()
        await self.poll()
        self.assertIn("other.txt", runs.read_text())
        self.assertEqual(await self.status(self.task_id), "done")
        self.assertEqual(self.on_the_forge("show", "main:a.txt"), "hello")

    async def assert_waits_for(self, what):
        await self.poll(5)
        self.assertIn(f"waits for {what}", await self.why())

    async def test_a_persons_words_hold_it_until_a_mend_or_an_approval(self):
        await self.proposed(forge={"merge": "squash"})
        await self.site.edit("mate", self.issue, body="Say it in French.")
        await self.assert_waits_for("an approval")
        await self.hand_in(self.task_id, {"a.txt": "bonjour\n"})
        await self.assert_waits_for("dev to see to its mail")
        await self.site.comment("mate", self.number, "Do not merge yet.")
        await self.poll()
        await self.take_turn("I will wait.")
        self.assertIn("waits for an approval", (await self.said(self.number))[1])
        await self.site.set_status((await self.pull())["head"], "failure")
        await self.poll(5)
        await self.mend({"c.txt": ""})
        await self.assert_waits_for("an approval")
        await self.site.review("mate", self.number, "approve")
        await self.poll()
        self.assertEqual(await self.status(self.task_id), "done")

    async def test_it_waits_for_a_pause_to_end_and_merges_into_no_other_branch(self):
        await self.proposed(forge={"merge": "squash"})
        await self.call("supervisor.pause")
        await self.assert_waits_for("`bantou resume`")
        await self.call("supervisor.resume")
        git(self.repo, "push", self.site.git_url("owner"), "main:release")
        self.site.repository.pull(self.number).base = "release"
        await self.assert_waits_for("a person to merge it, since it goes to release")

    async def test_a_capsule_that_waits_for_it_does_not_hold_up_its_check(self):
        await self.proposed(landing={"check": "true"}, forge={"merge": "squash"})
        second = await self.task()
        git(await self.worktree("dev", second), "merge", (await self.pull())["head"])
        made = await self.hand_in(second, {"c.txt": ""})
        self.assertEqual((made["stage"], made["blockedBy"]), ("approved", [self.capsule_id]))
        self.as_mate("main", files={"other.txt": ""})
        for _ in range(2):
            await self.poll(5)
        self.assertEqual(await self.status(self.task_id), "done")

    async def test_a_job_hears_that_its_change_was_turned_down_and_its_next_needs_a_person(self):
        job = {"name": "lint", "agent": "dev", "prompt": "Mend what ruff finds."}
        await self.start(forge={"merge": "squash"}, jobs=[job])
        first = (await self.call("job.run", name="lint"))["task"]["id"]
        await self.hand_in(first, {"c.txt": ""})
        await self.site.close("mate", (await self.pull())["number"])
        await self.poll()
        second = (await self.call("job.run", name="lint"))["task"]["id"]
        self.assertIn("was closed without a merge", await self.take_turn())
        await self.hand_in(second, {"c.txt": ""})
        await self.assert_waits_for("an approval")

    async def test_both_sides_hear_that_a_persons_push_fails_the_check(self):
        await self.proposed(landing={"check": "test ! -e bad.txt"}, forge={"merge": "squash"})
        theirs = self.as_mate((await self.pull())["branch"], files={"bad.txt": ""})
        for _ in range(2):
            await self.poll(5)
        self.assertIn("People have pushed", await self.take_turn())
        self.assertIn(f"The check fails at {theirs[:12]}", *await self.said(self.number))


class Outages(ForgeTestCase):
    async def alerts(self):
        found = (await self.ask("message.list", agent="human"))["messages"]
        return [each["payload"]["text"] for each in found if each["type"] == "alert"]

    async def assert_held_until(self, mend, why):
        tasks = [await self.task(), await self.task("ann")]
        await self.hand_in(tasks[0], {"c.txt": ""})
        await self.hand_in(tasks[1], {"d.txt": ""}, "ann")
        for _ in range(4):
            await self.poll(5)
        [alert] = await self.alerts()
        self.assertIn(why, alert)
        self.assertEqual(await self.site.pulls(), [])
        self.assertEqual([await self.status(each) for each in tasks], ["review"] * 2)
        await mend()
        await self.poll(30)
        self.assertEqual((len(await self.site.pulls()), await self.alerts()), (2, []))
        self.assertEqual(await self.problems(), "")

    async def test_a_revoked_token(self):
        await self.start()
        await self.site.revoke_token()
        await self.assert_held_until(self.site.restore_token, "token")

    async def test_a_refused_push(self):
        await self.start()
        await self.site.protect("bantou/*")
        await self.assert_held_until(lambda: self.site.unprotect("bantou/*"), "cannot push")

    async def test_why_names_what_waits_for_the_forge_before_what_waits_for_a_person(self):
        await self.proposed()
        await self.site.revoke_token()
        await self.hand_in(await self.task(), {"c.txt": ""})
        self.assertIn("waits to be pushed to the forge", await self.why())

    async def test_a_rate_limit_is_waited_out_without_a_request(self):
        await self.start()
        await self.site.limit("primary", 1800)
        await self.poll()
        asked = await self.site.counted()

        async def assert_not_asked():
            self.assertEqual(await self.site.counted(), asked)

        await self.assert_held_until(assert_not_asked, "asks us to wait")

    async def test_one_issue_that_always_fails_holds_up_no_other(self):
        await self.start()
        broken = await self.site.open_issue("mate", "Broken", "", ["bantou"])
        await self.site.open_issue("mate", "Sound", "", ["bantou"])
        get, statuses = Rest._page, iter(("500", "500", "502"))

        def page(rest, address, type):
            if f"/issues/{broken}/" in address:
                raise Unavailable(next(statuses))
            return get(rest, address, type)

        self.patch(Rest, "_page", page)
        for _ in range(3):
            await self.poll(5)
        self.assertEqual([task["title"] for task in await self.tasks()], ["Sound"])
        self.assertEqual(await self.alerts(), [f"The news of #{broken} waits: 502"])

    async def test_a_base_that_is_not_there_is_named(self):
        await self.start({"base": "nowhere"})
        self.assertEqual(len(await self.alerts()), 1)
        self.assertIn("has no branch nowhere", await self.problems())
