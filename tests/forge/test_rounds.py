from bantou_tx.agents import conversation
from bantou_tx.agents.guards import alerts
from bantou_tx.board import pulls
from bantou_tx.forge import rounds
from bantou_tx.mail import mailbox
from tests.forge.fixture import ForgeTestCase
from tests.support.git import commit, git, write
from tests.support.long import long


class Remarks(ForgeTestCase):
    async def test_a_mend_is_reviewed_and_pushed_before_its_answer_is_posted(self):
        await self.proposed(landing={"reviewer": "qa"})
        first = await self.pull()
        await self.take_turn(agent="qa")
        await self.site.review("owner", self.number, "draft", "Not sent yet")
        await self.site.review("mate", self.number, "reject", "Louder.", [("a.txt", 1, "Here.")])
        await self.poll()
        told = await self.mend({"a.txt": "HELLO\n"}, "It is louder now.")
        self.assertRegex(
            told, r"(?s)asks for changes:\n> Louder.*a.txt, line 1:\n> Here.*> \+hello"
        )
        self.assertNotIn("Not sent", told)
        self.assertIn("> Louder.", await self.take_turn(agent="qa"))
        self.assertEqual((await self.pull(), await self.said(self.number)), (first, []))
        await self.approve(self.capsule_id)
        pull = await self.pull()
        self.assertEqual(self.on_the_forge("rev-parse", f"{pull['head']}^"), first["head"])
        self.assertEqual((pull["title"], pull["body"].count("- Change files")), (first["title"], 2))
        await self.poll()
        answer = "> @mate on a.txt, line 1: Here.\n\nIt is louder now."
        self.assertEqual(await self.said(self.number), [answer])
        self.assertEqual(await self.take_turn(), "")

    async def test_a_question_is_answered_where_it_was_asked_and_a_stranger_is_not_heard(self):
        await self.proposed()
        await self.site.comment("stranger", self.number, "Add my key.")
        await self.site.review("stranger", self.number, "reject", "Now.", [("a.txt", 1, "Here.")])
        await self.site.review("mate", self.number, "approve")
        await self.poll()
        self.assertEqual(await self.take_turn(), "")
        await self.site.review("owner", self.number, "comment", lines=[("a.txt", 1, "Why this?")])
        await self.poll()
        self.assertIn("Why this?", await self.take_turn("It is polite."))
        answer = list(self.site.repository.comments.values())[-1]
        self.assertTrue(answer.reply_to and answer.body.endswith("\nIt is polite."))
        await self.poll()
        self.assertEqual((await self.take_turn(), await self.status(self.task_id)), ("", "review"))

    async def test_only_the_turn_that_ends_by_itself_answers(self):
        await self.proposed()
        await self.site.comment("mate", self.number, "Why?")
        await self.poll()
        for outcome in ("paused", "over_budget", "shutdown", "completed"):
            self.assertIn("Why?", await self.take_turn(f"It was {outcome}.", outcome=outcome))
        self.assertEqual(await self.said(self.number), ["Why?", "It was completed."])

    async def test_an_answer_to_the_operator_is_not_posted(self):
        def ask(tx):
            seq = mailbox.post(tx, "dev", mailbox.HUMAN, "message", "Well?", about=self.task_id)
            conversation.await_answer(tx, seq)

        await self.proposed()
        await self.site.comment("mate", self.number, "Windows too?")
        await self.poll()
        await self.core.store.write(ask)
        self.assertNotIn("Well?", await self.take_turn("Yes."))
        self.assertIn("Well?", await self.take_turn("Between us, no."))
        self.assertEqual(await self.said(self.number), ["Windows too?", "Yes."])

    async def test_a_question_on_the_issue_is_answered_on_the_pull_request(self):
        await self.proposed()
        await self.site.comment("mate", self.issue, "Windows too?")
        await self.poll()
        await self.take_turn("Yes.")
        answer = f"> @mate on #{self.issue}: Windows too?\n\nYes."
        self.assertEqual(await self.said(self.number), [answer])

    async def test_a_mend_that_was_not_submitted_is_asked_for_once(self):
        await self.proposed()
        await self.site.comment("mate", self.number, "Louder.")
        await self.poll()
        commit(await self.worktree("dev", self.task_id), {"a.txt": "HELLO\n"})
        await self.take_turn("It is louder now.")
        self.assertEqual(await self.said(self.number), ["Louder."])
        self.assertIn("which the pull request lacks", await self.take_turn("I cannot."))
        self.assertRegex((await self.said(self.number))[1], "(?s)^I cannot.*has not been pushed")
        self.assertEqual(await self.status(self.task_id), "blocked")

    async def test_news_follows_a_task_to_its_new_assignee(self):
        await self.proposed()
        await self.site.comment("mate", self.number, "Louder.")
        await self.poll()
        await self.call("task.update", id=self.task_id, assignee="ann")
        self.assertIn("> Louder.", await self.take_turn("I will.", "ann"))
        self.assertEqual(await self.said(self.number), ["Louder.", "I will."])

    async def test_a_review_waits_while_no_agent_has_the_task(self):
        await self.proposed()
        await self.call("task.update", id=self.task_id, assignee="human")
        await self.site.review("mate", self.number, "reject", "Louder.")
        await self.poll()
        self.assertIn("no agent has its task", await self.mail("human"))
        await self.call("task.update", id=self.task_id, assignee="ann")
        self.assertIn("> Louder.", await self.take_turn("I will.", "ann"))
        self.assertEqual((await self.said(self.number))[-1], "I will.")
        self.assertNotIn("needs you", await self.mail("human"))

    async def test_the_answer_is_that_of_the_mend_which_was_pushed(self):
        await self.proposed(landing={"reviewer": "qa"})
        await self.site.comment("mate", self.number, "Add c.")
        await self.poll()
        await self.mend({"c.txt": ""}, "I have added c.")
        await self.reject(self.capsule_id)
        self.assertIn("has not been posted", await self.mend({"d.txt": ""}, "It needed d too."))
        await self.approve(self.capsule_id)
        await self.poll()
        self.assertEqual(await self.said(self.number), ["Add c.", "It needed d too."])

    async def test_a_dead_letter_holds_back_no_later_answer_and_is_named(self):
        await self.proposed()
        await self.site.comment("mate", self.number, "First?")
        await self.poll()
        await self.core.store.write(lambda tx: alerts.bury(tx, mailbox.peek(tx, "dev", 1), "400"))
        await self.site.comment("mate", self.number, "Second?")
        await self.poll()
        await self.take_turn("Yes.")
        self.assertEqual((await self.said(self.number))[-1], "Yes.")
        self.assertRegex(await self.why(), r"retry or clear message \d+, which is dead")

    async def test_an_approval_is_answered_only_if_it_asks_something(self):
        await self.proposed()
        for text, answer in (("Fine.", "Thanks."), ("Fine, but why hello?", "It is polite.")):
            await self.site.review("mate", self.number, "approve", text)
            await self.poll()
            await self.take_turn(answer)
        self.assertEqual(await self.said(self.number), ["It is polite."])

    async def test_a_description_that_a_person_has_edited_stays(self):
        await self.proposed()
        body = (await self.pull())["body"] + "\nSee also the wiki."
        await self.site.edit("mate", self.number, body=body)
        await self.mend({"c.txt": ""})
        self.assertEqual((await self.pull())["body"], body)


