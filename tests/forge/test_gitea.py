import os

from twisted.trial.unittest import TestCase

from bantou_tx.forge.api.contract import Text, Unavailable
from bantou_tx.times import SECOND
from tests.forge.contract import BRANCH, FETCHED, ForgeContract, connected
from tests.forge.fixture import ForgeTestCase
from tests.support.forges.gitea import MOST_ON_A_PAGE, GiteaSite
from tests.support.git import commit, git, new_repo
from tests.support.http import fetch
from tests.support.programs import needs
from tests.support.store import scratch
from tests.support.waiting import eventually

SCOPES = ("write:repository", "write:issue")
WORKFLOW = """\
on: push
jobs:
  waiting: {runs-on: none, steps: [run: a]}
  failing: {runs-on: x, steps: [run: b]}
"""


class GiteaTests(ForgeContract, TestCase):
    Site = GiteaSite

    async def forge_of(self, by, *scopes):
        return (await self.connect(token=await self.site.new_token(by, *scopes))).forge

    async def writers(self, forge):
        return [each for each in ("owner", "mate", "stranger") if await forge.can_write(each)]

    async def test_a_token_needs_write_access_and_two_scopes(self):
        forge = await self.forge_of("mate", *SCOPES)
        self.assertEqual((await forge.lacks(), await self.writers(forge)), ([], ["owner", "mate"]))
        forge = await self.forge_of("stranger", "read:repository", "read:issue")
        self.assertRegex("; ".join(await forge.lacks()), "write access.*write:issue.*write:repo")
        [lack] = await (await self.connect(repo="owner/none")).forge.lacks()
        self.assertIn("access to owner/none", lack)

    async def test_an_organisation_has_labels_and_teams_of_its_own(self):
        site = self.site = await GiteaSite.start(self, "club")
        forge = await self.forge_of("owner", *SCOPES, "read:organization")
        await site.open_issue("mate", "Not for us", "")
        number = await site.open_issue("mate", "For us", "", ["bantou"])
        self.assertEqual([each.number for each in (await forge.labelled("bantou")).items], [number])

        def team(access):
            units = dict.fromkeys(("repo.code", "repo.pulls", "repo.issues"), access)
            return {"name": "crew", "includes_all_repositories": True, "units_map": units}

        crew = (await site.call("owner", "POST", "/orgs/club/teams", team("read")))["id"]
        await site.call("owner", "PUT", f"/teams/{crew}/members/stranger")
        self.assertEqual((await forge.lacks(), await self.writers(forge)), ([], ["owner", "mate"]))
        no_admin = await self.forge_of("mate", *SCOPES)
        self.assertNotIn("stranger", await self.writers(no_admin))
        self.assertRegex("; ".join(await no_admin.lacks()), "admin access.*read:organization")
        await site.call("owner", "PATCH", f"/teams/{crew}", team("write"))
        self.assertTrue(await forge.can_write("stranger"))

    async def test_the_labelled_text_of_a_private_or_renamed_issue(self):
        site, forge, text = self.site, self.forge, Text("It breaks", "Please mend it")
        number = await site.open_issue("stranger", text.title, text.body, ["bantou"])
        time = (await forge.issue(number)).updated_at - SECOND
        await site.edit("stranger", number, title="Another title")
        issue = await forge.issue(number)
        self.assertEqual(await forge.text_at(issue, time), text)
        await site.api("owner", "PATCH", "", {"private": True})
        self.assertIsNone(await forge.text_at(issue, time))
        self.assertEqual(await forge.text_at(issue, issue.updated_at), issue.text)

    async def test_long_lists_are_whole_and_a_dismissed_review_is_left_out(self):
        site, forge, base = self.site, self.forge, "release/1"
        await self.remote.push(git(self.repo, "rev-parse", "HEAD"), base)
        head = commit(self.repo, {"b.txt": "New\n"})
        await self.remote.push(head, BRANCH)
        number = (await forge.open_pull(BRANCH, base, Text("Mend it", ""))).number
        self.assertEqual((await forge.find_pull(BRANCH, base)).number, number)
        await site.review("mate", number, "reject", "Dismissed")
        [review] = await site.api("owner", "GET", f"/pulls/{number}/reviews")
        await site.api("owner", "POST", f"/pulls/{number}/reviews/{review['id']}/dismissals", {})
        names = [str(each) for each in range(MOST_ON_A_PAGE + 1)]
        for name in names:
            await site.review("mate", number, "reject", name)
            await site.set_status(head, "success", name)
            await site.comment("mate", number, name)
            await site.open_issue("mate", name, "", ["bantou"])
        await site.label("mate", number)
        self.assertEqual([each.body for each in await forge.reviews(number)], names)
        self.assertEqual([each.body for each in await forge.comments(number)], names)
        self.assertEqual([each.name for each in await forge.checks(head)], names)
        issues = (await forge.labelled("bantou")).items
        self.assertCountEqual([each.text.title for each in issues], names)
        self.assertEqual([each.kind for each in await forge.events(number)], ["labelled"])

    async def test_the_log_of_a_failed_job_of_actions_is_found(self):
        site, headers = self.site, {"Content-Type": "application/json"}
        head = commit(self.repo, {".gitea/workflows/ci.yml": WORKFLOW})
        await self.remote.push(head, "main")

        async def as_runner(method, **body):
            url = f"{site.url}/api/actions/runner.v1.RunnerService/{method}"
            return (await fetch(url, body, headers=headers)).json

        async def states():
            return sorted(check.state for check in await self.forge.checks(head))

        async def is_queued():
            return await states() == ["pending", "pending"]

        await eventually(is_queued, "the jobs")
        token = (await site.api("owner", "POST", "/actions/runners/registration-token"))["token"]
        runner = (await as_runner("Register", name="r", token=token, labels=["x"]))["runner"]
        headers |= {"X-Runner-UUID": runner["uuid"], "X-Runner-Token": runner["token"]}
        task = (await as_runner("FetchTask"))["task"]["id"]
        rows = [{"time": "2027-01-01T00:00:00Z", "content": "\x1b[31mIt broke"}]
        await as_runner("UpdateLog", taskId=task, rows=rows, noMore=True)
        await as_runner("UpdateTask", state={"id": task, "result": "RESULT_FAILURE"})
        [failed] = [check for check in await self.forge.checks(head) if check.state == "failed"]
        self.assertTrue(failed.url.startswith(site.url))
        self.assertEqual(await self.forge.log_of(failed), "It broke")

    @needs("git-lfs")
    async def test_large_files_go_both_ways_whatever_the_users_git_settings(self):
        site, marks = self.site, scratch(self)
        await site.api("owner", "PATCH", "", {"private": True})
        git(self.repo, "lfs", "install", "--local", "--skip-repo")
        head = commit(self.repo, {".gitattributes": "*.bin filter=lfs\n", "a.bin": "Large\n"})
        git(self.repo, "tag", "-am", "Not for the forge", "v1")
        for name in ("pre-push", "reference-transaction", "ask"):
            (self.repo / ".git/hooks" / name).write_text(f"#!/bin/sh\ntouch {marks}/{name}\n")
            (self.repo / ".git/hooks" / name).chmod(0o755)
        for key, value in {
            f"url.{marks}/.insteadOf": f"{site.url}/",
            f"url.{marks}/pushed/.pushInsteadOf": f"{site.url}/",
            f"http.{site.url}/.extraHeader": "Authorization: Basic bWFkZTp1cA==",
            f"credential.{site.url}.helper": self.repo / ".git/hooks/ask",
            "core.askPass": self.repo / ".git/hooks/ask",
            "push.followTags": "true",
            "push.gpgSign": "true",
        }.items():
            git(self.repo, "config", key, value)
        before = (self.repo / ".git/config").read_text()
        await site.revoke_token()
        await self.raises(Unavailable, self.remote.push(head, "main"))
        await self.raises(Unavailable, self.remote.fetch("refs/heads/main", FETCHED))
        await site.restore_token()
        await self.remote.push(head, "main")
        self.assertEqual(os.listdir(marks), [])
        self.assertNotIn("v1", git(marks, "ls-remote", site.git_url("mate")))
        self.assertEqual((self.repo / ".git/config").read_text(), before)

        other = new_repo(self)
        git(other, "lfs", "install", "--local", "--skip-repo")
        await (await connected(self, other, site.config)).remote.fetch("refs/heads/main", FETCHED)
        git(other, "checkout", FETCHED)
        self.assertEqual((other / "a.bin").read_text(), "Large\n")


class Renaming(ForgeTestCase):
    def new_site(self):
        return GiteaSite.start(self)

    async def test_a_renamed_repository_gets_no_second_task_or_pull_request(self):
        await self.site.open_issue("mate", "Greet", "", ["bantou"])
        await self.start()
        await self.take_turn()
        await self.hand_in((await self.tasks())[0]["id"], {"c.txt": ""})
        name = f"{self.site.repo}-renamed"
        await self.site.api("owner", "PATCH", "", {"name": name.partition("/")[2]})
        await self.start()
        self.assertIn("renamed or moved", await self.problems())
        await self.start(forge={"repo": name})
        self.assertEqual((await self.problems(), await self.take_turn()), ("", ""))
        [task] = await self.tasks()
        self.assertIn(name, task["pullRequest"])
        found = await self.site.call("owner", "GET", f"/repos/{name}/issues?state=all")
        self.assertEqual([each["comments"] for each in found], [0, 1])
