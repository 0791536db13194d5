from bantou_tx.forge.api.github import GitHub
from bantou_tx.mail import mailbox
from bantou_tx.web import signatures
from tests.forge.fixture import ForgeTestCase
from tests.support.http import fetch


class Settings(ForgeTestCase):
    def reload_forge(self, **keys):
        return self.reload(forge=self.document["forge"] | keys)

    def reload_during(self, request, **keys):
        """Before the forge is next asked for this."""
        real = getattr(GitHub, request)

        async def after_a_reload(forge, *arguments):
            patch.restore()
            await self.reload_forge(**keys)
            return await real(forge, *arguments)

        patch = self.patch(GitHub, request, after_a_reload)

    async def test_a_webhook_makes_the_poll_sooner(self):
        await self.start(hooks={"forge": {"preset": "github", "secret": "made-up"}})
        await self.site.open_issue("mate", "Greet", "", ["bantou"])
        self.clock.advance(5)
        await self.at_rest()
        self.assertEqual(await self.tasks(), [])
        signature = signatures.sign("made-up", b"{}").decode()
        headers = {"X-GitHub-Event": "issues", "X-Hub-Signature-256": signature}
        reply = await fetch(f"{self.core.urls['rpc']}/hooks/forge", b"{}", headers=headers)
        await self.at_rest()
        self.assertEqual((reply.json["status"], len(await self.tasks())), ("accepted", 1))

    async def test_a_reload_brings_a_new_token(self):
        await self.site.revoke_token()
        await self.site.open_issue("mate", "Greet", "", ["bantou"])
        await self.start()
        self.assertIn("refuses the token", await self.problems())
        await self.reload_forge(token=await self.site.new_token("owner", "repo"))
        await self.at_rest()
        self.assertEqual((await self.problems(), len(await self.tasks())), ("", 1))

    async def test_a_reload_counts_even_while_the_forge_is_being_asked(self):
        await self.proposed(forge={"merge": "squash"})
        self.reload_during("checks", merge=None)
        await self.poll(5)
        self.assertEqual((await self.pull())["state"], "open")
        self.reload_during("default_branch", repo="owner/other")
        await self.reload()
        await self.at_rest()
        await self.poll()
        await self.poll(2)
        self.assertIn("owner/other", await self.problems())

    async def test_issues_and_comments_are_not_lost_with_their_agent(self):
        await self.start()
        team = self.document["agents"]
        issue, _ = await self.labelled()
        await self.take_turn()
        # The section stays in force until a restart, and still names dev.
        await self.reload(without="dev", forge=None)
        await self.at_rest()
        self.assertIn("Nobody works on its tasks", await self.mail("human"))
        await self.site.comment("mate", issue, "In French.")
        await self.labelled()
        self.assertIn('forge.assignee, "dev", is not in the team', await self.problems())
        await self.reload(agents=team)
        await self.at_rest()
        self.assertEqual((await self.problems(), len(await self.tasks())), ("", 2))
        self.assertIn("In French.", await self.take_turn())

    async def test_what_its_reviewer_cannot_review_goes_to_the_operator(self):
        await self.start({"reviewer": "qa"}, forge={"merge": "squash"})
        own = await self.hand_in(await self.task("qa"), {"q.txt": ""}, "qa")
        orphan = await self.hand_in(await self.task(), {"d.txt": ""})
        await self.reload(without="qa")
        await self.at_rest()
        for capsule in [await self.capsule(each["id"]) for each in (own, orphan)]:
            self.assertEqual((capsule["stage"], capsule["reviewer"]), ("review", "human"))

    async def test_a_check_that_is_set_later_runs_before_the_merge(self):
        await self.proposed()
        await self.start({"check": "test -e b.txt"}, forge={"merge": "squash"})
        await self.poll(5)
        self.assertEqual((await self.pull())["state"], "open")
        await self.call("task.update", id=self.task_id, check="test -e c.txt")
        await self.poll()
        self.assertIn("fails its task's check", await self.take_turn())
        self.assertEqual((await self.pull())["state"], "open")

    async def test_the_notice_of_the_integration_branchs_pull_request_does_no_harm(self):
        await self.proposed()
        notice = {"text": "A pull request into main is open", "url": "https://example.org/1"}
        await self.core.store.write(mailbox.post, "human", "system", "pull_request", notice)
        await self.site.merge("mate", self.number, "squash")
        await self.poll()
        self.assertEqual(await self.status(self.task_id), "done")
