import base64
import json
import time
from datetime import UTC, datetime

from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.config.schema import Settings
from bantou_tx.runtimes import registry
from bantou_tx.runtimes.launch import Launch
from bantou_tx.runtimes.runtime import Setup
from tests.support.store import scratch

SETTINGS, AUTH, CODEX_SETTINGS = ".claude/settings.json", ".codex/auth.json", ".codex/config.toml"
TOKEN = {"CLAUDE_CODE_OAUTH_TOKEN": "made-up"}
HELPER = '{"apiKeyHelper": "echo made-up"}'
# The runtime, variables and files beside a login, whether it is billed, and what displaces it.
CASES = [
    ("claude", {}, {}, False, None),
    ("claude", TOKEN, {}, False, None),
    ("claude", {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_USE_VERTEX": "0"}, {}, False, None),
    ("claude", {"ANTHROPIC_AUTH_TOKEN": "none"}, {}, False, None),
    ("claude", {}, {SETTINGS: "{broken"}, False, None),
    ("claude", {"ANTHROPIC_API_KEY": "k", **TOKEN}, {}, True, "ANTHROPIC_API_KEY"),
    ("claude", {"CLAUDE_CODE_USE_BEDROCK": "1"}, {}, True, "CLAUDE_CODE_USE_BEDROCK"),
    ("claude", {}, {SETTINGS: '{"env": {"CLAUDE_CODE_USE_VERTEX": 1}}'}, True, "CLAUDE_CODE_USE_V"),
    ("claude", TOKEN, {SETTINGS: HELPER}, True, "apiKeyHelper in"),
    ("claude", {}, {f"project/{SETTINGS}": HELPER}, True, None),
    (
        "claude",
        {},
        {".claude/.credentials.json": "{}", ".claude.json": '{"primaryApiKey": "k"}'},
        True,
        None,
    ),
    ("codex", {}, {}, False, None),
    ("codex", {}, {AUTH: "{}", CODEX_SETTINGS: 'model_provider = "ollama"'}, False, None),
    ("codex", {"CODEX_API_KEY": "k"}, {}, True, "CODEX_API_KEY"),
    ("codex", {}, {AUTH: '{"auth_mode": "apikey", "OPENAI_API_KEY": "k"}'}, True, None),
    ("codex", {}, {AUTH: '{"OPENAI_API_KEY": "k", "tokens": {"id_token": "t"}}'}, True, None),
    ("codex", {}, {CODEX_SETTINGS: 'model_provider = "azure"'}, True, None),
]


def write(home, files):
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)


def log_in(home):
    """Made-up subscriptions, which both CLIs accept."""
    expires = int(time.time()) + 30 * 86400
    claude = {"accessToken": "made-up", "expiresAt": expires * 1000, "scopes": ["user:inference"]}
    claims = base64.urlsafe_b64encode(json.dumps({"exp": expires}).encode()).decode().rstrip("=")
    tokens = dict.fromkeys(("id_token", "access_token", "refresh_token"), f"e30.{claims}.made-up")
    codex = {"tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()}
    claude_file = json.dumps({"claudeAiOauth": claude})
    write(home, {".claude/.credentials.json": claude_file, AUTH: json.dumps(codex)})


class BillingTests(SynchronousTestCase):
    def test_what_is_billed_and_what_displaces_a_login(self):
        for case in CASES:
            runtime, variables, files, is_billed, key = case
            home = scratch(self)
            log_in(home)
            write(home, files)
            env = {"HOME": str(home), **variables}
            places = {"cwd": home / "project", "log_dir": home}
            launch = Launch(
                runtime=runtime, settings=Settings(), owner="", env=env, system_prompt="", **places
            )
            self.assertEqual(registry.is_billed(launch), is_billed, case)
            said = registry.displacement(runtime, Setup.of(launch))
            self.assertEqual(said and said[: len(key or "?")], key, case)

    def test_a_key_displaces_nothing_where_there_is_no_login(self):
        env = {"ANTHROPIC_API_KEY": "k", "OPENAI_API_KEY": "k"}
        for runtime in "claude", "codex":
            self.assertIsNone(
                registry.displacement(runtime, Setup(Settings(), env, scratch(self), True))
            )
