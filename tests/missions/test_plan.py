import json
import shutil

from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.agents.guards import budgets, holds, ledger
from bantou_tx.agents.turns import Turn
from bantou_tx.config.schema import Budget, Limit
from bantou_tx.missions import plan, teams
from bantou_tx.missions.options import Options
from bantou_tx.runtimes.events import Spend
from bantou_tx.times import DAY
from tests.support.git import ISOLATED, git, new_repo
from tests.support.store import RuleTestCase, scratch

NODE = json.dumps({"scripts": {"test": "vitest"}, "devDependencies": {"vitest": "1"}})
MAKEFILE = "test: deps\n\t./check\n"


class Plans(SynchronousTestCase):
    def plan(self, repo, goal=None, **options):
        env = ISOLATED | {"HOME": str(scratch(self))}
        return plan.for_takeover(str(repo), goal, Options.of(**options), env)

    def test_the_test_command_follows_the_main_language(self):
        for files, command in (
            ({"go.mod": "", "a.go": "", "Makefile": MAKEFILE}, "go test ./..."),
            ({"Cargo.toml": "[workspace]", "a.rs": ""}, "cargo test --workspace"),
            ({"package.json": NODE, "pnpm-lock.yaml": "", "a.ts": ""}, "pnpm test"),
            (
                {"package.json": NODE, "a.js": "", "a.py": "", "b.py": "", "conftest.py": ""},
                "python3 -m pytest",
            ),
            ({"pyproject.toml": "[tool.pytest]", "uv.lock": "", "a.py": ""}, "uv run pytest"),
            ({"tests/test_a.py": "import unittest"}, "python3 -m unittest discover -s tests"),
            ({"test_a.py": "def test_a(): ..."}, "python3 -m pytest"),
            ({"pom.xml": "", "mvnw": "", "A.java": ""}, "./mvnw test"),
            ({"a.c": "", "Makefile": MAKEFILE}, "make test"),
            ({"package.json": "{broken", "a.js": ""}, ""),
        ):
            self.assertEqual(self.plan(new_repo(self, files)).config.landing.check, command)

    def test_the_mission_and_the_team_fit_the_repository(self):
        roadmap = "# Plans\n- [x] Parse\n- [ ] Export to CSV\n- [ ] Import\n"
        files = {
            "package.json": NODE,
            "package-lock.json": "",
            "a.js": "",
            "docs/ROADMAP.md": roadmap,
        }
        planned = self.plan(new_repo(self, files))
        config = planned.config
        self.assertIn("roadmap: Export to CSV; Import.", config.goal)
        self.assertEqual([a.name for a in config.agents], ["lead", "dev", "reviewer", "writer"])
        self.assertEqual(config.worktree.setup, ("npm ci",))
        self.assertEqual(config.agents[1].commands, ("npm test",))
        self.assertEqual((config.agents[1].permission_mode, planned.loaded.warnings), (None, []))

    def test_the_options_outrank_what_was_found(self):
        options = {"check": "make && ./t $X", "worker_url": "http://127.0.0.1:1", "budget": 2}
        config = self.plan(new_repo(self), "Mend it", worker_model="small", **options).config
        lead, dev, _ = config.agents
        self.assertEqual((config.goal, config.budget.total), ("Mend it", Limit(2)))
        self.assertEqual((lead.base_url, dev.model, dev.commands), ("", "small", ("make",)))

    def test_a_copy_of_the_team_can_rename_every_role(self):
        copy = shutil.copytree(teams.BUILT_IN.parent, scratch(self) / "team") / "agents.json"
        copy.write_text(copy.read_text().replace('"lead"', '"chief"'))
        planned = self.plan(new_repo(self), config=copy)
        self.assertEqual((planned.lead, planned.loaded.warnings), ("chief", []))
        self.assertEqual(planned.config.role_guides, str(copy.with_name("agents")))

    def test_a_branch_of_the_users_may_have_our_name(self):
        repo = new_repo(self)
        git(repo, "branch", "-m", "bantou")
        git(repo, "branch", self.plan(repo).config.worktree.branch_prefix + "dev")
        self.assertEqual(len(git(repo, "branch").splitlines()), 2)


class TotalBudget(RuleTestCase):
    def test_it_spans_midnight_and_no_new_day_lifts_it(self):
        def spend(tx, turn):
            ledger.charge(tx, Turn(turn, "dev", "codex", None, "", tx.now), [Spend("m", 50, 10)])
            return [hold.scope for hold in budgets.enforce(tx, "dev", None, False)]

        self.do(budgets.change, Budget(total=Limit(usd=1, tokens=100)))
        self.assertEqual(self.do(spend, 1), [])
        self.clock.advance(DAY / 1000)
        self.assertEqual(self.do(spend, 2), [holds.EVERYONE])
        self.clock.advance(DAY / 1000)
        self.assertEqual(self.do(holds.on, [holds.EVERYONE]).reason, "budget")
