"""How a takeover ends is what git and the check say, whatever its agents claim."""

import re

from tests.missions.fixture import MissionTestCase, bash
from tests.support.git import commit, git, new_repo


def complete(request):
    return re.search(r"`(bantou initiative update [^`]+)`", request.prompt)[1]


class Truth(MissionTestCase):
    def setUp(self):
        super().setUp()
        self.repo = new_repo(self, {"a.txt": "wrong\n"})

    def takeover(self, code, *more, check="grep right a.txt"):
        return self.bantou(code, "takeover", self.repo, "--check", check, *more)

    def report(self):
        return (self.repo / ".wanman/deliverables/report.md").read_text()

    def test_a_check_that_cannot_run_is_refused_before_anything_is_spent(self):
        for check in ("no-such-tool test", "python3 -m no_such_runner"):
            self.assertRegex(
                self.takeover(1, check=check), r"(?s)no.such.*cannot run.*worktree.setup"
            )
        self.assertEqual((self.model.requests, git(self.repo, "branch")), ([], "* main"))

    def test_a_task_that_is_called_done_without_a_commit_does_not_end_it(self):
        def team(request):
            if "A new mission" in request.prompt:
                return bash("bantou task create Mend --assign dev", complete(request))
            task = request.agent == "dev" and re.search(r"about task (\w+)", request.prompt)[1]
            return bash("echo right > a.txt", f"bantou task done {task}") if task else bash()

        self.model.script = team
        self.assertRegex(self.takeover(3), r"Stuck: .* is blocked \(dev\)")
        refusals = {
            text for each in self.model.requests for text in each.results if "not done" in text
        }
        self.assertIn("uncommitted files (a.txt)", refusals.pop())

    def test_it_is_not_done_while_the_check_fails_and_a_later_run_starts_from_the_users_code(self):
        self.model.script = lambda request: bash(complete(request))
        self.assertRegex(self.takeover(3), "Stuck: .*bantou-integration fails the check")
        self.assertIn("fails the check", self.model.requests[-1].prompt)
        commit(self.repo, {"a.txt": "right\n"})
        self.model.script = lambda request: bash("cat a.txt", complete(request))
        self.assertIn("The check passes", self.takeover(0, "--goal", "Look again"))
        self.assertEqual(self.model.requests[-1].results[0], "right")

    def test_an_unanswered_question_is_the_reason_and_denied_commands_are_listed(self):
        asks = bash("bantou send human --type decision 'Which licence?'", "cargo publish")
        self.model.script = lambda request: asks if "A new mission" in request.prompt else bash()
        said = self.takeover(3)
        self.assertRegex(said, r"Stuck: lead waits for your answer to message \d+: Which licence\?")
        self.assertIn("## Denied\n\n- lead, Bash: cargo publish", self.report())
