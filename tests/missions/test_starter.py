"""The team that `bantou init` writes, and the project's own virtualenv."""

import json
import re
import subprocess
import venv

from bantou_tx.missions import plan, starter
from bantou_tx.missions.options import Options
from bantou_tx.workspace.guides import STARTER_GUIDES
from tests.missions.fixture import MissionTestCase, bash, snapshot
from tests.missions.test_plan import NODE
from tests.support.daemon import BIN, ROOT, merged
from tests.support.git import commit, git, new_repo, write
from tests.support.waiting import PATIENCE, until

FILES = {
    ".gitignore": "__pycache__\n.venv\n",
    "lib/calc.py": "ANSWER = 41\n",
    "lib/old.py": "",
    "tests/test_calc.py": (
        "import unittest\nimport calc, dependency\n\n\nclass Answer(unittest.TestCase):\n"
        "    def test_it(self):\n        self.assertEqual(calc.ANSWER, 42)\n"
    ),
}
CHECK = ".venv/bin/python -m unittest discover -s tests"


def make_virtualenv(path, checkout):
    """With a dependency, its script, and an editable install of the checkout's `lib/`."""
    venv.create(path, symlinks=True)
    (packages,) = path.glob("lib/*/site-packages")
    write(packages, {"dependency.py": "", "__editable__.calc.pth": f"{checkout}/lib\n"})
    write(path, {"bin/installer": f"#!{path}/bin/python\nimport sys\nprint(sys.prefix)\n"})
    (path / "bin/installer").chmod(0o755)
    return packages


