"""One task on the real CLI, cut off in each way that a night can bring."""

import signal

from tests.support.git import git
from tests.support.waiting import until
from tests.work.test_turns import TurnsTestCase

SUBMIT = "git add -A; git commit -qm Add; bantou submit"


class Interruptions(TurnsTestCase):
    def test_it_lands_once_with_the_files_and_the_session_of_every_turn(self):
        runs, gate = self.root / "runs", self.root / "gate"
        check = f"echo run >> {runs}; until test -e {gate}; do sleep 0.05; done"
        daemon = self.team(landing={"reviewer": "human", "check": check})

        def play(work):
            self.model.script = lambda request: f"[[bash:{work}]][[wait:never]]"

        def has_written(name):
            until(lambda: list(daemon.workspace.glob(f"worktree/task.*/{name}")), name)

        play("touch before-pause")
        task = self.task("Remember the heron.")
        has_written("before-pause")
        daemon.rpc("supervisor.pause")
        daemon.turns("dev", finished=1)

        self.model.script = lambda request: "[[bash:touch before-budget]][[loop]]"
        daemon.rpc("supervisor.resume")
        has_written("before-budget")
        daemon.rpc("budget.set", total={"tokens": 1})
        daemon.turns("dev", finished=2)

        play("touch before-kill")
        daemon.rpc("budget.set", total={})
        has_written("before-kill")
        daemon.kill()

        self.model.script = lambda request: f"[[bash:touch last]][[wait:last]][[bash:{SUBMIT}]]"
        daemon.start()
        has_written("last")
        daemon.configure({"agents": daemon.config["agents"][:1]})
        daemon.process.send_signal(signal.SIGHUP)
        daemon.wait_for_log("reloaded")
        self.model.release("last")
        turns = daemon.turns(finished=4)
        [capsule] = until(
            lambda: [c for c in daemon.rpc("capsule.list")["capsules"] if c["stage"] == "review"]
        )

        daemon.rpc("supervisor.pause")
        daemon.rpc("capsule.review", id=capsule["id"], verdict="approve")
        until(runs.exists)
        daemon.kill()
        gate.touch()
        daemon.start()
        self.wait_for_status(task, "done")

        outcomes = [turn["outcome"] for turn in turns]
        self.assertEqual(outcomes, ["paused", "over_budget", "cut_off", "completed"])
        self.assertEqual(len({turn["sessionId"] for turn in turns}), 1)
        self.assertEqual(
            git(self.repo, "diff", "--name-only", "main", "bantou-integration").split(),
            ["before-budget", "before-kill", "before-pause", "last"],
        )
        self.assertEqual(
            git(self.repo, "log", "--format=%s", "bantou-integration").count("Land"), 1
        )
