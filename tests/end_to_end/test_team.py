import re

from tests.support.daemon import DaemonTestCase, member
from tests.support.git import git, new_repo
from tests.support.model import Reply
from tests.support.waiting import until


class TeamTests(DaemonTestCase):
    def work(self, request):
        """Each writes a file, commits it and submits it, with only the default permissions."""
        name = request.api
        if approval := re.search(r"`bantou (capsule approve [^`]+)`", request.prompt):
            return f"[[bash:wanman {approval[1]}]]"
        if name == "claude":
            path = self.daemon.workspace / "worktree/task.1/claude.txt"
            edit = Reply(tool="Write", input={"file_path": str(path), "content": "design"})
        else:
            edit = Reply(bash="echo built > codex.txt")
        steps = [
            edit,
            Reply(bash=f"git add {name}.txt"),
            Reply(bash=f"git commit -m 'Work of {name}'"),
            Reply(bash="wanman submit"),
        ]
        if name == "claude" and not any("[steer/" in prompt for prompt in request.prompts):
            return Reply("thinking", wait="never")
        if name == "codex" and len(request.prompts) == 1 and request.step == 2:
            return Reply("thinking", wait="never")
        return steps[request.step] if request.step < len(steps) else Reply("done")

    def test_claude_and_codex_pass_a_task_on_through_a_steer_and_a_kill(self):
        repo = new_repo(self)
        (repo / "README.md").write_text("the user's own edit")
        agents = [member(name, runtime=name) for name in ("claude", "codex")]
        agents.append(member("reviewer"))
        self.model.script = self.work
        config = {"agents": agents, "gitRoot": str(repo), "session": {"permissionMode": "auto"}}
        daemon = self.start(config)
        design = daemon.rpc("task.create", title="Design", assignee="claude")["id"]
        build = daemon.rpc("task.create", title="Build", assignee="codex", dependsOn=[design])["id"]

        self.model.wait_for("Design")
        self.assertEqual(daemon.turns("codex"), [])
        self.assertEqual(daemon.cli("send", "claude", "get on with it", "--steer").returncode, 0)
        self.model.wait_for(lambda request: request.api == "codex" and request.step == 2)
        daemon.kill()
        daemon.start()
        until(lambda: daemon.rpc("task.get", id=build)["status"] == "done")

        landed = git(repo, "log", "--no-merges", "--format=%s", "main..bantou-integration")
        self.assertEqual(landed.splitlines(), ["Work of codex", "Work of claude"])
        self.assertEqual(daemon.outcomes("claude")[0], "steered")
        self.assertEqual(daemon.outcomes("codex", finished=2), ["cut_off", "completed"])
        self.assertEqual([turn for turn in daemon.turns() if turn.get("denied")], [])
        self.assertEqual(git(repo, "status", "--porcelain"), "M README.md")

        until(lambda: all(turn.get("finishedAt") for turn in daemon.turns()))
        cost = daemon.rpc("usage.landed")
        built, designed = (task["spent"] for task in cost["tasks"])
        reviews = [turn["usd"] for turn in daemon.turns("reviewer")]
        own = sum(turn.get("usd") or 0 for turn in daemon.turns("claude"))
        self.assertAlmostEqual(designed["usd"] + built["usd"], own + sum(reviews))
        self.assertEqual((designed["unpricedTokens"], built["unpricedTokens"] > 0), (0, True))
        told = r"2 tasks landed.*\n +Its own .* \$[\d.]+, and [\d,]+ tokens that have no price"
        self.assertRegex(daemon.cli("usage").stdout, f"(?s)read from the cache.*{told}")
        self.assertRegex(daemon.cli("usage", "--landed").stdout, r"\+ no price +Build\n.* Design\n")