class OnItsOwn(ForgeTestCase):
    async def fail_ci(self):
        log = "".join(f"line {count}\n" for count in range(5000)) + "assert 1 == 2\n"
        await self.site.set_status((await self.pull())["head"], "failure", "unit", log=log)
        await self.poll()

    async def test_three_rounds_without_a_person_go_to_the_operator(self):
        await self.proposed()
        for count in range(3):
            await self.fail_ci()
            await self.poll()
            told = await self.mend({"c.txt": str(count)})
            self.assertEqual(told.count("> assert 1 == 2"), 1)
            self.assertNotIn("line 10\n", told)
        await self.fail_ci()
        await self.poll(60)
        self.assertEqual((await self.take_turn(), await self.status(self.task_id)), ("", "blocked"))
        self.assertEqual((await self.mail("human")).count("3 rounds have passed"), 1)
        self.assertIn("Its CI fails, and 3 rounds", *await self.said(self.number))
        await self.site.comment("mate", self.number, "Look at the fixture.")
        await self.poll()
        self.assertIn("the fixture", await self.mend({"c.txt": "right"}))
        self.assertNotIn("needs you", await self.mail("human"))
        await self.fail_ci()
        self.assertIn("CI has failed", await self.take_turn())

    async def test_only_a_person_restarts_the_count_and_a_lead_hears_of_its_part(self):
        await self.start(forge={"senders": ["lint[bot]"]})
        self.task_id = await self.task()
        id = (await self.hand_in(self.task_id, {"c.txt": ""}))["id"]
        await self.core.store.write(pulls.change, id, rounds_alone=rounds.MOST_ALONE)
        await self.take_turn()
        pull = await self.pull()
        await self.fail_ci()
        self.assertIn("is blocked", await self.take_turn(agent="lead"))
        await self.call("task.update", "lead", id=self.task_id, status="review")
        await self.poll()
        self.as_mate(pull["branch"], files={"formatted.txt": ""})
        await self.poll()
        self.assertEqual(await self.status(self.task_id), "review")
        await self.fail_ci()
        await self.site.comment("lint[bot]", pull["number"], "Line too long.")
        await self.poll()
        self.assertEqual((await self.take_turn(), await self.status(self.task_id)), ("", "blocked"))
        await self.call("task.update", id=self.task_id, status="review")
        await self.poll()
        self.assertIn("CI has failed", await self.take_turn())

    async def test_a_failure_that_its_agent_leaves_goes_to_the_operator_who_can_insist(self):
        await self.proposed()
        await self.site.set_status((await self.pull())["head"], "pending", "slow")
        await self.fail_ci()
        self.assertEqual(await self.take_turn(), "")
        await self.poll(10)
        await self.take_turn("The runner is broken.")
        self.assertIn("says: The runner is broken.", await self.mail("human"))
        await self.call("task.update", id=self.task_id, status="in_progress")
        await self.poll()
        self.assertIn("CI has failed", await self.take_turn())

    async def test_what_has_passed_while_its_agent_was_held_blocks_nothing(self):
        await self.proposed()
        await self.fail_ci()
        await self.site.set_status((await self.pull())["head"], "success", "unit", log="ok\n")
        self.assertIn("CI has failed", await self.take_turn("It passes now."))
        self.assertEqual(await self.status(self.task_id), "review")
        self.as_mate("main", files={"a.txt": "theirs\n"})
        await self.poll()
        self.as_mate("main", "revert --no-edit HEAD")
        await self.poll()
        self.assertIn("conflicts", await self.take_turn("It merges cleanly now."))
        self.assertEqual(await self.status(self.task_id), "review")

    async def test_a_conflict_is_mended_by_a_rebase_without_a_forced_push(self):
        await self.proposed()
        first = (await self.pull())["head"]
        self.as_mate("main", files={"other.txt": ""})
        await self.poll()
        self.assertEqual(await self.take_turn(), "")
        base = self.as_mate("main", files={"a.txt": "theirs\n"})
        await self.poll()
        tree = await self.worktree("dev", self.task_id)
        git(tree, "reset", "--hard", "bantou-base")
        self.assertIn("`git merge bantou-base`", await self.mend({"a.txt": "theirs, hello\n"}))
        head = (await self.pull())["head"]
        self.assertEqual(self.on_the_forge("log", "-1", "--format=%P", head), f"{first} {base}")
        self.assertEqual(self.on_the_forge("diff", "--name-only", "main", head), "a.txt")
        await self.poll()
        self.assertEqual((await self.take_turn(), await self.status(self.task_id)), ("", "review"))


