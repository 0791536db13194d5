"""Triggers in a real daemon, with the real CLI."""

import json
from urllib.request import Request, urlopen

from tests.support.daemon import DaemonTestCase, member
from tests.support.git import git, new_repo
from tests.support.waiting import until
from tests.triggers import github


class Turns(DaemonTestCase):
    def test_a_burst_survives_a_kill_and_is_one_turn(self):
        hook = {"secret": github.SECRET, "preset": "github", "mergeMs": 600_000}
        config = {"agents": [member("dev", events=["github.issues.opened"])], "hooks": {"gh": hook}}
        daemon = self.start(config, movable_clock=True)
        for body in map(github.issue, range(30)):
            headers = github.headers(body) | {"X-Forwarded-For": "203.0.113.7"}
            with urlopen(Request(f"{daemon.urls['rpc']}/hooks/gh", body, headers)) as reply:
                self.assertEqual(json.load(reply), {"status": "accepted"})
        daemon.kill()
        daemon.advance(600)
        self.model.script = lambda request: '[[tool:mcp__bantou__hook_get {"id": 1}]]'
        daemon.start()
        self.assertEqual(daemon.outcomes("dev", finished=1), ["completed"])
        self.assertEqual(daemon.why("dev")["waitsFor"], "mail")
        last = self.model.requests[-1]
        self.assertIn('"github.issues.opened":30', last.prompt)
        self.assertIn("Bug 0", last.results[0])

    def test_cron_and_events_wait_for_the_running_turn(self):
        agent = member("dev", crons=["* * * * *"], events=["ci"])
        daemon = self.start({"agents": [agent]}, movable_clock=True)
        daemon.send("dev", "[[wait:go]]")
        until(lambda: any("[[wait:go]]" in request.prompt for request in self.model.requests))
        daemon.rpc("event.push", type="ci")
        for _ in range(3):
            daemon.advance(60)

        def waiting():
            return sorted(m["type"] for m in daemon.rpc("message.list", agent="dev")["messages"])

        until(lambda: waiting() == ["cron", "event"])
        self.model.release("go")
        self.assertEqual(daemon.outcomes("dev", finished=2)[:2], ["completed", "completed"])

    def test_a_nightly_job_survives_a_kill_in_its_when_and_leaves_nothing_behind(self):
        repo, asked, go = new_repo(self), self.root / "asked", self.root / "go"
        when = f"touch {asked}; until [ -e {go} ]; do sleep 0.05; done; echo E501"
        prompt = "Lint. [[bash:bantou task done $(git branch --show-current | cut -d. -f2) Clean]]"
        job = {"name": "lint", "cron": "0 3 * * *", "agent": "dev", "prompt": prompt, "when": when}
        team = [member("lead"), member("dev")]
        config = {"agents": team, "jobs": [job | {"title": "Lint"}], "gitRoot": str(repo)}
        daemon = self.start(config | {"session": {"allowedTools": ["Bash"]}}, movable_clock=True)
        daemon.advance(24 * 3600)
        until(asked.exists)
        daemon.kill()
        go.touch()
        daemon.start()
        daemon.turns("dev", finished=1)
        self.assertIn("> E501", self.model.requests[0].prompt)
        for count in (2, 3, 4):
            self.assertRegex(daemon.cli("jobs", "run", "lint").stdout, "^Task .* created for dev")
            daemon.turns("dev", finished=count)
        made = daemon.rpc("task.list")["tasks"]
        self.assertEqual([(task["job"], task["status"]) for task in made], [("lint", "done")] * 4)
        self.assertRegex(daemon.cli("jobs").stdout, r"lint +dev +0 3 \* \* \* .* done +Clean")
        self.assertEqual((daemon.inbox(), daemon.turns("lead")), ([], []))
        until(lambda: made[0]["id"][:8] not in git(repo, "branch"), "the first branch to go")
        self.assertNotIn("bantou-output", git(repo, "branch"))
        self.assertLess(len(list(daemon.workspace.glob("worktree/task.*"))), 4)
