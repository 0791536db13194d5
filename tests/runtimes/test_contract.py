"""What every runtime must do, shown on the real CLIs."""

import json
import os
import signal
import stat
import time
import uuid

from bantou_tx import times
from bantou_tx.runtimes.events import (
    Finished,
    Notice,
    PermissionRequest,
    Started,
    Text,
    ToolCall,
    ToolResult,
    Usage,
)
from bantou_tx.runtimes.registry import read_events
from tests.runtimes.fixture import MemberTestCase, RuntimeTestCase
from tests.support.clis import CLAUDE_KEY, CODEX_KEY
from tests.support.programs import needs
from tests.support.waiting import eventually, is_alive


class Contract:
    def ask_first(self):
        """Has a command that `needs_approval` wait for an answer."""

    def bad_flag(self):
        self.config |= {"extraArgs": ["--no-such-flag"], "codexArgs": ["--no-such-flag"]}
        return "--no-such-flag"

    def assert_spent_what_was_served(self):
        spends = [spend for turn in self.turns for spend in turn.spends]
        spent = sum(s.input_tokens for s in spends), sum(s.output_tokens for s in spends)
        self.assertEqual(spent, (self.model.input_tokens, self.model.output_tokens))

    async def test_starting_calls_no_model_and_leaves_no_log(self):
        session = await self.started()
        self.assertTrue(session.alive)
        self.assertEqual(os.getsid(session.process.pid), session.process.pid)
        await session.stop()
        self.assertFalse(session.alive or is_alive(session.process.pid))
        self.assertEqual(self.model.requests, [])
        self.assertFalse(session.launch.log_dir.exists())

    async def test_a_turn_is_told_in_events_and_read_back_from_its_log(self):
        session = await self.started()
        turn = self.begin(session, "[[bash:echo 'こんにちは']] [[say:Done.]]")
        self.assertEqual(await turn.finished, Finished("completed", "Done."))
        self.assertEqual((await turn.first(Started)).session_id, session.id)
        call, result, text = told = turn.all(ToolCall | ToolResult | Text)
        self.assertEqual((call.tool, call.input), ("Bash", {"command": "echo 'こんにちは'"}))
        self.assertEqual((result.id, result.text.strip()), (call.id, "こんにちは"))
        self.assertEqual(text, Text("Done."))
        with self.log(session).open("rb") as lines:
            stored = list(read_events(self.runtime, [b"\xff{", b"[1]", *lines]))
        stored = [event for event in stored if not isinstance(event, Started | Notice)]
        self.assertEqual(stored, [*told, Finished("completed", "Done.")])

    async def test_each_turn_has_a_heading_in_a_private_log(self):
        session = await self.started()
        await self.turn(session, "one")
        offset = session.log_size
        await self.turn(session, "two")
        log, moment = self.log(session), times.to_iso(times.now(self.clock))
        heading = f"# {moment} mode={{}} session={session.id}\n"
        self.assertTrue(log.read_text().startswith(heading.format("new")))
        self.assertTrue(log.read_bytes()[offset:].decode().startswith(heading.format("resume")))
        self.assertEqual(
            [stat.S_IMODE(p.stat().st_mode) for p in (log, log.parent)], [0o600, 0o700]
        )

    async def test_a_key_that_the_agent_prints_stays_out_of_the_log(self):
        (self.cwd / "keys").write_text(f"<{CLAUDE_KEY} {CODEX_KEY}>")
        session = await self.started()
        await self.turn(session, "[[bash:cat keys]]")
        self.assertIn("<[hidden] [hidden]>", self.log(session).read_text())
        self.assertNotIn("made-up", self.log(session).read_text())

    async def test_a_prompt_is_only_text(self):
        (self.cwd / "notes.txt").write_text("the contents of the file")
        session = await self.started()
        prompts = ["first", "/clear", "-h @notes.txt", "長" * 200_000]
        for prompt in prompts:
            self.assertEqual((await self.turn(session, prompt)).ending, "completed")
        self.assertEqual(self.model.requests[-1].prompts, prompts)
        self.assertNotIn("the contents of the file", json.dumps(self.model.requests[-1].body))

    async def test_a_resumed_session_has_its_history_and_the_new_system_prompt(self):
        first = await self.started()
        await self.turn(first, "one")
        self.assertIn("the first role", self.model.requests[-1].system)
        await first.stop()
        for prompt in ("two", "three"):
            session = await self.started(first.id, system_prompt="You are the second role.")
            await self.turn(session, prompt)
            await session.stop()
            self.assertEqual(self.model.requests[-1].system.count("the second role"), 1)
        self.assertEqual(self.model.requests[-1].prompts, ["one", "two", "three"])
        self.assertEqual(self.log(first).read_text().count(" mode=new "), 1)

    async def test_a_session_that_cannot_be_resumed_is_lost(self):
        for session_id in (str(uuid.uuid4()), "not-a-uuid", "../--help"):
            session = self.runtimes.session(self.launch(), session_id)
            self.assertEqual((await session.start()).ending, "session_lost", session_id)
            self.assertFalse(session.alive)

    async def test_an_interrupt_ends_the_command_and_keeps_the_session(self):
        self.config["allowedTools"] = ["Bash"]
        session = await self.started()
        session.interrupt()
        turn = self.begin(session, f"[[bash:{self.sleeper('command')}]]")
        pid = await self.pid_of("command")
        session.interrupt()
        self.assertEqual((await turn.finished).ending, "interrupted")
        await eventually(lambda: not is_alive(pid))
        self.assertEqual(await self.turn(session, "[[say:Next.]]"), Finished("completed", "Next."))
        self.assertIn("sleep 300", self.model.requests[-1].prompts[0])

    async def test_an_interrupt_straight_after_the_prompt_is_not_missed(self):
        session = await self.started()
        for _ in range(5):
            turn = self.begin(session, "[[wait:for ever]]")
            session.interrupt()
            self.assertEqual((await turn.finished).ending, "interrupted")
        self.assertEqual(await self.turn(session, "[[say:Next.]]"), Finished("completed", "Next."))

    async def test_usage_adds_up_through_warm_turns_interrupts_and_resumes(self):
        session = await self.started()
        await self.turn(session, "[[bash:echo]] [[bash:echo]]")
        await self.turn(session, "warm")
        turn = self.begin(session, "[[bash:echo]] [[wait:interrupt]]")
        await self.stalled(session, "wait:interrupt")
        session.interrupt()
        await turn.finished
        await session.stop()
        session = await self.started(session.id)
        await self.turn(session, "[[error:429]] [[resets:1900000000]] [[header:retry-after=3600]]")
        await self.turn(session, "resumed")
        self.assert_spent_what_was_served()

    async def test_a_killed_turn_has_crashed_and_is_counted_once(self):
        session = await self.started()
        await self.turn(session, "first")
        turn = self.begin(session, "[[bash:echo]] [[wait:kill]]")
        await self.stalled(session, "wait:kill")
        os.kill(session.process.pid, signal.SIGKILL)
        finished = await turn.finished
        self.assertEqual((finished.ending, finished.exit_code), ("crashed", -signal.SIGKILL))
        await self.turn(await self.started(session.id), "after")
        self.assert_spent_what_was_served()

    async def test_usage_is_told_while_a_turn_loops_on_tools(self):
        session = await self.started()
        turn = self.begin(session, "[[bash:echo]] [[loop]]")
        await eventually(lambda: turn.spends and turn.spends[0].input_tokens >= 300)
        self.assertEqual(bool(turn.spends[0].usd), self.has_prices)
        await session.stop()
        self.assertEqual((await turn.finished).ending, "interrupted")

    async def test_an_allowed_command_runs_and_a_denied_one_does_not(self):
        self.ask_first()
        session = await self.started()
        for name, allow in (("allowed", True), ("denied", False)):
            turn = self.begin(session, self.needs_approval(f"touch {name}"))
            request = await turn.first(PermissionRequest)
            self.assertEqual((request.tool, request.input["command"]), ("Bash", f"touch {name}"))
            session.answer(request.id, allow, "Use the other file.")
            session.answer(request.id, True, "")
            finished = await turn.finished
            self.assertEqual(finished.ending, "completed")
            self.assertEqual((self.cwd / name).exists(), allow)
        self.assertEqual([call.input["command"] for call in finished.denied], ["touch denied"])
        self.assertIn("Use the other file.", json.dumps(self.model.requests[-1].body))

    async def test_a_turn_that_waits_for_an_answer_can_be_interrupted(self):
        self.ask_first()
        session = await self.started()
        turn = self.begin(session, self.needs_approval("touch late"))
        request = await turn.first(PermissionRequest)
        session.interrupt()
        session.answer(request.id, True, "")
        self.assertEqual((await turn.finished).ending, "interrupted")
        self.assertEqual((await self.turn(session, "next")).ending, "completed")
        self.assertFalse((self.cwd / "late").exists())

    async def test_a_usage_limit_says_when_it_resets(self):
        self.subscribe()
        reset = int(time.time()) + 3 * 3600
        finished = await self.turn(await self.started(), f"[[error:429]] [[resets:{reset}]]")
        self.assertEqual((finished.ending, finished.resets_at), ("usage_limit", reset * 1000))
        self.assertEqual(len(self.model.requests), 1)

    async def test_a_refused_key_is_not_retried_for_long(self):
        self.config["codexArgs"] += ["-c", "model_providers.stand-in.stream_max_retries=10"]
        session = await self.started()
        self.assertEqual((await self.turn(session, "[[error:401]]")).ending, "logged_out")
        self.assertLessEqual(len(self.model.requests), 6)
        self.assertEqual((await self.turn(session, "mended")).ending, "completed")

    async def test_a_missing_program_or_a_bad_flag_is_named(self):
        complaint = self.bad_flag()
        failure = await self.runtimes.session(self.launch(), None).start()
        self.assertEqual(failure.ending, "exited")
        self.assertIn(complaint, failure.error)
        self.config[self.runtime] = "no-such-program"
        failure = await self.runtimes.session(self.launch(), None).start()
        self.assertEqual(failure.ending, "cannot_start")
        self.assertEqual(failure.error, "no-such-program: No such file or directory")

    async def test_a_stopped_session_leaves_nothing_behind(self):
        self.config |= {"allowedTools": ["Bash"], "codexSandbox": "danger-full-access"}
        session = await self.started()
        detach = f"(setsid {self.sleeper('detached')} >/dev/null 2>&1 &)"
        turn = self.begin(session, f"[[bash:{detach}; {self.sleeper('command')}]]")
        pids = [await self.pid_of("detached"), await self.pid_of("command"), session.process.pid]
        await session.stop()
        self.assertEqual(list(filter(is_alive, pids)), [])
        self.assertEqual((await turn.finished).ending, "interrupted")

    async def stalled(self, session, text):
        """Waits until the CLI has passed on the start of the reply, which no event tells."""
        await self.requested(text, step=1)
        await eventually(lambda: session._spends()[0].input_tokens == self.turn_input(text))

    def turn_input(self, text):
        return sum(r.input_tokens for r in self.model.requests if text in r.prompt)