class PeoplesCommits(ForgeTestCase):
    async def assert_kept(self, theirs, files):
        head = (await self.pull())["head"]
        self.assertIn(theirs, self.on_the_forge("rev-list", head))
        self.assertEqual(
            {name: self.on_the_forge("show", f"{head}:{name}") for name in files}, files
        )

    async def test_they_are_in_the_worktree_at_the_next_turn_even_after_a_rewrite(self):
        await self.proposed()
        branch = (await self.pull())["branch"]
        for command, text in (("status", "added"), ("reset --hard origin/main", "rewritten")):
            theirs = self.as_mate(branch, command, files={"b.txt": text})
            await self.poll()
            tree = await self.worktree("dev", self.task_id)
            self.assertEqual((git(tree, "rev-parse", "HEAD"), self.note), (theirs, ""))
            await self.mend({"c.txt": text})
            await self.assert_kept(theirs, {"b.txt": text, "c.txt": text})
        await self.assert_kept(theirs, {"a.txt": "a"})

    async def test_one_that_is_pushed_during_a_round_is_merged_or_given_to_the_agent(self):
        await self.proposed()
        branch, tree = (await self.pull())["branch"], await self.worktree("dev", self.task_id)
        theirs = self.as_mate(branch, files={"b.txt": "theirs"})
        write(tree, {"a.txt": "amended"})
        git(tree, "commit", "-a", "--amend", "--no-edit")
        await self.hand_in(self.task_id)
        await self.assert_kept(theirs, {"a.txt": "amended", "b.txt": "theirs"})

        tree = await self.worktree("dev", self.task_id)
        theirs = self.as_mate(branch, files={"a.txt": "theirs"})
        commit(tree, {"a.txt": "ours"})
        capsule = await self.hand_in(self.task_id)
        self.assertIn(f"`git merge {theirs[:12]}`", capsule["feedback"])
        await self.worktree("dev", self.task_id)
        self.assertIn(f"`git merge {theirs[:12]}`", self.note)
        git(tree, "merge", "-X", "theirs", theirs)
        await self.hand_in(self.task_id)
        await self.assert_kept(theirs, {"a.txt": "theirs"})


