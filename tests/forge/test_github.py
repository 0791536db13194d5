import subprocess

from twisted.internet import reactor
from twisted.internet.defer import ensureDeferred
from twisted.trial.unittest import SynchronousTestCase, TestCase

from bantou_tx.forge.api import github, github_history, github_logs, github_pace
from bantou_tx.forge.api.contract import Check, Refused, Text, Unavailable
from bantou_tx.times import HOUR, SECOND, now
from bantou_tx.web.limits import MOST_BODY_BYTES
from bantou_tx.web.outgoing import HttpClient
from bantou_tx.web.routing import Route
from tests.support.forges import openapi
from tests.support.forges.github import GitHubSite
from tests.support.git import commit, git, new_repo
from tests.support.http import fetch
from tests.support.programs import needs
from tests.support.store import new_clock

COMMIT = "a" * 40
ALL = ("issues", "pulls", "contents", "statuses", "actions")
"""All that a fine-grained token can have. There is no such permission for check runs."""
STAMP = "2027-01-04T10:00:00.1234567Z "


class GitHubCase(TestCase):
    async def setUp(self):
        self.clock = new_clock()
        self.site = await GitHubSite.start(self, self.clock)
        self.repository = self.site.repository
        self.forge = self.connect(self.site.config["token"])

    def connect(self, token, repo=None):
        client = HttpClient(reactor, self.clock, 10, Route(reactor, {}))
        return github.GitHub(client, self.clock, self.site.url, repo or self.site.repo, token)

    async def with_permissions(self, *permissions):
        return self.connect(await self.site.new_token("owner", permissions=permissions))

    async def open_issues(self, count):
        for _ in range(count):
            self.clock.advance(1)
            await self.site.open_issue("mate", "Title", "Body", ["bantou"])


def numbers(listing):
    return sorted(item.number for item in listing.items)


class ListingTests(GitHubCase):
    async def test_an_idle_poll_is_one_request_that_costs_nothing(self):
        await self.open_issues(200)
        self.clock.advance(1)
        at = (await self.forge.changed_since(now(self.clock))).at
        for _ in range(5):
            self.clock.advance(30)
            listing = await self.forge.changed_since(at)
            self.assertEqual((listing.items, at := listing.at), ([], now(self.clock)))
        self.assertEqual(await self.site.counted(), (6, 1))
        await self.site.comment("stranger", 7, "Me too")
        self.assertEqual(numbers(await self.forge.changed_since(at + 999)), [7])

    async def test_no_issue_is_skipped_when_one_leaves_an_earlier_page(self):
        self.patch(github, "ISSUES_A_PAGE", 2)
        await self.open_issues(5)
        self.site.server.after_request = lambda: self.repository.set_state("mate", 1, "closed")
        self.assertLessEqual({2, 3, 4, 5}, set(numbers(await self.forge.labelled("bantou"))))
        self.site.server.after_request = lambda: self.repository.issues.pop(5, None)
        self.assertLessEqual({1, 2, 3, 4}, set(numbers(await self.forge.changed_since(0))))

    async def test_a_comment_behind_a_full_page_is_seen(self):
        self.patch(github.GitHub, "PAGE_SIZE", {"per_page": 2})
        await self.open_issues(1)
        for count in range(1, 6):
            await self.site.comment("mate", 1, "More")
            self.assertEqual(len(await self.forge.comments(1)), count)

    async def test_a_label_may_have_a_comma_spaces_or_another_case(self):
        for labels in (["For Bots"], ["a, b"], ["a", "b"], ["c++ & 番頭"]):
            await self.site.open_issue("mate", "Title", "", labels)
        for label, wanted in (("for bots", [1]), ("A, b", [2]), ("c++ & 番頭", [4]), ("x", [])):
            self.assertEqual(numbers(await self.forge.labelled(label)), wanted)

    async def test_an_issue_may_lack_its_body_and_its_author(self):
        await self.site.open_issue(None, "Title", None, ["bantou"])
        await self.site.comment(None, 1, "Hello")
        issue, [comment] = await self.forge.issue(1), await self.forge.comments(1)
        self.assertEqual((issue.text, issue.author, comment.author), (Text("Title", ""), "", ""))
        [event] = await self.forge.events(1)
        self.assertFalse(await self.forge.can_write(event.actor))


