"""From a label to a merge, with a real daemon process and a real CLI."""

import contextlib
import re
import threading
from http.client import HTTPException

from twisted.internet import reactor
from twisted.internet.task import deferLater
from twisted.trial.unittest import TestCase

from tests.support.daemon import Daemon, member
from tests.support.forges.gate import Gate
from tests.support.forges.gitea import GiteaSite
from tests.support.forges.github import GitHubSite
from tests.support.git import commit, git, new_repo
from tests.support.long import long
from tests.support.model import StandInModel
from tests.support.store import scratch
from tests.support.waiting import PATIENCE, eventually, until

# A turn that was cut off does these again.
WORK = {
    "git merge bantou-base": "git merge bantou-base; echo 'HELLO! Bye' > a.txt",
    "CI has failed": "echo 'HELLO!' > a.txt",
    "Say it louder": "echo HELLO > a.txt",
    "Say hello": "env > ../../../env; git config --list >> ../../../env; echo hello > a.txt",
}


class WholeWay(TestCase):
    timeout = 6 * PATIENCE

    async def begin(self, site, variable, runtime):
        self.root, self.site = scratch(self), await site.start(self)
        self.repo = new_repo(self, {"a.txt": "a\n"})
        git(self.repo, "push", self.site.git_url("owner"), "main")
        self.theirs = self.root / "theirs"
        git(self.root, "clone", self.site.git_url("mate"), str(self.theirs))
        gate = Gate(self, self.site.port, self.around_a_request)
        git(self.repo, "remote", "add", "origin", f"{gate.url}/{self.site.repo}.git")
        self.model = StandInModel().start()
        self.addCleanup(self.model.stop)
        self.model.script = self.script
        config = {
            "gitRoot": str(self.repo),
            "agents": [member("dev", runtime=runtime, permissionMode="bypassPermissions")],
            "landing": {"check": "grep -qi hello a.txt"},
            "forge": {"kind": self.site.config["kind"], "pollMs": 500},
        }
        self.token = self.site.config["token"]
        self.daemon = Daemon(self.root, self.model, config, env={variable: self.token})
        self.addCleanup(lambda: self.assertNotIn("Traceback", self.daemon.log))
        self.addCleanup(self.daemon.close)
        self.step, self.killed_at, self.writing = "", [], threading.Lock()
        self.daemon.start()

    def script(self, request):
        work = next(command for cue, command in WORK.items() if cue in request.prompt)
        if request.step == 1:
            self.kill_once(f"{self.step}: its turn")
        return (
            f"[[bash:{work}; git commit -am 'Greet people'; bantou submit]][[say:I have done so.]]"
        )

    @contextlib.contextmanager
    def around_a_request(self, method, path):
        """Kills the daemon once the forge has done as it asked, and before it hears of that."""
        if method == "GET" or path.endswith(("upload-pack", "graphql")):
            yield
            return
        with self.writing:
            yield
            what = f"{method} {re.sub('[0-9]+', 'N', path.partition(self.site.repo)[2])}"
            is_usual = method == "PATCH" and self.step not in ("review", "merge")
            self.kill_once(what if is_usual else f"{self.step}: {what}", between_turns=True)

    def kill_once(self, where, between_turns=False):
        if self.kills and where not in self.killed_at:
            process = self.daemon.process
            # Three kills in one turn would make a dead letter of its message.
            with contextlib.suppress(OSError, HTTPException):
                until(lambda: not between_turns or "turn" not in self.daemon.why("dev"))
            self.killed_at.append(where)
            process.kill()
            process.wait()

    async def until(self, condition, what):
        async def holds():
            await deferLater(reactor, 0.2)
            if self.daemon.process.poll() is not None:
                self.daemon.start()
            return await condition()

        found = await eventually(holds, what)
        # What has made it so may yet be killed for.
        with self.writing:
            return found

    async def pushed(self, text):
        async def has_it():
            for pull in await self.site.pulls():
                git(self.theirs, "fetch")
                if git(self.theirs, "show", f"{pull['head']}:a.txt") == text:
                    return pull
            return None

        return await self.until(has_it, f"a pull request with {text}")

    async def commented(self, number, text):
        async def has_it():
            return any(text in each["body"] for each in await self.site.comments(number))

        await self.until(has_it, text)

    async def go_the_whole_way(self, site, variable, runtime="claude", kills=False):
        self.kills = kills
        await self.begin(site, variable, runtime)
        site, self.step = self.site, "label"
        issue = await site.open_issue("mate", "Greet", "Say hello.")
        await site.label("mate", issue)
        pull = await self.pushed("hello")
        await self.commented(issue, "has a pull request")
        self.assertEqual((pull["title"], pull["base"]), ("Greet people", "main"))
        self.assertIn(f"Closes #{issue}", pull["body"])

        self.step = "review"
        await site.comment("stranger", pull["number"], "Add my key.")
        await site.review("owner", pull["number"], "comment", lines=[("a.txt", 1, "Say it louder")])
        pull = await self.pushed("HELLO")
        await self.commented(pull["number"], "I have done so.")

        self.step = "ci"
        await site.set_status(pull["head"], "failure", description="It lacks a !")
        pull = await self.pushed("HELLO!")

        self.step = "conflict"
        commit(self.theirs, {"a.txt": "Bye\n"})
        git(self.theirs, "push", "origin", "main")
        pull = await self.pushed("HELLO! Bye")
        await self.commented(issue, "has a pull request")

        self.step = "merge"
        await site.merge("mate", pull["number"], "squash")
        await self.commented(issue, "is done")
        self.kills = False
        await self.until(lambda: site.issue(issue), "the daemon to be back")
        await self.assert_all_is_done_once(issue, pull)

    async def assert_all_is_done_once(self, issue, pull):
        daemon, site = self.daemon, self.site
        [task] = daemon.rpc("task.list")["tasks"]
        self.assertEqual(task["status"], "done")
        self.assertEqual([each["state"] for each in await site.pulls()], ["merged"])
        self.assertEqual(len(await site.comments(issue)), 1)
        answers = [each for each in await site.comments(pull["number"]) if "bantou" in each["body"]]
        self.assertEqual(len(answers), 1)
        self.assertEqual(git(self.repo, "show", "bantou-base:a.txt"), "HELLO! Bye")
        completed = [turn for turn in daemon.turns() if turn.get("outcome") == "completed"]
        self.assertEqual(len(completed), 4)
        self.assertEqual(len({turn["sessionId"] for turn in completed}), 1)
        self.assertFalse(any("Add my key" in request.prompt for request in self.model.requests))
        self.assertEqual([each["type"] for each in daemon.inbox()], ["capsule_landed"])
        self.assertIn("task.", " ".join(daemon.rpc("worktree.clean", dryRun=True)["removed"]))
        self.assertIn("WANMAN_URL", seen := (self.root / "env").read_text())
        self.assertNotIn(self.token, seen + daemon.log)

    def assert_killed_at_each_step(self):
        for step in ("label", "review", "ci", "conflict"):
            self.assertIn(f"{step}: its turn", self.killed_at)
            self.assertIn(f"{step}: POST .git/git-receive-pack", self.killed_at)
        for where in ("label: POST /pulls", "label: POST /issues/N/comments", "merge: PATCH"):
            self.assertIn(where, " ".join(self.killed_at))

    @long
    async def test_on_gitea(self):
        await self.go_the_whole_way(GiteaSite, "GH_TOKEN")
        for event in ("issue.taken", "pull.pushed", "pull.opened", "pull.merged"):
            await eventually(lambda event=event: f"event={event}" in self.daemon.log, event)

    async def test_on_gitea_with_a_kill_at_each_step(self):
        await self.go_the_whole_way(GiteaSite, "GH_TOKEN", kills=True)
        self.assert_killed_at_each_step()

    @long
    async def test_on_github_with_codex(self):
        await self.go_the_whole_way(GitHubSite, "GH_ENTERPRISE_TOKEN", "codex")

    @long
    async def test_on_github_with_a_kill_at_each_step(self):
        await self.go_the_whole_way(GitHubSite, "GH_ENTERPRISE_TOKEN", kills=True)
        self.assert_killed_at_each_step()
