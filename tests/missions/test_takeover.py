import json
import re
import signal
import threading

from bantou_tx.client import Client
from bantou_tx.missions import teams
from tests.missions.fixture import MissionTestCase, bash, snapshot
from tests.support.git import git, new_repo, write
from tests.support.long import long
from tests.support.waiting import PATIENCE

FILES = {
    "README.md": "# Calc\n",
    "calc.py": "def add(a, b):\n    return a - b\n",
    "tests/__init__.py": "",
    "tests/test_calc.py": (
        "import unittest\nimport calc\n\n\nclass Add(unittest.TestCase):\n"
        "    def test_add(self):\n        self.assertEqual(calc.add(2, 2), 4)\n"
    ),
    ".gitignore": "__pycache__\n",
}
TESTS = "python3 -m unittest discover"
WRONG = "def add(a, b):\n    return a + b + 1000\n"
RIGHT = "def add(a, b):\n    return a + b\n"
SUMS = "def add(a, b):\n    return sum((a, b))\n"


class Team:
    """Scripts the model. `dev` fails the check once, and `dev-2` clashes with it."""

    def __init__(self):
        self.both_at_work = threading.Barrier(2, timeout=PATIENCE)
        self.results = []

    def __call__(self, request):
        name, prompt = request.agent, request.prompt
        self.results += request.results[-1:]
        if name == "lead":
            return self.lead(prompt)
        if name == "reviewer":
            return bash(*re.findall(r"`(bantou capsule approve [^`]+)`", prompt))
        if "capsule_returned" in prompt:
            return self.mend(request, "conflicts" in prompt)
        if request.step == 0:
            self.both_at_work.wait()
        return self.begin(request, name)

    def lead(self, prompt):
        if "A new mission" not in prompt:
            return bash()
        return bash(
            "bantou agents spawn dev",
            "bantou task create Mend add --assign dev",
            "bantou task create Use sum --assign dev-2",
        )

    def edit(self, request, text):
        path = re.search(r"/\S+/worktree/task\.\d", json.dumps(request.body))[0] + "/calc.py"
        read = f"[[tool:Read {json.dumps({'file_path': path})}]]"
        return f"{read}[[tool:Write {json.dumps({'file_path': path, 'content': text})}]]"

    def begin(self, request, name):
        edit = self.edit(request, WRONG if name == "dev" else SUMS)
        if name == "dev":
            return edit + bash("git commit -am Change", "bantou submit")
        # As wanman's guides teach it, and once the first has landed, so that it conflicts.
        made = re.search(r"(\w{8}) +open", "\n".join(request.results))
        create = f"bantou capsule create --branch bantou/{name} --base HEAD --paths calc.py"
        steps = f"[[bash:git commit -am Change]][[bash:{create}]][[bash:bantou capsule mine]]"
        steps += "[[wait:landed]]"
        return edit + steps + bash(f"bantou capsule submit {made and made[1]}")

    def mend(self, request, conflicts):
        merge = "[[bash:git merge bantou-integration]]" if conflicts else "[[wait:killed]]"
        steps = bash(TESTS, "git commit -am Mend", "bantou submit")
        return merge + self.edit(request, SUMS if conflicts else RIGHT) + steps