class HistoryTests(GitHubCase):
    async def text_at(self, time):
        return await self.forge.text_at(await self.forge.issue(1), time)

    async def edit_later(self, **changes):
        self.clock.advance(10)
        await self.site.edit("stranger", 1, **changes)
        return now(self.clock)

    async def test_the_text_is_that_of_the_time_asked_for(self):
        await self.site.open_issue("stranger", "A", "a")
        opened = now(self.clock)
        first = await self.edit_later(title="B", body="b")
        second = await self.edit_later(body="c")
        third = await self.edit_later(title="D")
        for time, wanted in (
            (opened, "Aa"),
            (opened + SECOND, "Aa"),
            (first + 999, "Aa"),
            (first + SECOND, "Bb"),
            (second + SECOND, "Bc"),
            (third, "Bc"),
        ):
            self.assertEqual(await self.text_at(time), Text(*wanted))

    async def test_nothing_is_asked_about_an_issue_that_has_not_changed_since(self):
        await self.site.open_issue("stranger", "A", "a")
        self.assertEqual(await self.text_at(now(self.clock) + SECOND), Text("A", "a"))
        self.assertEqual(await self.site.counted(), (1, 1))

    async def test_a_version_that_was_deleted_or_lies_too_far_back_is_not_known(self):
        await self.site.open_issue("stranger", "A", "a")
        edits = [await self.edit_later(body=str(count)) for count in range(30)]
        self.assertEqual(await self.text_at(edits[20] + SECOND), Text("A", "20"))
        self.assertIsNone(await self.text_at(edits[0] + SECOND))
        self.repository.issues[1].versions[21] = edits[20] // SECOND, None
        self.assertIsNone(await self.text_at(edits[20] + SECOND))

    async def test_nor_is_the_text_of_an_issue_that_is_gone(self):
        await self.site.open_issue("stranger", "A", "a")
        issue = await self.forge.issue(1)
        del self.repository.issues[1]
        self.assertIsNone(await self.forge.text_at(issue, 0))

    @needs("node")
    def test_the_query_fits_githubs_graphql_schema(self):
        script = """
            import { validate } from "@octokit/graphql-schema";
            console.log(process.argv.slice(1).map((query) => validate(query).length).join());
        """
        queries = github_history.QUERY, github_history.QUERY.replace("diff", "body")
        argv = ["node", "--input-type=module", "--eval", script, *queries]
        self.assertEqual(subprocess.check_output(argv, cwd=openapi.FOLDER), b"0,1\n")


class RightsTests(GitHubCase):
    async def test_only_a_person_who_may_push_can_write(self):
        roles = {role: role for role in ("admin", "maintain", "write", "triage", "read", "none")}
        self.repository.roles |= roles | {"renovate[bot]": "write"}
        asked = [*roles, "renovate[bot]", "unknown", ""]
        writers = [login for login in asked if await self.forge.can_write(login)]
        self.assertEqual(writers, ["admin", "maintain", "write"])

    async def test_what_a_classic_token_lacks(self):
        async def lacks(by, *scopes):
            return await self.connect(await self.site.new_token(by, *scopes)).lacks()

        self.assertEqual(await lacks("mate", "gist", "public_repo"), [])
        self.assertEqual(await lacks("mate"), ['the scope "repo"'])
        self.assertIn("write access", (await lacks("stranger", "repo"))[0])
        self.repository.is_private = True
        self.assertEqual(await lacks("mate", "public_repo", "repo:status"), ['the scope "repo"'])
        [lack] = await self.connect(self.site.config["token"], "owner/other").lacks()
        self.assertIn("access to owner/other", lack)

    async def test_what_a_fine_grained_token_lacks(self):
        self.assertEqual(await (await self.with_permissions(*ALL)).lacks(), [])
        self.assertEqual(
            await (await self.with_permissions("issues", "contents", "statuses")).lacks(),
            ['the permission "Pull requests" (read and write)', 'the permission "Actions" (read)'],
        )


