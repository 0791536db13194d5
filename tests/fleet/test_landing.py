from tests.fleet.fixture import FleetTestCase
from tests.support.daemon import RpcError, member
from tests.support.git import git, write
from tests.support.long import long
from tests.support.waiting import until


class LandingTests(FleetTestCase):
    def test_a_capsule_is_written_reviewed_and_landed_on_different_hosts(self):
        self.with_remote()
        team = [member("dev", label="a"), member("qa", label="b")]
        config = {"agents": team, "landing": {"reviewer": "qa"}, "fleet": {"leaseMs": 6000}}
        a, b, lander = (self.host(name, config).start() for name in "abc")
        base = git(self.remote, "rev-parse", "HEAD")
        fields = {"goal": "Greet", "acceptance": "It greets", "allowedPaths": ["new.txt"]}
        owner = {"ownerAgent": "dev", "branch": "bantou/dev", "baseCommit": base}
        capsule = a.rpc("capsule.create", **fields, **owner)["id"]
        review = "[[bash:git diff {baseCommit} {headCommit}]]"

        def script(request):
            if "Review capsule" in request.prompt:
                return review.format_map(a.rpc("capsule.get", id=capsule))
            return None

        self.model.script = script
        work = "echo hello > new.txt; git add new.txt; git commit -qm Greet"
        a.send("dev", f"[[bash:{work}; bantou capsule submit {capsule}]]")
        self.wait_until_asked("Review capsule", 2)
        [diff] = self.asked("Review capsule")[-1].results
        self.assertIn("+hello", diff)

        lander.kill()
        self.assertEqual(a.cli("capsule", "approve", capsule).returncode, 0)
        until(lambda: a.rpc("capsule.get", id=capsule)["status"] == "merged")
        b.settled(a.send("qa", "[[bash:cat new.txt]]"))
        self.assertEqual(self.asked("cat new.txt")[-1].results, ["hello"])

    def approved(self, daemon, name):
        """A task of dev's, up to its approval."""
        work = f"[[bash:echo {name} > {name}; git add {name}; git commit -qm Add; bantou submit]]"
        task = daemon.rpc("task.create", title=name, description=work, assignee="dev")["id"]
        [capsule] = until(
            lambda: [c for c in daemon.rpc("capsule.list")["capsules"] if c["stage"] == "review"]
        )
        daemon.rpc("capsule.review", id=capsule["id"], verdict="approve")
        return task

    @long
    def test_landing_goes_on_when_a_lander_whose_push_failed_has_died_and_returned(self):
        self.with_remote()
        config = {"agents": [member("dev", label="a")], "fleet": {"leaseMs": 4000}}
        a, lander = (self.host(name, config).start() for name in "ab")
        refuse = self.remote / "hooks/update"
        write(
            self.remote,
            {"hooks/update": '#!/bin/sh\n! git log -1 --format=%s "$3" | grep -q Land:\n'},
        )
        refuse.chmod(0o755)
        tasks = [self.approved(a, "first")]
        until(lambda: a.alerts("landing"))
        lander.kill()
        refuse.unlink()
        until(lambda: a.rpc("task.get", id=tasks[0])["status"] == "done")
        # As a crash between the move and its record would leave it.
        git(
            lander.root / "repo",
            "branch",
            "-f",
            "bantou-integration",
            git(lander.root / "repo", "commit-tree", "-p", "main", "-m", "Lost", "main^{tree}"),
        )
        lander.start()
        tasks.append(self.approved(a, "second"))
        until(lambda: a.rpc("task.get", id=tasks[1])["status"] == "done")
        landed = git(lander.root / "repo", "ls-tree", "--name-only", "bantou-integration").split()
        self.assertEqual(landed[-3:], ["first", "old.txt", "second"])
        self.assertEqual(a.rpc("task.get", id=tasks[0])["status"], "done")
        until(lambda: a.rpc("health.check")["problems"] == [])

    def test_a_tasks_commits_and_uncommitted_files_follow_it_to_an_assignee_on_another_host(self):
        self.with_remote()
        config = {"agents": [member("dev", label="a"), member("ann", label="b")]}
        a, b = (self.host(name, config).start() for name in "ab")
        begin = "[[bash:echo 1 > one; git add one; git commit -qm One; echo 2 > two]]"
        task = a.rpc("task.create", title="Count", description=begin, assignee="dev")["id"]
        a.turns("dev", finished=1)
        with self.assertRaisesRegex(RpcError, r"uncommitted files \(two\).*not landed \(one\)"):
            b.rpc("task.update", id=task, status="done", agent="ann")
        b.rpc(
            "task.update",
            id=task,
            assignee="ann",
            description="Go on [[bash:git status -sb; cat one]]",
        )
        result = self.model.wait_for(lambda each: "Go on" in each.prompt and each.results).results[
            0
        ]
        self.assertEqual(result.splitlines(), [f"## bantou/task.{task[:8]}", "?? two", "1"])

    @long
    def test_a_task_lands_once_though_its_host_is_lost_and_returns_during_the_check(self):
        self.with_remote()
        runs, gate = self.root / "runs", self.root / "gate"
        check = f"touch {runs}; until test -e {gate}; do sleep 0.05; done"
        config = {"agents": [member("dev")], "fleet": {"leaseMs": 6000}}
        config |= {"landing": {"check": check}, "sandbox": {"write": [str(self.root)]}}
        a = self.host("a", config).start()
        begin = "The heron [[bash:echo 1 > one; git add one; git commit -qm One; echo 2 > two]]"
        task = a.rpc("task.create", title="Count", description=begin, assignee="dev")["id"]
        a.turns("dev", finished=1)
        a.send("dev", "Go on [[wait:never]]", task=task)
        self.wait_until_asked("Go on")
        b = self.host("b", config).start()
        self.model.script = lambda request: "[[bash:git add -A; git commit -qm Two; bantou submit]]"
        a.kill()
        [capsule] = until(
            lambda: [c for c in b.rpc("capsule.list")["capsules"] if c["stage"] == "review"]
        )
        self.assertIn("The heron", self.asked("Go on")[-1].prompt)

        b.rpc("capsule.review", id=capsule["id"], verdict="approve")
        until(runs.exists)
        a.start()
        gate.touch()
        until(lambda: a.rpc("task.get", id=task)["status"] == "done")
        landed = git(a.root / "repo", "diff", "--name-only", "main", "bantou-integration").split()
        self.assertEqual((landed, len(self.changes("capsule.landed"))), (["one", "two"], 1))
