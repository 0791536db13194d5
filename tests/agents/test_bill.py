"""What keeps the bill low, on each runtime, as the stand-in model's cache prices it."""

import json
from types import SimpleNamespace

from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.agents.compaction import Compaction
from tests.support.cache import PromptCache, Tokens
from tests.support.daemon import DaemonTestCase, member
from tests.support.git import new_repo
from tests.support.long import long
from tests.support.waiting import until


class BillTests:
    runtime: str

    def team(self, *members, **config):
        self.model.cache = PromptCache()
        agents = [each | {"runtime": self.runtime} for each in members]
        return self.start(
            {"agents": agents, "session": {"permissionMode": None}, **config}, movable_clock=True
        )

    def ask(self, agent, text):
        self.daemon.settled(self.daemon.send(agent, text))
        return self.model.requests[-1]

    def test_another_role_reads_the_cache_and_so_does_a_session_after_a_commit_and_a_restart(self):
        members = member("dev", "idle_cached"), member("qa")
        daemon = self.team(*members, gitRoot=str(new_repo(self)))
        before = self.ask("dev", "[[bash:touch new && git add . && git commit -m New]] [[say:ok]]")
        other = self.ask("qa", "hello")
        self.assertEqual(other.agent, "qa")
        self.assertGreater(other.tokens.read, 0.75 * sum(other.tokens))
        daemon.stop()
        daemon.start()
        self.assertGreaterEqual(self.ask("dev", "again").tokens.read, sum(before.tokens))

    def test_the_daemons_tools_are_left_to_a_search_unless_the_config_loads_them(self):
        self.team(member("dev"), member("qa", loadTools=["task_create"]))
        for agent, is_described in (("dev", False), ("qa", True)):
            body = self.ask(agent, "hello").body
            tools = [tool for tool in body.get("tools", ()) if not tool.get("defer_loading")]
            self.assertEqual("task_create" in json.dumps(tools or body["input"][0]), is_described)
        self.ask("dev", self.found_and_called)
        [task] = self.daemon.rpc("task.list")["tasks"]
        self.assertEqual((task["title"], task["createdBy"]), ("found", "dev"))

    def test_a_long_session_is_compacted_within_its_turn_and_keeps_its_role(self):
        daemon = self.team(member("lead", "idle_cached", systemPrompt="Lead well."))
        self.ask("lead", "short")
        self.model.cache = SimpleNamespace(charge=lambda request: Tokens(61_000, 0, 0))
        self.model.script = lambda r: (
            "[[say:<summary>So far.</summary>]]" if r.prompts[2:] else None
        )
        turn = daemon.settled(daemon.send("lead", "[[say:planned]]"))
        self.assertEqual((turn["result"], len(self.model.requests)), ("planned", 3))
        self.model.cache = self.model.script = None
        after = self.ask("lead", "go on")
        self.assertNotIn("echo: [normal", json.dumps(after.body))
        self.assertIn("Lead well.", after.system)
        [line] = daemon.rpc("usage.summary")["lines"]
        self.assertEqual(line["inputTokens"], self.model.input_tokens)

    def test_a_summary_that_the_model_cannot_give_is_given_up(self):
        retrying = ["-c", "model_providers.stand-in.stream_max_retries=100"]
        usual = self.new_daemon().config["session"]["codexArgs"]
        daemon = self.team(member("lead", "idle_cached", codexArgs=usual + retrying))
        self.ask("lead", "short")
        self.model.cache = SimpleNamespace(charge=lambda request: Tokens(61_000, 0, 0))
        self.model.script = lambda r: "[[say:ok]]" if "[normal" in r.prompt[:8] else "[[error:503]]"
        number = daemon.send("lead", "long")
        self.model.wait_for(lambda request: request.status == 503)
        daemon.advance(181)
        self.assertEqual(daemon.settled(number)["result"], "ok")


