"""A turn in the sandbox, and a reload, a pause, a budget or a restart in the middle of it."""

import json

from tests.sandbox.fixture import TeamTestCase
from tests.support.daemon import member
from tests.support.git import git, write
from tests.support.programs import needs
from tests.support.waiting import PID_SPACE, is_alive, pid_in, until

COMMIT = "echo {0} > {0} && git add {0} && git commit -qm {0}"
BUSY = "[[bash:sleep 0.3]][[loop]]"


@needs("bwrap")
class InMidTurn(TeamTestCase):
    def start(self, **own):
        return self.team({"agents": [member("claude", "idle_cached", **own)]}).start()

    def with_a_reload_between(self, first, sandbox, second):
        """Runs two commands in one turn, and returns the model's last request."""
        gate = f"gate{len(self.model.requests)}"
        prompt = f"[[bash:{first} ]][[wait:{gate}]][[bash:{second} ]]"
        number = self.daemon.send("claude", prompt)
        self.model.wait_for(lambda request: gate in request.prompt and request.step == 1)
        self.daemon.configure({"sandbox": sandbox})
        self.daemon.rpc("config.reload")
        self.model.release(gate)
        self.assertEqual(self.daemon.settled(number)["outcome"], "completed")
        return [each for each in self.model.requests if gate in each.prompt][-1]

    def tip(self):
        return git(self.repo, "log", "-1", "--format=%s", "bantou/claude")

    def test_it_can_submit_though_the_sandbox_is_switched_off_or_on(self):
        daemon = self.start(allowedTools=["Bash"], permissionMode="acceptEdits")
        for mode in ("off", "on"):
            submit = f"{COMMIT.format(f'after-{mode}')} && bantou submit"
            request = self.with_a_reload_between(COMMIT.format(mode), {"mode": mode}, submit)
            self.assertRegex(request.results[1], r"Capsule \w+ submitted")
            self.assertEqual(self.tip(), f"after-{mode}")
        self.assertEqual(self.run_as("claude", "git status -sb"), "## bantou/claude")
        self.assertEqual(git(daemon.workspace / "worktree/claude", "status", "-s"), "")

    def test_nobody_is_asked_again_for_what_a_reload_has_opened(self):
        write(self.home, {"data": "opened"})
        daemon = self.start()
        request = self.with_a_reload_between("cat ~/data", {"read": ["~/data"]}, "cat ~/data")
        self.assertEqual(json.dumps(request.body).count("hold from the next turn"), 1)
        self.assertEqual(self.run_as("claude", "cat ~/data"), "opened")
        self.assertEqual(daemon.alerts("sandbox"), [])

    def test_what_a_reload_closes_is_closed_to_an_idle_agents_processes(self):
        write(self.home, {"data": ""})
        daemon = self.start(sandbox={"read": ["~/data"]})
        self.ask("claude", f"setsid sleep 300 >/dev/null 2>&1 & echo $! {PID_SPACE} > ~/pid")
        left = until(lambda: pid_in(daemon.workspace / "home/claude/pid"))
        daemon.configure({"agents": [member("claude", "idle_cached")]})
        daemon.rpc("config.reload")
        until(lambda: not is_alive(left), "its end")

    def test_its_commits_and_its_index_outlast_a_pause_a_budget_and_a_restart(self):
        daemon = self.start()
        steps = {
            "paused": (
                lambda: daemon.rpc("agent.pause", agent="claude"),
                lambda: daemon.rpc("agent.resume", agent="claude"),
            ),
            "over_budget": (
                lambda: daemon.rpc("budget.set", perDay={"tokens": 1}),
                lambda: daemon.rpc("budget.set", perDay={}),
            ),
            "shutdown": (daemon.stop, daemon.start),
            "cut_off": (daemon.kill, daemon.start),
        }
        for outcome, (interrupt, go_on) in steps.items():
            self.model.script = lambda request: BUSY if request.step else None
            stage = f"touch {outcome}.new && git add {outcome}.new"
            number = daemon.send("claude", f"[[bash:{COMMIT.format(outcome)} && {stage}]]")
            self.model.wait_for(lambda request, s=stage: s in request.prompt and request.step)
            interrupt()
            if outcome == "shutdown":
                self.assertEqual(self.tip(), outcome)
            elif outcome != "cut_off":
                until(lambda o=outcome: daemon.outcomes()[-1] == o == self.tip(), "its commit")
            self.model.script = lambda request: "[[bash:git status -s]]"
            go_on()
            daemon.settled(number)
            self.assertEqual(daemon.outcomes()[-2:], [outcome, "completed"])
            self.assertEqual(self.model.requests[-1].results, [f"A  {outcome}.new"])
            self.assertEqual(self.tip(), outcome)

    def test_a_check_that_a_reload_has_mended_is_not_called_flaky(self):
        write(self.home, {"data": "", "gate/closed": ""})
        wait = "touch ~/gate/reached; while test -e ~/gate/closed; do sleep 0.1; done"
        config = {"sandbox": {"write": ["~/gate"]}, "landing": {"check": f"{wait}; cat ~/data"}}
        daemon = self.team({"agents": [member("claude", "idle_cached")], **config}).start()
        self.ask("claude", f"{COMMIT.format('new')} && bantou submit")
        [capsule] = until(
            lambda: [c for c in daemon.rpc("capsule.list")["capsules"] if c["stage"] == "review"]
        )
        daemon.rpc("capsule.review", id=capsule["id"], verdict="approve")
        until((self.home / "gate/reached").exists, "the check")
        daemon.configure({"sandbox": {"read": ["~/data"]}})
        daemon.rpc("config.reload")
        (self.home / "gate/closed").unlink()
        until(lambda: daemon.rpc("capsule.get", id=capsule["id"])["status"] == "merged")
        self.assertEqual(daemon.alerts("flaky") + daemon.alerts("sandbox"), [])