class LimitTests(GitHubCase):
    async def test_both_kinds_of_limit_are_waited_out(self):
        for kind, wait in (("primary", 91), ("secondary", 90)):
            await self.site.limit(kind, 90)
            error = await self.assertFailure(ensureDeferred(self.forge.labelled("a")), Unavailable)
            self.assertEqual(error.wait, wait * SECOND)
            self.clock.advance(wait)
            self.assertEqual(await self.forge.default_branch(), "main")

    async def test_many_writes_are_a_second_apart_and_failed_ones_do_not_count(self):
        self.patch(github_pace, "QUICK_WRITES_A_MINUTE", 2)
        await self.open_issues(1)
        await self.site.revoke_token()
        await self.assertFailure(ensureDeferred(self.forge.add_comment(1, "0")), Unavailable)
        await self.site.restore_token()
        await self.forge.add_comment(1, "1")
        await self.forge.add_comment(1, "2")
        third = ensureDeferred(self.forge.add_comment(1, "3"))
        self.assertEqual(len(await self.forge.comments(1)), 2)
        self.clock.advance(1)
        await third
        self.assertEqual(len(await self.forge.comments(1)), 3)

    def test_writes_stay_within_80_a_minute_and_500_an_hour(self):
        pace, start, written = github_pace.WritePace(self.clock), now(self.clock), []
        for _ in range(500):
            waiting = ensureDeferred(pace.wait())
            self.clock.advance(0 if waiting.called else 1)
            self.successResultOf(waiting)
            written.append(now(self.clock))
        spans = [last - first for first, last in zip(written, written[80:], strict=False)]
        self.assertGreater(min(spans), 60 * SECOND)
        error = self.failureResultOf(pace.wait(), Unavailable).value
        self.assertEqual(error.wait, start + HOUR - now(self.clock))
        self.clock.advance(error.wait / SECOND)
        self.successResultOf(pace.wait())


class ReviewTests(GitHubCase):
    async def setUp(self):
        await super().setUp()
        clone = new_repo(self)
        git(clone, "branch", "start")
        commit(clone, {"a.txt": "one\ntwo\n"})
        git(clone, "push", self.site.git_url("mate"), "start:main", "main:bantou/a")
        await self.forge.open_pull("bantou/a", "main", Text("Title", "Body"))

    async def test_drafts_and_dismissed_reviews_are_left_out_with_their_lines(self):
        draft = await self.site.review("owner", 1, "draft", "Hm", [("a.txt", 1, "Draft")])
        dismissed = await self.site.review("mate", 1, "reject", "No", [("a.txt", 2, "Wrong")])
        dismissed.state = "DISMISSED"
        self.assertEqual(await self.forge.reviews(1), [])
        self.clock.advance(60)
        draft.state, draft.submitted_at = "COMMENTED", now(self.clock) // SECOND
        self.assertEqual(
            [(each.kind, each.body, each.created_at) for each in await self.forge.reviews(1)],
            [("review", "Hm", now(self.clock)), ("line", "Draft", now(self.clock))],
        )

    async def test_a_reply_joins_its_thread_and_brings_no_empty_review(self):
        await self.site.review("mate", 1, "comment", "", [("a.txt", 2, "Why?")])
        for answer in ("Because", "And also"):
            await self.forge.reply(1, (await self.forge.reviews(1))[-1].thread, answer)
        found = await self.forge.reviews(1)
        self.assertEqual([each.body for each in found], ["Why?", "Because", "And also"])
        self.assertEqual(
            {(each.path, each.line, each.hunk, each.thread) for each in found},
            {("a.txt", 2, "@@ -0,0 +1,2 @@\n+one\n+two", found[0].thread)},
        )


