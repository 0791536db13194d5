import json
import os
import sys

from bantou_tx.landing.pull_request_text import EARLIER_BODY
from bantou_tx.mail import mailbox
from bantou_tx.notifications import notices
from tests.landing import gh
from tests.landing.fixture import INTEGRATION, LandingTestCase
from tests.support.git import commit, git, write

SECRET = "made-up-secret-0123456789"
PUBLISHED = {"push": "origin", "pullRequest": True}


class PullRequests(LandingTestCase):
    def setUp(self):
        super().setUp()
        self.remote, self.file = self.root / "remote.git", self.root / "pulls.json"
        git(self.root, "clone", "--bare", self.repo, self.remote)
        git(self.repo, "remote", "add", "origin", self.remote)
        git(self.repo, "remote", "add", "upstream", self.root / "elsewhere.git")
        script = f"#!/bin/sh\nexec '{sys.executable}' -IS '{gh.__file__}' \"$@\"\n"
        write(self.root, {"bin/gh": script, "pulls.json": "[]"})
        (self.root / "bin/gh").chmod(0o755)
        self.env |= {"PATH": f"{self.root / 'bin'}:{os.environ['PATH']}", "MY_TOKEN": SECRET}
        self.env["PULLS"] = str(self.file)

    def pulls(self):
        return json.loads(self.file.read_text())

    def edit(self, **fields):
        *earlier, last = self.pulls()
        self.file.write_text(json.dumps([*earlier, last | fields]))

    async def land(self, title, files):
        task = await self.task(title=title)
        await self.approve((await self.hand_in(task, files))["id"])
        return task

    async def addresses(self):
        inbox = await self.core.store.read(mailbox.notices)
        return [each.payload["url"] for each in inbox if each.kind == "pull_request"]

    async def test_it_says_what_has_landed_until_a_person_edits_it(self):
        await self.start({"check": f": {SECRET}"})
        task = await self.land("Add a flag", {"a.txt": "1"})
        self.assertEqual((git(self.remote, "branch"), self.pulls()), ("* main", []))
        await self.start(PUBLISHED | {"check": f": {SECRET}"})
        self.assertEqual(git(self.remote, "rev-parse", INTEGRATION), self.tip())
        [pull] = self.pulls()
        self.assertEqual(
            [pull[key] for key in ("title", "baseRefName", "headRefName", "address")],
            ["Add a flag", "main", INTEGRATION, str(self.remote)],
        )
        for words in (task[:8], "Written by dev, and approved by qa", "`: [hidden]` passes"):
            self.assertIn(words, pull["body"])
        told = (await self.core.store.read(notices.after, 0)).notices
        self.assertIn(pull["url"], next(n.text for n in told if n.type == "pull_request"))

        self.edit(body=EARLIER_BODY, title=f"Merge {INTEGRATION}")
        await self.land("Mend b", {"b.txt": "2"})
        self.assertEqual(self.pulls()[0]["title"], "Add a flag, and 1 more")
        self.edit(title="Mine")
        await self.land("Add c", {"c.txt": "3"})
        [pull] = self.pulls()
        self.assertEqual((pull["title"], "- Add c" in pull["body"]), ("Mine", True))
        self.edit(body=f"Look at b.\n{pull['body']}")
        edited = self.pulls()
        await self.land("Add d", {"d.txt": "4"})
        self.assertEqual((self.pulls(), await self.addresses()), (edited, [pull["url"]]))

    async def test_after_a_merge_or_a_close_the_next_landing_opens_another(self):
        await self.start(PUBLISHED)
        await self.land("Add a flag", {"a.txt": "1"})
        squash = git(self.remote, "commit-tree", "-p", "main", "-m", "S", f"{INTEGRATION}^{{tree}}")
        git(self.remote, "update-ref", "refs/heads/main", squash)
        self.edit(state="MERGED", headRefOid="0123" * 10)
        await self.land("Mend b", {"b.txt": "2"})
        self.assertEqual([pull["title"] for pull in self.pulls()], ["Add a flag", "Mend b"])
        self.assertNotIn("Add a flag", self.pulls()[1]["body"])
        self.edit(state="CLOSED")
        commit(self.repo, {"mine.txt": "x"})
        await self.call("task.list")
        self.assertEqual(git(self.remote, "show", f"{INTEGRATION}:mine.txt"), "x")
        self.assertEqual(len(self.pulls()), 2)
        await self.land("Add c", {"c.txt": "3"})
        self.assertEqual(self.pulls()[2]["title"], "Mend b, and 1 more")
        self.assertEqual(await self.addresses(), [pull["url"] for pull in self.pulls()])

    async def test_the_base_is_the_followed_branch_as_the_remote_names_it(self):
        git(self.repo, "switch", "-c", "topic")
        await self.start(PUBLISHED)
        await self.land("Add a flag", {"a.txt": "1"})
        self.assertIn("origin has no branch topic to open", await self.problems())
        git(self.repo, "push", "--set-upstream", "origin", "topic:their-topic")
        self.clock.advance(600)
        await self.at_rest()
        self.assertEqual(self.pulls()[0]["baseRefName"], "their-topic")
        self.assertNotIn("has no branch", await self.problems() + await self.mail("human"))
        await self.start(PUBLISHED | {"base": "origin/main"})
        await self.land("Mend b", {"b.txt": "2"})
        self.assertEqual([pull["baseRefName"] for pull in self.pulls()], ["main"])

    async def test_with_no_branch_followed_the_base_is_the_remotes_default(self):
        git(self.repo, "branch", "develop")
        await self.start(PUBLISHED | {"branch": "develop"})
        await self.land("Add a flag", {"a.txt": "1"})
        self.assertEqual([pull["baseRefName"] for pull in self.pulls()], ["main"])
