import msgspec
from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import Config
from bantou_tx.runtimes.logins import LOGIN_SECONDS, Login, Logins
from bantou_tx.runtimes.registry import account, model_for
from tests.runtimes.fixture import RuntimeTestCase
from tests.support.waiting import eventually


class LoginTests(RuntimeTestCase):
    def logins(self, **variables):
        env = self.launch().env | {"PATH": str(self.root), "HTTPS_PROXY": self.model.url}
        self.env = env | variables
        session = {key: value for key, value in self.config.items() if key != "env"}
        self.live = LiveConfig(msgspec.convert({"session": session}, Config), self.env)
        return Logins(self.runner, self.live)

    async def test_a_key_counts_as_a_login(self):
        logins = self.logins()
        claude, codex, github = await logins.providers()
        self.assertEqual([claude.status, codex.status], ["authenticated"] * 2)
        missing = "gh: No such file or directory"
        self.assertEqual(github, Login("github", "unauthenticated", error=missing))
        self.assertNotIn("made-up", account(self.launch()))

    async def test_the_clis_say_whether_they_have_a_login(self):
        logins = self.logins(ANTHROPIC_API_KEY="", OPENAI_API_KEY="")
        self.assertEqual(
            [login.status for login in await logins.providers()], ["unauthenticated"] * 3
        )
        (self.home / ".claude").mkdir(exist_ok=True)
        login = {"accessToken": "made-up", "expiresAt": 2**42, "scopes": ["user:inference"]}
        path = self.home / ".claude/.credentials.json"
        path.write_bytes(msgspec.json.encode({"claudeAiOauth": login}))
        self.assertEqual((await logins.providers())[0].status, "authenticated")
        self.assertEqual(account(self.launch(env=self.env)), f"claude login in {path.parent}")

    async def test_claudes_login_shows_its_link_and_is_ended_after_five_minutes(self):
        logins = self.logins(ANTHROPIC_API_KEY="")
        self.assertEqual(logins.status("claude"), Login("claude", "unauthenticated"))
        login = await logins.start("claude")
        self.assertEqual(login.status, "pending")
        self.assertIn("/oauth/authorize?", login.login_url)
        self.assertEqual(await logins.start("claude"), login)
        self.clock.advance(LOGIN_SECONDS)
        self.assertEqual(logins.status("claude").status, "error")

    async def test_a_pasted_code_finishes_a_login(self):
        self.script(
            "print('visit https://example.com/login', flush=True); sys.exit(input() != 'c#1')"
        )
        logins = self.logins()
        await logins.start("claude")
        self.assertEqual(await logins.start("claude", "c#1"), Login("claude", "authenticated"))

    async def test_a_device_login_shows_its_code(self):
        self.script(r"""
            print("\x1b[94mhttps://example.com/codex/device\x1b[0m", flush=True)
            print("\x1b[94mABCD-EFGH1\x1b[0m", flush=True)
            while not os.path.exists(os.environ["HOME"] + "/refused"):
                time.sleep(0.01)
            sys.exit("the code has expired")
        """)
        self.config["codex"] = self.config["claude"]
        logins = self.logins()
        shown = Login("codex", "pending", "https://example.com/codex/device", "ABCD-EFGH1")
        self.assertEqual(await logins.start("codex"), shown)
        (self.home / "refused").touch()
        await eventually(lambda: logins.status("codex").status == "error")
        self.assertIn("the code has expired", logins.status("codex").error)


class TierTests(SynchronousTestCase):
    def test_a_tier_has_a_default_and_a_name_stands_for_itself(self):
        self.assertEqual(model_for("claude", "high", {}), "opus")
        self.assertEqual(model_for("claude", "standard", {}), "sonnet")
        self.assertEqual(model_for("claude", "haiku", {"WANMAN_STANDARD_MODEL": "x"}), "haiku")
        self.assertEqual(model_for("codex", "haiku", {"WANMAN_STANDARD_MODEL": "x"}), "x")
        self.assertEqual(model_for("codex", "opus", {}), "high")

    def test_the_most_specific_variable_wins(self):
        environ = {}
        for scope in ("", "CODEX_", "HIGH_", "CODEX_HIGH_"):
            environ[f"WANMAN_{scope}MODEL"] = f"{scope}choice"
            self.assertEqual(model_for("codex", "high", environ), f"{scope}choice")