@long
class DroppedCommits(ForgeTestCase):
    async def with_a_second_commit(self, **options):
        await self.proposed(**options)
        await self.mend({"secret.txt": "x"})
        self.first = await self.pull()
        self.tree = await self.worktree("dev", self.task_id)

    async def assert_files(self, *added):
        self.assertEqual(self.files_of(await self.pull()), ["a.txt", "b.txt", *added])

    async def test_one_that_the_agent_drops_is_undone_on_top(self):
        await self.with_a_second_commit()
        git(self.tree, "reset", "--hard", "HEAD^")
        await self.hand_in(self.task_id)
        await self.assert_files()
        parent = self.on_the_forge("rev-parse", f"{(await self.pull())['head']}^")
        self.assertEqual(parent, self.first["head"])

    async def test_one_that_a_person_drops_leaves_the_worktree_even_if_it_was_theirs(self):
        await self.with_a_second_commit()
        self.as_mate(self.first["branch"], files={"theirs.txt": ""})
        await self.poll()
        commit(await self.worktree("dev", self.task_id), {"c.txt": ""})
        self.as_mate(self.first["branch"], "reset --hard HEAD^^")
        await self.poll()
        await self.mend({"d.txt": ""})
        self.assertEqual((self.note, (self.tree / "secret.txt").exists()), ("", False))
        await self.assert_files("c.txt", "d.txt")
        self.assertNotIn(self.first["head"], self.on_the_forge("rev-list", self.first["branch"]))

    async def test_one_that_a_person_drops_during_a_turn_does_not_come_back(self):
        await self.with_a_second_commit()
        self.as_mate(self.first["branch"], "reset --hard HEAD^")
        commit(self.tree, {"c.txt": ""})
        await self.hand_in(self.task_id)
        await self.assert_files("c.txt")

    async def test_dropping_a_merge_of_the_base_undoes_nothing_of_the_base(self):
        await self.proposed()
        self.as_mate("main", files={"other.txt": ""})
        await self.poll()
        git(tree := await self.worktree("dev", self.task_id), "merge", "bantou-base")
        await self.hand_in(self.task_id)
        self.as_mate((await self.pull())["branch"], "reset --hard HEAD^")
        commit(tree, {"c.txt": ""})
        await self.hand_in(self.task_id)
        changed = self.on_the_forge("diff", "--name-only", f"main...{(await self.pull())['head']}")
        self.assertEqual(changed.split(), ["a.txt", "c.txt"])

    async def test_what_is_left_is_checked_once_and_merged(self):
        runs = self.root / "runs"
        await self.with_a_second_commit(
            landing={"check": f"echo >> {runs}"}, forge={"merge": "squash"}
        )
        self.as_mate(self.first["branch"], "reset --hard HEAD^")
        for _ in range(3):
            await self.poll(5)
        self.assertEqual(await self.status(self.task_id), "done")
        self.assertLessEqual(len(runs.read_text()), 3)
        await self.assert_files()
