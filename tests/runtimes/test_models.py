"""What comes with the model that a CLI really runs: its tools and its modes."""

import json
import subprocess
from types import SimpleNamespace

from bantou_tx.runtimes.events import ToolCall, Trouble
from tests.runtimes.fixture import RuntimeTestCase
from tests.support.cache import Tokens
from tests.support.clis import CODEX, clean_env
from tests.support.waiting import eventually, is_alive


class ClaudeModeTests(RuntimeTestCase):
    runtime = "claude"

    def write(self):
        arguments = {"file_path": str(self.cwd / "a.txt"), "content": "a"}
        return f"[[tool:Write {json.dumps(arguments)}]]"

    async def test_an_agent_cannot_shut_itself_into_plan_mode(self):
        self.config["permissionMode"] = "acceptEdits"
        prompt = f"[[tool:EnterPlanMode {{}}]] {self.write()}"
        finished = await self.unattended(await self.started(), prompt)
        self.assertEqual(finished.denied, ())
        self.assertTrue((self.cwd / "a.txt").exists())

    async def test_with_a_model_that_has_no_auto_mode_it_still_edits_and_says_so(self):
        self.config["permissionMode"] = "auto"
        finished = await self.unattended(await self.started(model="claude-haiku-4-5"), self.write())
        self.assertEqual(finished.denied, ())
        self.assertTrue((self.cwd / "a.txt").exists())
        [trouble] = [event for event in self.events if isinstance(event, Trouble)]
        self.assertIn("no `auto` mode with claude-haiku-4-5", trouble.text)

    async def test_an_auto_mode_that_denies_unasked_says_so(self):
        self.config["permissionMode"] = "auto"
        finished = await self.unattended(await self.started(), "[[bash:python3 -c pass]]")
        self.assertEqual(finished.ending, "exhausted", "another try would repeat its work")
        [trouble] = [event for event in self.events if isinstance(event, Trouble)]
        self.assertIn("denies commands unasked", trouble.text)


class CodexModelTests(RuntimeTestCase):
    runtime = "codex"

    async def model_of(self, resume=None, **changes):
        session = await self.started(resume, **changes)
        await self.turn(session, "hello")
        await session.stop()
        return session.id, self.model.requests[-1].model

    async def test_a_tier_is_a_model_that_codex_lists_even_in_a_session_of_a_retired_one(self):
        argv = [CODEX, "debug", "models", "--bundled"]
        said = subprocess.run(argv, env=clean_env(self.home), capture_output=True, check=True)
        models = json.loads(said.stdout)["models"]
        current = {m["slug"] for m in models if m["visibility"] == "list" and not m["upgrade"]}
        old, _ = await self.model_of(model="gpt-5.4")
        _, standard = await self.model_of(old, model="standard")
        _, high = await self.model_of(model="high")
        self.assertLessEqual({standard, high}, current)
        self.assertNotEqual(standard, high)

    async def test_the_model_in_its_own_settings_stands_for_each_tier(self):
        self.config["codexArgs"] += ["-c", 'model="their-own"']
        self.assertEqual((await self.model_of(model="high"))[1], "their-own")

    async def test_it_has_no_subagents(self):
        call = {"task_name": "helper", "message": "Help me."}
        prompt = f"[[tool:collaboration/spawn_agent {json.dumps(call)}]]"
        await self.turn(await self.started(), prompt)
        self.assertNotIn("spawn_agent", json.dumps(self.model.requests[0].body["input"][0]))
        self.assertEqual([request.step for request in self.model.requests], [0, 1])

    async def test_a_command_from_a_script_is_seen_and_ends_with_an_interrupt(self):
        self.config["codexSandbox"] = "danger-full-access"
        session = await self.started()
        arguments = json.dumps({"cmd": self.sleeper("scripted")})
        turn = self.begin(session, f"[[js:await tools.exec_command({arguments})]]")
        self.assertEqual((await turn.first(ToolCall)).tool, "Bash")
        pid = await self.pid_of("scripted")
        session.interrupt()
        self.assertEqual((await turn.finished).ending, "interrupted")
        await eventually(lambda: not is_alive(pid))

    async def test_what_a_resumed_thread_tells_of_its_past_is_not_counted_again(self):
        self.config["codexSandbox"] = "danger-full-access"
        self.model.cache = SimpleNamespace(charge=lambda request: Tokens(300_000, 0, 0))
        session = await self.started(model="gpt-5.5")
        await self.turn(session, "[[bash:true]]")
        await session.stop()
        self.model.cache = None
        await self.turn(await self.started(session.id, model="gpt-5.5"), "again")
        counted = sum(spend.input_tokens for turn in self.turns for spend in turn.spends)
        self.assertEqual(counted, self.model.input_tokens)

    async def test_a_resumed_thread_is_not_given_the_same_instructions_again(self):
        id, _ = await self.model_of()
        await self.model_of(id)
        self.assertEqual(self.model.requests[-1].system.count("You are the first role."), 1)