class Starter(MissionTestCase):
    def setUp(self):
        super().setUp()
        self.repo = new_repo(self, FILES)
        make_virtualenv(self.repo / ".venv", self.repo)
        self.env["PYTHONDONTWRITEBYTECODE"] = "1"

    def init(self):
        options = {"cwd": self.repo, "env": self.env, "timeout": PATIENCE}
        subprocess.run([BIN / "bantou", "init"], check=True, capture_output=True, **options)
        return json.loads((self.repo / "agents.json").read_text())

    def run_team(self):
        config, daemon = self.init(), self.new_daemon(env=self.env)
        del daemon.config["workspace"]
        daemon.config_path = self.repo / "agents.json"
        daemon.workspace = self.workspace_of(self.repo)
        daemon.config = merged(config, daemon.config)
        daemon.configure({})
        return daemon.start()

    def planned(self, **options):
        return plan.for_takeover(str(self.repo), None, Options.of(**options), self.env).config

    def test_a_capsule_is_reviewed_checked_on_its_own_code_and_lands(self):
        def team(request):
            if request.agent == "reviewer":
                return bash(*re.findall(r"`(bantou capsule approve [^`]+)`", request.prompt))
            return None if "[[bash" in request.prompt else bash()

        self.model.script = team
        daemon = self.run_team()
        mend = bash("echo 'ANSWER = 42' > lib/calc.py", "git commit -am Mend", CHECK)
        self.assertFalse(daemon.settled(daemon.send("dev", mend)).get("denied"))
        self.assertIn("OK", self.model.requests[-1].results[-1])
        fields = {"ownerAgent": "dev", "branch": "bantou/dev", "baseCommit": "main"}
        fields |= {"goal": "Mend", "allowedPaths": ["lib/calc.py"], "acceptance": "It passes"}
        id = daemon.rpc("capsule.create", **fields)["id"]
        daemon.rpc("capsule.update", id=id, status="in_review")
        until(lambda: daemon.rpc("capsule.get", id=id)["status"] == "merged", "the landing")
        self.assertEqual(git(self.repo, "show", "bantou-integration:lib/calc.py"), "ANSWER = 42")

    def test_the_roles_have_the_missions_guides_unless_the_project_has_its_own(self):
        write(self.repo, {"agents/dev/AGENT.md": "The project's guide."})
        write(self.repo, {".wanman/agents.json": "{}", ".wanman/agents/ceo/AGENT.md": "wanman's"})
        daemon = self.run_team()
        self.assertNotIn(str(ROOT / "bantou_tx"), (self.repo / "agents.json").read_text())
        lead = (STARTER_GUIDES / "lead/AGENT.md").read_text()
        for name, guide in (("ceo", lead), ("dev", "The project's guide.")):
            daemon.settled(daemon.send(name, "[[say:ok]]"))
            self.assertIn(guide.strip(), self.model.requests[-1].system)

    def test_a_folder_of_a_monorepo_with_tests_of_its_own_is_the_git_root(self):
        commit(self.repo, {"apps/web/Makefile": "test:\n", "team/notes.md": ""})
        made = [
            starter.document(self.repo / each, "claude", self.env) for each in ("apps/web", "team")
        ]
        found = [(each["gitRoot"], each["landing"]["check"]) for each in made]
        self.assertEqual(
            found, [(str(self.repo / "apps/web"), "make test"), (str(self.repo), CHECK)]
        )

    def test_init_and_takeover_agree(self):
        self.repo = new_repo(self, {"package.json": NODE, "package-lock.json": "", "a.js": ""})
        written, config = self.init(), self.planned()
        self.assertEqual(written["landing"], {"reviewer": "reviewer", "check": "npm test"})
        self.assertEqual(tuple(written["worktree"]["setup"]), config.worktree.setup)
        self.assertEqual(tuple(written["agents"][1]["commands"]), config.agents[1].commands)

    def test_an_agent_imports_and_installs_in_its_worktree_though_the_users_is_active(self):
        users = self.repo / ".venv"
        self.env |= {"VIRTUAL_ENV": str(users), "PATH": f"{users}/bin:{self.env['PATH']}"}
        before = snapshot(users)
        look = "installer; rm lib/old.py; python -c 'import old'; echo [$VIRTUAL_ENV] $PATH"
        self.configure({"allowedTools": ["Bash"]})
        self.model.script = lambda request: bash(look, "git status --porcelain")
        self.assertIn(f"Check:      {CHECK}", self.bantou(4, "takeover", self.repo, "--loops", "1"))
        said, status = self.model.requests[-1].results
        self.assertIn(f"{self.workspace_of(self.repo)}/worktree/lead/.venv\n", said)
        self.assertIn("No module named 'old'", said)
        self.assertIn("[]", said)
        self.assertNotIn(str(users), said)
        self.assertEqual((status.strip(), snapshot(users)), ("D lib/old.py", before))

    def test_which_virtualenv_serves(self):
        elsewhere = self.root / "elsewhere"
        make_virtualenv(elsewhere, self.repo)
        self.env["VIRTUAL_ENV"] = str(elsewhere)
        self.assertEqual(self.planned().worktree.virtualenv, str(self.repo / ".venv"))
        self.assertEqual(self.planned(check="pytest").worktree.virtualenv, str(self.repo / ".venv"))
        self.repo = new_repo(self, FILES)
        self.assertEqual(self.planned().worktree.virtualenv, str(elsewhere))

    def test_a_virtualenv_without_pytest_leaves_the_check_to_the_projects_tool(self):
        self.repo = new_repo(self, {"a.py": "", "pytest.ini": "", "uv.lock": ""})
        packages = make_virtualenv(self.repo / "venv", self.repo)
        config = self.planned()
        self.assertEqual((config.landing.check, config.worktree.setup), ("uv run pytest", ()))
        (packages / "pytest").mkdir()
        self.assertEqual(self.planned().landing.check, "venv/bin/python -m pytest")

    def test_escalate_reaches_a_missions_lead(self):
        def team(request):
            return "[[wait:never]]" if "A new mission" in request.prompts[-1] else bash()

        self.model.script = team
        self.spawn("takeover", self.repo)
        self.model.wait_for("A new mission", PATIENCE)
        options = {"cwd": self.repo, "env": self.env, "timeout": PATIENCE}
        subprocess.run([BIN / "bantou", "escalate", "Red"], capture_output=True, **options)
        self.model.wait_for("[steer/", PATIENCE)