class CheckTests(GitHubCase):
    async def states(self, forge):
        return sorted((check.name, check.state) for check in await forge.checks(COMMIT))

    async def test_a_token_sees_the_statuses_and_runs_that_it_may(self):
        await self.site.set_status(COMMIT, "error", "outside")
        for conclusion in ("pending", "skipped", "timed_out"):
            await self.site.set_status(COMMIT, conclusion, conclusion, log="Text")
        status = [("outside", "failed")]
        runs = [("pending", "pending"), ("skipped", "passed"), ("timed_out", "failed")]
        self.assertEqual(await self.states(self.forge), status + runs)
        self.assertEqual(await self.states(await self.with_permissions("statuses")), status)
        self.assertEqual(await self.states(await self.with_permissions("checks")), runs)
        fine_grained = await self.with_permissions(*ALL)
        self.assertEqual(await self.states(fine_grained), status + runs)
        self.assertEqual(await fine_grained.log_of((await fine_grained.checks(COMMIT))[-1]), "Text")
        blind = await self.with_permissions()
        await self.assertFailure(ensureDeferred(blind.checks(COMMIT)), Refused)

    async def test_a_new_run_replaces_that_of_its_own_workflow_only(self):
        for state, workflow in (("cancelled", 1), ("failure", 2), ("success", 1)):
            await self.site.set_status(COMMIT, state, "test", log="", workflow=workflow)
        for forge in (self.forge, await self.with_permissions(*ALL)):
            self.assertEqual(await self.states(forge), [("test", "failed"), ("test", "passed")])

    async def test_a_huge_log_is_read_from_its_end_up_to_the_failure(self):
        noise = f"{STAMP}{'x' * 30}\n" * (MOST_BODY_BYTES // 50)
        end = [
            "##[group]Run make test",
            "\x1b[31;1mFAILED\x1b[0m test_a\r",
            "##[error]Process completed with exit code 2.",
            "##[group]Run actions/upload-artifact",
            "Post job cleanup.",
            "##[error]The cache was not saved",
        ]
        log = noise + "".join(f"{STAMP}{line}\n" for line in end)
        await self.site.set_status(COMMIT, "failure", log=log)
        lines = (await self.forge.log_of(*await self.forge.checks(COMMIT))).split("\n")
        self.assertEqual(lines[-4:], ["x" * 30, "Run make test", "FAILED test_a", end[2]])
        self.assertEqual(len(lines), github_logs.MOST_LINES)

    async def test_a_log_that_is_empty_or_has_expired_is_nothing(self):
        await self.site.set_status(COMMIT, "failure", log="")
        self.assertEqual(await self.forge.log_of(*await self.forge.checks(COMMIT)), "")
        self.assertEqual(await self.forge.log_of(Check("ci", "failed", "", "", job="1")), "")


class TextTests(SynchronousTestCase):
    def test_where_each_kind_of_github_has_its_api(self):
        for url, api in (
            ("https://github.com", ("https://api.github.com", "")),
            ("https://www.GitHub.com/", ("https://api.github.com", "")),
            ("https://acme.ghe.com", ("https://api.acme.ghe.com", "")),
            ("https://github.com.example:8443/", ("https://github.com.example:8443/api", "/v3")),
        ):
            self.assertEqual(github.api_of(url), api)

    def test_a_log_ends_before_the_clean_up_unless_that_is_what_failed(self):
        log = f"\ufeff{STAMP}Built\n{STAMP}Post job cleanup.\n{STAMP}Saving\n"
        self.assertEqual(github_logs.up_to_failure(log), "Built")
        log += f"{STAMP}##[error]No room\n{STAMP}Done\n"
        self.assertTrue(github_logs.up_to_failure(log).endswith("Saving\n##[error]No room"))


class StandInTests(GitHubCase):
    async def test_what_does_not_fit_the_description_is_recorded(self):
        await self.site.open_issue("mate", 42, "")
        headers = {"Authorization": f"Bearer {self.site.config['token']}", "User-Agent": "test"}
        for path, body, words in (
            ("/nothing", None, "none of the OPERATIONS"),
            ("/issues?limit=1", None, "has no parameter limit"),
            ("/issues?state=shut", None, "'shut' is not one of"),
            ("/issues/1/comments", {}, "'body' is a required property"),
            ("/issues/1/comments", {"body": "", "text": ""}, "has no field ['text']"),
            ("/issues/1", None, "reply 200, at $.title: 42 is not of type 'string'"),
        ):
            address = f"{self.site.url}/api/v3/repos/{self.site.repo}{path}"
            self.assertEqual((await fetch(address, body, headers=headers)).status, 500)
            self.assertIn(words, self.site.server.misfits.pop())
