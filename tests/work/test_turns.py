"""Tasks on the real CLIs: where their turns run, and in which session."""

import re

from tests.support.daemon import DaemonTestCase, member
from tests.support.git import commit, git, new_repo
from tests.support.long import long
from tests.support.programs import needs
from tests.support.waiting import until

ADD = "echo {0} > {0}.txt; git add -A; git commit -qm Add; bantou submit"


class TurnsTestCase(DaemonTestCase):
    runtime = "claude"

    def team(self, **more):
        self.repo = new_repo(self)
        agents = [member(name, runtime=self.runtime) for name in ("lead", "dev", "ann", "qa")]
        session = {
            "allowedTools": ["Bash"],
            "codexSandbox": "danger-full-access",
            "warm": {"max": 2},
        }
        config = {"agents": agents, "session": session, "gitRoot": str(self.repo)}
        return self.start(config | {"landing": {"reviewer": "qa"}} | more, movable_clock=True)

    def task(self, description, assignee="dev", **more):
        return self.daemon.rpc(
            "task.create", title="Do it", description=description, assignee=assignee, **more
        )["id"]

    def wait_for_status(self, task, status):
        until(lambda: self.daemon.rpc("task.get", id=task)["status"] == status, status)

    def answered(self, text):
        return self.model.wait_for(lambda request: text in request.prompt and request.results)


class OnEachRuntime:
    def test_a_rejected_change_is_reviewed_in_its_tree_and_mended_in_its_session(self):
        daemon, verdicts = self.team(), []

        def script(request):
            if found := re.search(r"`(bantou capsule approve (\w+) [^`]+)`", request.prompt):
                verdicts.extend(request.results[:1])
                is_mended = "qa says" in request.prompt
                verdict = found[1] if is_mended else f"bantou capsule reject {found[2]} 'Add two'"
                return f"[[bash:cat *.txt; {verdict}]]"
            if "is sent back" in request.prompt:
                return f"[[bash:{ADD.format('two')}]]"
            return None

        self.model.script = script
        task = self.task(f"Remember the heron. [[bash:{ADD.format('one')}]]")
        until(lambda: daemon.rpc("capsule.list")["capsules"])
        self.wait_for_status(task, "done")
        self.assertIn("heron", self.answered("is sent back").prompts[0])
        self.assertEqual(
            [re.findall(r"(?m)^(one|two)$", each) for each in verdicts], [["one"], ["one", "two"]]
        )
        self.assertEqual(git(self.repo, "show", "bantou-integration:two.txt"), "two")
        self.assertEqual(len({turn["sessionId"] for turn in daemon.turns("dev")}), 1)

    def test_a_task_keeps_its_files_and_session_through_a_restart_and_a_new_assignee(self):
        daemon = self.team()
        task = self.task("Remember the heron. [[bash:echo draft > draft.txt]]")
        other = self.task("Forget the crane.")
        daemon.turns("dev", finished=2)
        daemon.rpc("task.update", id=task, status="blocked")
        daemon.stop()
        daemon.start()
        daemon.settled(daemon.send("dev", "Aside [[bash:git branch --show-current; ls]]"))
        self.assertRegex(self.answered("Aside").results[0], r"bantou/dev\sREADME.md\s*$")
        daemon.rpc(
            "task.update", id=task, assignee="ann", description="Go on [[bash:cat draft.txt]]"
        )
        taken_over = self.answered("Go on")
        self.assertIn("draft", taken_over.results[0])
        self.assertIn("(in_progress)", taken_over.prompt)
        history = "".join(taken_over.prompts)
        self.assertEqual(
            [word in history for word in ("heron", "crane", "Aside")], [True, False, False]
        )
        daemon.send("dev", "About it [[bash:true]]", task=other)
        self.assertIn("crane", self.answered("About it").prompts[0])


class OnClaude(OnEachRuntime, TurnsTestCase):
    pass


@long
class OnCodex(OnEachRuntime, TurnsTestCase):
    runtime = "codex"


@long
@needs("opencode")
class OnOpenCode(TurnsTestCase):
    runtime = "opencode"
    test_a_task_keeps_its_files_and_session_through_a_restart_and_a_new_assignee = (
        OnEachRuntime.test_a_task_keeps_its_files_and_session_through_a_restart_and_a_new_assignee
    )