class Takeover(MissionTestCase):
    def test_a_failing_test_ends_up_passing_through_a_conflict_a_failed_check_and_a_kill(self):
        repo = new_repo(self, FILES, name="my répo")
        git(repo, "branch", "-m", "幹")
        write(repo, {"calc.py": "# staged\n"})
        git(repo, "add", "calc.py")
        write(repo, {"calc.py": "# edited\n", "notes.txt": "untracked\n"})
        write(self.root, {"home/.claude/settings.json": "{}", "home/.ssh/id": "made up"})

        def users_own():
            kept = [(repo / ".git" / name).read_bytes() for name in ("HEAD", "index", "config")]
            home = snapshot(self.root / "home")
            return snapshot(repo, (".git", ".wanman")), kept, git(repo, "rev-parse", "幹"), home

        before = users_own()
        roles = json.loads(teams.BUILT_IN.read_text())
        roles["agents"][2]["runtime"] = "codex"
        self.configure(**roles)
        team = self.model.script = Team()
        workspace = self.workspace_of(repo)

        first = self.spawn("takeover", repo)
        self.wait_until(lambda: "sent back for a check that fails" in self.said, first)
        self.assertIn("$20 in all; where a CLI gives no price", self.said)
        self.assertIn("The check fails on the code as it is", self.said)
        self.assertIn("The check runs code that the agents wrote", self.said)
        with Client(re.search(r"dashboard is at (\S+)/", self.said)[1]) as client:
            self.assertEqual(len(client.task_list()["tasks"]), 2)
        first.send_signal(signal.SIGKILL)
        first.wait()
        self.model.release("killed")
        team.both_at_work = threading.Barrier(1)

        second = self.spawn("takeover", repo)
        self.wait_until(lambda: "has landed" in self.said, second)
        self.model.release("landed")
        said = self.ends_with(0, second)

        self.assertIn("(carrying on)", said)
        self.assertIn("sent back for a conflict", said)
        self.assertEqual(git(repo, "show", "bantou-integration:calc.py"), SUMS.strip())
        self.assertEqual((workspace / "worktree/reviewer.review/calc.py").read_text(), SUMS)
        self.assertEqual(users_own(), before)
        self.assertEqual(git(repo, "status", "--porcelain"), "MM calc.py\n?? notes.txt")
        self.assertEqual([each for each in team.results if "Denied" in each], [])
        self.assertTrue(any("Ran 1 test" in each and "OK" in each for each in team.results))
        self.assertEqual(list((workspace / "home/dev").glob(".ssh")), [])
        self.assertNotIn("Traceback", (repo / ".wanman/daemon.log").read_text())
        report = (repo / ".wanman/deliverables/report.md").read_text()
        self.assertRegex(report, r"\| Use sum \| merged \| dev-2 \| reviewer \|")
        self.assertRegex(report, r"\| dev \| \d+ \| \$")

        whole, calls = snapshot(repo), len(self.model.requests)
        self.bantou(0, "takeover", repo, "--dry-run")
        self.assertEqual(snapshot(repo), whole)
        self.bantou(0, "takeover", repo)
        self.assertEqual(len(self.model.requests), calls)
        write(workspace, {"worktree/dev/draft.txt": "uncommitted"})
        self.assertIn("dev has uncommitted files (draft.txt)", self.bantou(3, "takeover", repo))

    @long
    def test_what_is_wrong_is_reported_before_anything_is_written(self):
        repo, empty = new_repo(self, FILES), self.root / "empty"
        git(self.root, "init", empty)
        before = snapshot(repo), snapshot(empty)
        for arguments, words in (
            ([self.root / "absent"], "is not a directory"),
            ([self.project], "is not the checkout of a git repository"),
            ([empty], "has no commit"),
            ([repo / "tests"], "is not a repository, but a part of"),
            ([repo, "--budget", "0"], "budget must be a number above 0"),
            ([repo, "--push"], "has no remote origin"),
        ):
            self.assertIn(words, self.bantou(1, "takeover", *arguments))
        self.configure({"claude": "no-such-cli"})
        self.assertIn("cannot find no-such-cli", self.bantou(1, "takeover", repo))
        self.configure({"env": {}, "codexArgs": []})
        for runtime in ("claude", "codex"):
            said = self.bantou(1, "takeover", repo, "--runtime", runtime)
            self.assertIn(f"{runtime} is not logged in", said)
        self.configure({"claude": self.script("echo '2.1.199 (Claude Code)'")})
        self.assertIn("2.1.199 is older than", self.bantou(1, "takeover", repo))
        self.assertEqual((snapshot(repo), snapshot(empty)), before)
        self.assertEqual([*self.project.iterdir(), *repo.glob(".wanman")], [])