@needs("opencode")
class OpenCodeTests(Contract, MemberTestCase):
    runtime = "opencode"
    has_prices = True

    def ask_first(self):
        self.config["acpPermissions"] = "ask"

    def needs_approval(self, command):
        return f"[[bash:{command}]]"

    def subscribe(self):
        pass

    def bad_flag(self):
        """It takes no flags from the config, and this is what its user can get wrong."""
        self.config["env"]["OPENCODE_CONFIG_CONTENT"] = '{"model": 5}'
        return "model"


class ClaudeTests(Contract, RuntimeTestCase):
    runtime = "claude"
    has_prices = True

    def needs_approval(self, command):
        return f"[[bash:{command}]]"

    def subscribe(self):
        self.config["env"] |= {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "made-up"}

    async def test_a_question_gets_the_message_as_its_answer(self):
        options = [{"label": label, "description": label} for label in ("Red", "Blue")]
        question = {"question": "Which?", "header": "Hue", "options": options, "multiSelect": False}
        session = await self.started()
        turn = self.begin(
            session, f"[[tool:AskUserQuestion {json.dumps({'questions': [question]})}]]"
        )
        session.answer((await turn.first(PermissionRequest)).id, True, "Green, please")
        await turn.finished
        self.assertIn("Green, please", self.model.requests[-1].results[0])

    async def test_the_settings_reach_claude_and_extra_arguments_win(self):
        self.config |= {
            "permissionMode": "dontAsk",
            "allowedTools": ["Bash(touch allowed)"],
            "disallowedTools": ["Write"],
            "extraArgs": ["--model", "claude-haiku-4-5", "--append-system-prompt", "Be terse."],
        }
        finished = await self.turn(
            await self.started(), "[[bash:touch allowed]] [[bash:touch not]]"
        )
        self.assertEqual(os.listdir(self.cwd), ["allowed"])
        self.assertEqual([call.input["command"] for call in finished.denied], ["touch not"])
        request = self.model.requests[-1]
        self.assertIn("haiku", request.model)
        self.assertIn("Be terse.", request.system)
        self.assertIn("the first role", request.system)
        init = next(line for line in self.log_lines() if line.get("subtype") == "init")
        for tool in ("Write", "SendMessage", "ListAgents", "CronCreate", "ScheduleWakeup"):
            self.assertNotIn(tool, init["tools"])

    async def test_a_session_goes_on_after_a_login_has_replaced_the_key(self):
        first = await self.started()
        await self.turn(first, "one")
        await first.stop()
        self.log_in()
        await self.turn(await self.started(first.id), "two")
        self.assertEqual(self.model.requests[-1].prompts, ["one", "two"])

    async def test_with_a_login_tokens_are_told_between_readings_of_the_price(self):
        self.log_in()
        turn = self.begin(await self.started(), "[[bash:echo]] " * 3 + "[[wait:end]]")
        await eventually(lambda: turn.spends and turn.spends[0].input_tokens >= 300)
        self.assertTrue(turn.spends[0].usd)
        self.model.release("end")
        await turn.finished
        self.assert_spent_what_was_served()

    def log_in(self):
        self.config["env"] |= {"HTTPS_PROXY": self.model.url, "NO_PROXY": "127.0.0.1"}
        del self.config["env"]["ANTHROPIC_API_KEY"]
        login = {"accessToken": "made-up", "refreshToken": "made-up", "expiresAt": 2**42}
        login |= {"scopes": ["user:inference", "user:profile"], "subscriptionType": "max"}
        account = {"accountUuid": str(uuid.uuid4()), "organizationUuid": str(uuid.uuid4())}
        (self.home / ".claude").mkdir(exist_ok=True)
        (self.home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": login}))
        (self.home / ".claude.json").write_text(json.dumps({"oauthAccount": account}))

    async def test_a_subagents_spending_is_told_during_the_turn(self):
        task = {"description": "work", "prompt": "go on", "subagent_type": "general-purpose"}
        self.model.script = lambda r: "[[bash:echo]] [[loop]]" if r.prompt == "go on" else None
        turn = self.begin(await self.started(), f"[[tool:Agent {json.dumps(task)}]]")
        await eventually(lambda: sum(spend.input_tokens for spend in turn.spends) >= 400)
        self.assertGreater(len(turn.all(Usage)), 1)

    async def test_without_a_login_it_is_logged_out(self):
        del self.config["env"]["ANTHROPIC_API_KEY"]
        self.assertEqual((await self.turn(await self.started(), "hello")).ending, "logged_out")

    def log_lines(self):
        (log,) = (self.root / "logs").iterdir()
        return [json.loads(line) for line in log.read_text().splitlines()[1:]]


class CodexTests(Contract, RuntimeTestCase):
    runtime = "codex"
    has_prices = False

    def needs_approval(self, command):
        call = {"cmd": command, "sandbox_permissions": "require_escalated", "justification": "?"}
        return f"[[tool:exec_command {json.dumps(call)}]]"

    def subscribe(self):
        pass

    def use_the_built_in_provider(self):
        self.config["codexArgs"] += ["-c", 'model_provider="openai"']
        self.config["codexArgs"] += ["-c", f'openai_base_url="{self.model.url}/v1"']

    async def test_the_settings_reach_codex(self):
        self.config |= {"codexEffort": "xhigh", "codexFast": True, "codexSandbox": "read-only"}
        finished = await self.unattended(await self.started(model="gpt-5.5"), "[[bash:touch not]]")
        self.assertEqual(os.listdir(self.cwd), [])
        self.assertEqual([call.input["command"] for call in finished.denied], ["touch not"])
        body = self.model.requests[-1].body
        self.assertEqual(body["reasoning"]["effort"], "xhigh")
        self.assertEqual(body["service_tier"], "priority")

    async def test_a_key_in_the_environment_is_used_and_not_stored(self):
        self.use_the_built_in_provider()
        await self.turn(await self.started(), "hello")
        self.assertEqual(self.model.requests[-1].auth, f"Bearer {CODEX_KEY}")
        self.assertFalse((self.home / ".codex" / "auth.json").exists())

    async def test_without_a_login_it_is_logged_out(self):
        self.use_the_built_in_provider()
        del self.config["env"]["OPENAI_API_KEY"]
        failure = await self.runtimes.session(self.launch(), None).start()
        self.assertEqual(failure.ending, "logged_out")