class Routing(TurnsTestCase):
    def test_an_agent_that_claims_a_task_in_mid_turn_is_led_to_its_worktree(self):
        daemon = self.team()
        task = self.task("Claimed [[bash:git branch --show-current]]", assignee=None)
        daemon.send("dev", "Take one [[bash:bantou task claim]]")
        self.assertIn("end your turn", self.answered("Take one").results[0])
        self.assertEqual(self.answered("Claimed").results, [f"bantou/task.{task[:8]}"])

    def test_answers_and_steers_reach_the_tasks_session(self):
        daemon = self.team()

        def script(request):
            if "Which colour" in request.prompt and "about task" in request.prompt.split("\n")[0]:
                return "[[bash:bantou send dev Blue]]"
            return "[[bash:true]]" if re.search("Blue|Round|Hurry", request.prompt) else None

        self.model.script = script
        asking = "bantou send lead Which colour; bantou send human --type decision Which shape"
        task = self.task(f"The heron [[bash:{asking}]]")
        self.assertIn("heron", self.answered("Blue").prompts[0])
        daemon.rpc("message.reply", number=daemon.inbox()[0]["number"], text="Round")
        self.assertIn("heron", self.answered("Round").prompts[0])
        daemon.send("dev", "Slowly [[wait:never]]", task=task)
        self.model.wait_for("Slowly")
        daemon.send("dev", "Hurry", priority="steer")
        self.assertIn("heron", self.answered("Hurry").prompts[0])

    def test_giving_a_task_up_ends_its_turn(self):
        daemon = self.team()
        task = self.task("Slowly [[wait:never]]")
        self.model.wait_for("Slowly")
        daemon.rpc("task.update", id=task, status="failed")
        self.assertEqual(daemon.outcomes("dev", finished=1), ["steered"])
        until(lambda: daemon.why("dev")["queued"] == 0)
        self.assertEqual(len(self.model.requests), 1)

    def test_a_message_after_a_squash_merge_and_more_commits_sees_the_new_code(self):
        daemon = self.team(landing={"reviewer": "human"})
        daemon.settled(daemon.send("dev", f"[[bash:{ADD.format('one')}]]"))
        [capsule] = until(
            lambda: [c for c in daemon.rpc("capsule.list")["capsules"] if c["stage"] == "review"]
        )
        daemon.cli("capsule", "approve", capsule["id"])
        daemon.turns("dev", finished=2)
        git(self.repo, "merge", "--squash", "bantou-integration")
        git(self.repo, "commit", "-m", "Squash")
        commit(self.repo, {"one.txt": "the user's"})
        daemon.send("dev", "Look [[bash:cat one.txt]]")
        self.assertEqual(self.answered("Look").results, ["the user's"])

    def test_a_task_whose_branch_the_user_has_checked_out_holds_up_no_other(self):
        daemon = self.team()
        daemon.rpc("agent.pause", agent="dev")
        stuck = self.task("First", assignee=None)
        git(self.repo, "switch", "-c", f"bantou/task.{stuck[:8]}")
        daemon.rpc("task.update", id=stuck, assignee="dev")
        second = self.task('Say "one".\nThen stop.')
        daemon.rpc("task.update", id=second, description="Second [[bash:true]]")
        daemon.rpc("agent.resume", agent="dev")
        self.assertIn('}\n  Say "one".\n  Then stop.\n', self.answered("Second").prompt)
        self.wait_for_status(stuck, "blocked")


class NoTaskIsLeft(TurnsTestCase):
    def test_an_agent_that_stops_short_is_woken_twice_and_then_its_last_words_are_passed_on(self):
        daemon = self.team(gitRoot="")
        self.model.script = lambda request: (
            "[[say:Which colour?]]"
            if "Do it" in request.prompt and "heron" in request.prompts[0]
            else None
        )
        left, finished = self.task("The heron"), self.task("")
        daemon.turns("dev", finished=2)
        daemon.rpc("task.update", id=finished, status="done")
        self.assertEqual(daemon.why("dev")["waitsFor"], "reminder")
        daemon.advance(59)
        daemon.turns("dev", finished=3)
        daemon.advance(59)
        daemon.turns("dev", finished=4)
        daemon.advance(59)
        self.wait_for_status(left, "blocked")
        [notice] = daemon.inbox()
        self.assertIn("The last words of dev: Which colour?", notice["payload"])
        daemon.advance(600)
        self.assertEqual(len(daemon.turns("dev")), 4)

        for number, (task, status) in enumerate([(left, "in_progress"), (finished, "assigned")]):
            daemon.rpc("task.update", id=task, status=status)
            self.assertEqual(daemon.turns("dev", finished=5 + number)[-1]["task"], task)

    def test_a_reviewer_that_gives_no_verdict_is_woken_twice_and_then_the_operator_is_told(self):
        daemon = self.team()
        self.model.script = lambda request: "[[say:Looks fine]]" if request.agent == "qa" else None
        self.task(f"[[bash:{ADD.format('one')}]]")
        for count in (1, 2, 3):
            daemon.turns("qa", finished=count)
            daemon.turns("dev", finished=1)
            daemon.advance(59)
        [notice] = until(daemon.inbox)
        self.assertRegex(notice["payload"], "no verdict.*Looks fine")
        self.assertEqual([len(daemon.turns(name)) for name in ("dev", "qa")], [1, 3])