class ClaudeBillTests(BillTests, DaemonTestCase):
    runtime = "claude"
    found_and_called = (
        '[[tool:ToolSearch {"query": "select:mcp__bantou__task_create"}]]'
        '[[tool:mcp__bantou__task_create {"title": "found"}]]'
    )

    def test_an_agents_env_brings_back_what_is_switched_off(self):
        self.team(member("dev"), member("qa", env={"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "0"}))
        has_memory = ["MEMORY.md" in self.ask(name, "hello").system for name in ("dev", "qa")]
        self.assertEqual(has_memory, [False, True])

    def test_a_role_that_a_rules_file_would_alter_or_hide_stays_in_the_system_prompt(self):
        roles = {
            "plain": {},
            "mentions": {"systemPrompt": "Ask @README.md first."},
            "long": {"systemPrompt": "Be careful. " * 400},
            "bare": {"extraArgs": ["--setting-sources", "project"]},
        }
        self.team(*(member(name, **more) for name, more in roles.items()))
        for name in roles:
            request = self.ask(name, "hello")
            self.assertEqual(request.agent, name)
            is_in_system = f"You are {name}." in json.dumps(request.body["system"])
            self.assertEqual(is_in_system, name != "plain")

    def test_a_project_that_hides_rules_files_cannot_hide_the_role(self):
        hiding = json.dumps({"claudeMdExcludes": ["**/.claude/rules/**"]})
        self.team(member("dev"), gitRoot=str(new_repo(self, {".claude/settings.json": hiding})))
        self.assertEqual(self.ask("dev", "hello").agent, "dev")

    def test_a_lead_that_mistypes_an_assignee_is_told(self):
        self.team(member("lead"))
        self.ask("lead", "[[bash:bantou task create Paint --assign developer]]")
        self.model.wait_for("Nobody in the team has that name")

    def test_a_lead_is_woken_once_for_all_its_tasks_and_at_once_for_one_that_is_stuck(self):
        def script(request):
            if request.agent == "lead":
                creating = (f"bantou task create {each} --assign dev" for each in titles)
                return f"[[bash:{'; '.join(creating)}]]" if "plan" in request.prompt else ""
            id = request.prompt.partition("is about task ")[2][:8]
            if '"title":"stuck"' in request.prompt:
                return f"[[bash:bantou task update {id} --status blocked]]"
            gate = "[[wait:last]]" * ('"title":"last"' in request.prompt)
            return f"{gate} [[bash:bantou task done {id} finished]]"

        titles = ("first", "second", "stuck", "third", "last")
        daemon, self.model.script = self.team(member("lead", "idle_cached"), member("dev")), script
        daemon.send("lead", "plan")
        self.model.wait_for('"title":"last"')
        daemon.turns("lead", finished=2)
        self.model.release("last")
        until(lambda: len(daemon.turns("lead", finished=3)) == 3)
        _, stuck, over = (r.prompt for r in self.model.requests if r.agent == "lead" and not r.step)
        self.assertRegex(stuck, '(?s)"stuck", is blocked.*"first", is done.*"second", is done')
        self.assertRegex(stuck + over, '(?s)"third", is done. finished.*"last", is done')


@long
class CodexBillTests(BillTests, DaemonTestCase):
    runtime = "codex"
    found_and_called = (
        "[[js:const found = ALL_TOOLS.find((each) => each.name.endsWith('task_create'));"
        " await tools[found.name]({title: 'found'})]]"
    )


class CompactionTests(SynchronousTestCase):
    def due(self, sizes, limit=100, succeeds=True):
        compaction, found = Compaction(), []
        for size in sizes:
            if compaction.is_due("session", size, limit):
                found.append(size)
                if succeeds:
                    compaction.done()
        return found

    def test_one_that_has_failed_is_tried_again(self):
        self.assertEqual(self.due([120, 121], succeeds=False), [120, 121])

    def test_it_is_due_at_the_limit_unless_that_is_zero(self):
        self.assertEqual(self.due([99, 100, 20, 101]), [100, 101])
        self.assertEqual(self.due([99, 100], limit=0), [])

    def test_what_no_summary_shortens_is_not_compacted_after_each_turn(self):
        self.assertEqual(self.due([120, 121, 130, 241, 242, 20, 100]), [120, 242, 100])
        self.assertEqual(self.due([150, 151, 10, 110]), [150, 110])
