"""What every forge must do, as tests for a class that names its `Site`."""

import msgspec
from twisted.internet import reactor

from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import Config
from bantou_tx.forge.api.connecting import connect
from bantou_tx.forge.api.contract import Behind, Gone, Refused, Text, Unavailable
from bantou_tx.times import HOUR, SECOND
from tests.support.git import ISOLATED, commit, git, new_repo
from tests.support.runner import new_git
from tests.support.store import scratch
from tests.support.waiting import eventually

BRANCH = "bantou/task-1"
FETCHED = "refs/bantou-test/fetched"


async def connected(case, repo, forge, env=None, clock=reactor):
    """`forge` is the config's section."""
    env = ISOLATED | {"HOME": str(scratch(case))} | (env or {})
    live = LiveConfig(msgspec.convert({"forge": forge}, Config), env)
    return await connect(reactor, clock, live, new_git(case, repo, live.child_env))


class ForgeContract:
    Site = None

    async def setUp(self):
        self.site = await self.Site.start(self)
        self.repo = new_repo(self, {"a.txt": "one\ntwo\n"})
        connection = await self.connect()
        self.forge, self.remote = connection.forge, connection.remote

    async def connect(self, **changes):
        return await connected(self, self.repo, self.site.config | changes)

    async def raises(self, kind, call):
        with self.assertRaises(kind) as caught:
            await call
        self.assertNotIn(self.site.config["token"], str(caught.exception))
        return caught.exception

    async def changes_since(self, time):
        return {item.number: item for item in (await self.forge.changed_since(time)).items}

    async def pushed_change(self):
        await self.remote.push(git(self.repo, "rev-parse", "HEAD"), "main")
        head = commit(self.repo, {"a.txt": "one\nthree\n"})
        await self.remote.push(head, BRANCH)
        return head

    async def merge(self, number, head, method):
        """After a push, a forge takes a moment to find that it can be merged."""

        async def has_merged():
            try:
                await self.forge.merge(number, head, method)
            except Refused as refusal:
                self.assertIn("try again", str(refusal))
                return False
            return True

        await eventually(has_merged, "the merge")

    async def test_an_issue_is_followed_from_its_label_to_its_end(self):
        site, forge = self.site, self.forge
        self.assertEqual((await forge.default_branch(), await forge.lacks()), ("main", []))
        logins = ("owner", "mate", "stranger", "nobody", "")
        self.assertEqual(
            [each for each in logins if await forge.can_write(each)], ["owner", "mate"]
        )

        began = (await forge.labelled("bantou")).at
        other = await site.open_issue("mate", "Not for us", "")
        number = await site.open_issue("stranger", "It breaks", "Steps: 一, 二")
        await site.label("mate", number)
        [issue] = (await forge.labelled("bantou")).items
        self.assertEqual(issue, await forge.issue(number))
        self.assertEqual(issue.text, Text("It breaks", "Steps: 一, 二"))
        self.assertEqual((issue.author, issue.labels), ("stranger", ("bantou",)))
        self.assertEqual((issue.is_open, issue.is_pull), (True, False))
        self.assertTrue(issue.url.endswith(f"/{site.config['repo']}/issues/{number}"))
        self.assertEqual((await forge.labelled("unknown")).items, [])
        self.assertEqual(set(await self.changes_since(began)), {other, number})
        self.assertIn(number, await self.changes_since(issue.updated_at))
        self.assertEqual(await self.changes_since(began + HOUR), {})

        theirs = await site.comment("stranger", number, "Me too")
        ours = await forge.add_comment(number, "Working")
        await forge.edit_comment(ours, "Done")
        self.assertEqual(
            [(c.id, c.kind, c.author, c.body) for c in await forge.comments(number)],
            [(str(theirs), "comment", "stranger", "Me too"), (ours, "comment", "owner", "Done")],
        )
        await site.delete_comment("owner", ours)
        await self.raises(Gone, forge.edit_comment(ours, "Again"))
        await self.raises(Gone, forge.issue(999))

        await forge.close_issue(number)
        self.assertEqual((await forge.labelled("bantou")).items, [])
        self.assertFalse((await self.changes_since(began))[number].is_open)
        await site.reopen("stranger", number)
        await site.unlabel("mate", number)
        self.assertEqual((await forge.issue(number)).labels, ())
        await site.label("owner", number)
        self.assertEqual(
            [(each.kind, each.actor, each.label) for each in await forge.events(number)],
            [
                ("labelled", "mate", "bantou"),
                ("reopened", "stranger", ""),
                ("labelled", "owner", "bantou"),
            ],
        )

    async def test_an_edit_after_the_label_is_never_taken_for_what_was_labelled(self):
        site, forge, original = self.site, self.forge, Text("It breaks", "Please mend it")
        number = await site.open_issue("stranger", original.title, original.body)
        await site.label("mate", number)
        [labelled] = await forge.events(number)

        async def text_at(time):
            return await forge.text_at(await forge.issue(number), time)

        self.assertEqual(await text_at(labelled.at), original)
        await site.comment("mate", number, "I agree")
        self.assertEqual(await text_at(labelled.at), original)
        await site.edit("stranger", number, title="Another title")
        self.assertIn(await text_at(labelled.at), (original, None))
        await site.edit("stranger", number, title=original.title, body="Another body")
        self.assertIn(await text_at(labelled.at), (original, None))
        edited = await forge.issue(number)
        self.assertEqual(await text_at(edited.updated_at + SECOND), edited.text)

    async def test_a_pull_request_is_reviewed_checked_and_merged(self):
        site, forge, text = self.site, self.forge, Text("Mend it", "Why and how")
        head = await self.pushed_change()
        self.assertIsNone(await forge.find_pull(BRANCH, "main"))
        first = await forge.open_pull(BRANCH, "main", Text("First try", ""))
        await self.raises(Refused, forge.open_pull(BRANCH, "main", text))
        await forge.close_pull(first.number)
        self.assertEqual((await forge.find_pull(BRANCH, "main")).state, "closed")
        number = (await forge.open_pull(BRANCH, "main", Text("Second try", ""))).number
        await forge.edit_pull(number, text)
        pull = await forge.pull(number)
        self.assertEqual(await forge.find_pull(BRANCH, "main"), pull)
        self.assertEqual((pull.state, pull.text, pull.head), ("open", text, head))
        self.assertEqual((pull.url, pull.merge_commit), ((await site.pulls())[1]["url"], ""))
        self.assertTrue((await self.changes_since(0))[number].is_pull)
        self.assertEqual(await self.remote.fetch(f"refs/pull/{number}/head", FETCHED), head)

        await site.review("mate", number, "reject", "Not yet", [("a.txt", 2, "Why three?")])
        await site.review("stranger", number, "comment", "Nice")
        await site.review("mate", number, "approve")
        await site.review("owner", number, "draft", "Unsent", [("a.txt", 2, "Unsent too")])
        remarks = await forge.reviews(number)
        self.assertCountEqual(
            [(each.kind, each.author, each.body) for each in remarks],
            [
                ("rejection", "mate", "Not yet"),
                ("line", "mate", "Why three?"),
                ("review", "stranger", "Nice"),
                ("approval", "mate", ""),
            ],
        )
        [line] = [each for each in remarks if each.kind == "line"]
        self.assertEqual((line.path, line.line), ("a.txt", 2))
        self.assertIn("+three", line.hunk)
        await forge.reply(number, line.thread, "It is the next")
        self.assertEqual([c["body"] for c in await site.comments(number)], ["It is the next"])
        everything = [*await forge.reviews(number), *await forge.comments(number)]
        self.assertEqual(len({each.id for each in everything}), 5)

        self.assertEqual(await forge.checks(head), [])
        for state, name in [("pending", "a"), ("failure", "a"), ("failure", "b"), ("success", "b")]:
            await site.set_status(head, state, name, f"{name} says {state}")
        await site.set_status(head, "pending", "c")
        checks = sorted(await forge.checks(head), key=lambda check: check.name)
        self.assertEqual([check.state for check in checks], ["failed", "passed", "pending"])
        self.assertEqual((checks[0].summary, await forge.log_of(checks[0])), ("a says failure", ""))

        await self.raises(Refused, forge.merge(number, git(self.repo, "rev-parse", "@~"), "squash"))
        await self.merge(number, head, "squash")
        merged = await forge.find_pull(BRANCH, "main")
        self.assertEqual((merged.number, merged.state, merged.head), (number, "merged", head))
        self.assertEqual(await self.remote.fetch("refs/heads/main", FETCHED), merged.merge_commit)

    async def test_a_push_never_forces_and_says_why_it_failed(self):
        site, remote, ref = self.site, self.remote, f"refs/heads/{BRANCH}"
        ours = git(self.repo, "rev-parse", "HEAD")
        await remote.push(ours, BRANCH)
        await remote.push(ours, BRANCH)
        await remote.reach()
        self.assertIsNone(await remote.fetch("refs/heads/none", FETCHED))

        clone = scratch(self)
        git(clone, "clone", "--branch", BRANCH, site.git_url("mate"), ".")
        theirs = commit(clone, {"b.txt": "By a person\n"})
        git(clone, "push")
        later = commit(self.repo, {"c.txt": "By us\n"})
        git(self.repo, "update-ref", FETCHED, later)
        await self.raises(Behind, remote.push(later, BRANCH))
        self.assertEqual(await remote.fetch(ref, FETCHED), theirs)
        self.assertEqual(git(self.repo, "rev-parse", FETCHED), theirs)
        await self.raises(Behind, remote.push(later, BRANCH))

        await self.raises(Refused, remote.push("1" * 40, "bantou/task-2"))
        await site.protect("bantou/*")
        refusal = await self.raises(Refused, remote.push(later, "bantou/task-2"))
        self.assertNotIsInstance(refusal, Behind)
        self.assertIn("protected", str(refusal).lower())

    async def test_a_revoked_token_is_an_outage_until_it_works_again(self):
        number = await self.site.open_issue("mate", "It breaks", "")
        await self.site.revoke_token()
        for call in (
            self.forge.changed_since(0),
            self.forge.add_comment(number, "Working"),
            self.forge.can_write("mate"),
            self.remote.push(git(self.repo, "rev-parse", "HEAD"), "main"),
        ):
            self.assertIn("token", str(await self.raises(Unavailable, call)))
        await self.site.restore_token()
        self.assertEqual(list(await self.changes_since(0)), [number])
