"""A daemon on default settings, for a user whose home holds their project, keys and workspace."""

import json

from tests.support.daemon import DaemonTestCase, member
from tests.support.git import commit, git, write
from tests.support.waiting import until

RUNTIMES = ("claude", "codex")


class TeamTestCase(DaemonTestCase):
    """Its agents are called after their runtimes."""

    def setUp(self):
        super().setUp()
        self.home = self.root / "home"
        self.repo = self.home / "src" / "shop"
        self.repo.mkdir(parents=True)
        git(self.repo, "init", "--initial-branch=main")
        commit(self.repo, {"README.md": "Hello.\n"})
        write(self.home, {".ssh/id_ed25519": "the-users-private-key\n"})

    def team(self, config=None, env=None, without=(), **each):
        """It is yet to be started. `without` are variables to take out of `session.env`."""
        agents = [member(name, "idle_cached", runtime=name, **each) for name in RUNTIMES]
        daemon = self.daemon = self.new_daemon(
            {"gitRoot": str(self.repo), "agents": agents}, env=env
        )
        daemon.workspace = self.home / ".local/share/bantou/shop"
        session = daemon.config["session"]
        del daemon.config["sandbox"], session["permissionMode"]
        # As a user would have them: in the daemon's environment, and not passed by the config.
        moved = {name: value for name, value in session.pop("env").items() if name not in without}
        daemon.env = moved | daemon.env
        daemon.configure({"workspace": str(daemon.workspace), **(config or {})})
        return daemon

    def ask(self, agent, *commands, **more):
        """Returns the model's last request, which has what each command printed."""
        label = f"request {len(self.model.requests)} for {agent}"
        markers = "".join(self.marker(agent, each) for each in commands)
        turn = self.daemon.settled(self.daemon.send(agent, f"{label} {markers}", **more))
        self.assertEqual(turn["outcome"], "completed", turn)
        return [each for each in self.model.requests if label in each.prompt][-1]

    def run_as(self, agent, command, **more):
        return self.ask(agent, command, **more).results[0].rpartition("\nOutput:\n")[2].strip()

    def marker(self, agent, command):
        if agent != "codex":
            return f"[[bash:{command} ]]"
        # Otherwise codex answers after ten seconds, with what there is by then.
        return f"[[tool:exec_command {json.dumps({'cmd': command, 'yield_time_ms': 30_000})}]]"

    def check(self, command):
        """Runs it as the check of a task, and returns what the operator is told of its failure."""
        task = self.daemon.rpc("task.create", title="Check", check=f"{command}; exit 1")["id"]
        return self.failure_of_check(task)

    def failure_of_check(self, task):
        self.daemon.rpc("task.update", id=task, status="done")
        until(lambda: not self.daemon.rpc("task.get", id=task).get("checking"), "the check")
        return json.dumps([self.daemon.rpc("task.get", id=task), self.daemon.inbox()]).replace(
            "\\n", "\n"
        )
