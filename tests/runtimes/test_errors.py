"""Whose fault each of the APIs' errors is, as the real CLIs pass it on."""

import json

from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.runtimes import session as sessions
from bantou_tx.runtimes.claude import output
from bantou_tx.runtimes.registry import RUNTIMES
from bantou_tx.runtimes.wire import Json
from tests.runtimes.fixture import MemberTestCase, RuntimeTestCase
from tests.support.clis import opencode_config
from tests.support.model import Reply
from tests.support.programs import needs

ON_BOTH = [
    ("usage_limit", 402, "billing_error", "Payment is due."),
    ("usage_limit", 400, None, "You have reached your specified workspace API usage limits."),
    ("account_refused", 400, None, "This organization has been disabled."),
    ("account_refused", 403, "permission_error", "Request not allowed"),
    ("overloaded", 408, None, "Request timed out"),
    ("overloaded", 400, None, "stream disconnected before completion: idle timeout"),
    ("overloaded", 429, None, "Slow down"),
    ("overloaded", 529, None, "Overloaded"),
    ("unusable", 407, None, "Proxy authentication required"),
    ("unusable", 400, None, "tools.3.custom.input_schema: JSON schema is invalid"),
    ("rejected", 413, "request_too_large", "Request exceeds the maximum size"),
    ("rejected", 400, None, "Output blocked by content filtering policy"),
    ("failed", 400, None, "Something new"),
]


class ErrorTests:
    async def test_each_error_is_put_down_to_its_cause(self):
        self.config["env"]["CLAUDE_CODE_MAX_RETRIES"] = "0"
        session = await self.started()
        for ending, status, kind, text in ON_BOTH + self.its_own:
            reply = Reply(text, status=status, kind=kind, stop=kind)
            self.model.script = lambda request, reply=reply: reply
            finished = await self.turn(session, "hello")
            self.assertEqual(finished.ending, ending, (text, finished))
            self.assertTrue(finished.error)

    async def test_it_does_not_wait_for_ever_for_a_model_that_is_out_of_reach(self):
        self.patch(sessions, "MOST_RETRIES", 0)
        nowhere = "http://127.0.0.1:1"
        self.config["env"]["ANTHROPIC_BASE_URL"] = nowhere
        self.config["codexArgs"] += ["-c", f'model_providers.stand-in.base_url="{nowhere}"']
        self.config["env"]["OPENCODE_CONFIG_CONTENT"] = json.dumps(opencode_config(nowhere))
        finished = await self.turn(await self.started(), "hello")
        self.assertEqual((finished.ending, self.turns[-1].spends), ("overloaded", ()))

    async def test_a_version_that_is_too_old_is_refused_before_any_prompt(self):
        self.patch(RUNTIMES[self.runtime], "oldest", "99.0.0")
        failure = await self.runtimes.session(self.launch(), None).start()
        self.assertEqual(failure.ending, "unusable")
        self.assertRegex(failure.error, rf"Version [\d.]+ of {self.runtime} is too old.* 99\.0\.0")


class ClaudeErrorTests(ErrorTests, RuntimeTestCase):
    runtime = "claude"
    its_own = [  # noqa: RUF012
        ("usage_limit", 400, None, "Your credit balance is too low to access the Anthropic API."),
        (
            "account_refused",
            403,
            "permission_error",
            "OAuth authentication is currently not allowed for this organization.",
        ),
        ("rejected", 400, None, "messages.1.content.0: Invalid `signature` in `thinking` block"),
        (
            "rejected",
            400,
            None,
            "`tool_use` ids were found without `tool_result` blocks immediately after",
        ),
        ("rejected", 200, "refusal", "No."),
        ("rejected", 400, None, "prompt is too long: 250000 tokens > 200000 maximum"),
        ("unusable", 404, "not_found_error", "model: claude-gone"),
    ]

    async def test_a_claude_from_before_its_flags_is_called_too_old(self):
        self.script("sys.exit(\"error: unknown option '--system-prompt-snapshot'\")")
        failure = await self.runtimes.session(self.launch(), None).start()
        self.assertEqual(failure.ending, "unusable")
        self.assertIn("npm install -g @anthropic-ai/claude-code", failure.error)

    async def test_a_limit_of_turns_is_the_prompts_own(self):
        self.config |= {"extraArgs": ["--max-turns", "1"], "allowedTools": ["Bash"]}
        finished = await self.turn(await self.started(), "[[bash:true]] [[loop]]")
        self.assertEqual(finished.ending, "exhausted")


class CodexErrorTests(ErrorTests, RuntimeTestCase):
    runtime = "codex"
    its_own = [  # noqa: RUF012
        ("usage_limit", 429, "insufficient_quota", "You exceeded your current quota"),
        ("usage_limit", 400, "billing_hard_limit_reached", "Billing hard limit has been reached"),
        ("unusable", 400, "model_not_found", "The requested model 'gpt-5.4' does not exist."),
        ("unusable", 400, None, "The 'gpt-5.4' model is not supported when using Codex."),
        ("rejected", 400, "invalid_prompt", "It was flagged as violating our usage policy"),
        ("rejected", 400, "invalid_encrypted_content", "It could not be verified."),
        ("rejected", 400, "cyber_policy", "It was flagged."),
        ("rejected", 400, "context_length_exceeded", "Your input exceeds the context window."),
    ]

    async def test_a_prompt_over_its_limit_is_the_prompts_own_and_spares_the_session(self):
        session = await self.started()
        self.assertEqual((await self.turn(session, "x " * 600_000)).ending, "exhausted")
        self.assertEqual((await self.turn(session, "short")).ending, "completed")


@needs("opencode")
class OpenCodeErrorTests(ErrorTests, MemberTestCase):
    runtime = "opencode"
    its_own = [  # noqa: RUF012
        ("usage_limit", 429, None, "You exceeded your current quota"),
        ("rejected", 200, "refusal", "No."),
        ("unusable", 404, "not_found_error", "model: claude-gone"),
    ]


class NamedErrorTests(SynchronousTestCase):
    """Those that take a real account or a managed machine to draw."""

    def ending(self, api_error="", **result):
        return output.finished(Json({"is_error": True, **result}), api_error).ending

    def test_an_accounts_errors_are_the_accounts(self):
        for name in ("cloud_credential_error", "account_on_hold", "verification_required"):
            self.assertEqual(self.ending(name), "account_refused")

    def test_no_refusal_to_start_is_put_down_to_a_message(self):
        for reason, ending in {
            "org_pin_mismatch": "account_refused",
            "gateway_signin_required": "account_refused",
            "consumer_terms_accept_on_web": "account_refused",
            "cli_version_too_old": "unusable",
            "config_file_invalid": "unusable",
            "one_of_next_year": "unusable",
            "session_held_by_background": "session_lost",
        }.items():
            self.assertEqual(self.ending(startup_failure_reason=reason), ending)
