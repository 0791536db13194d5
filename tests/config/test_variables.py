import base64
import os
import pwd

from bantou_tx.config import variables
from bantou_tx.config.secrets import child_environment
from tests.config.files import ConfigTestCase, agent, team


class Overrides(ConfigTestCase):
    def test_a_variable_outranks_a_budget_of_none(self):
        document = {"budget": "none"}
        variables.apply(document, {"WANMAN_TOKEN_BUDGET": "6"})
        self.assertEqual(document["budget"], {"perDay": {"tokens": 6}})

    def test_wanmans_variables_outrank_the_file(self):
        config = self.load(
            team(agent(timeoutMs=1), port=1, dbPath="/old"),
            WANMAN_PORT="4000",
            WANMAN_DB="/db",
            WANMAN_WORKSPACE="/Agents",
            WANMAN_GIT_ROOT="/repo",
            WANMAN_HEADLESS="1",
            WANMAN_SKILLS="/guides",
            WANMAN_SHARED_SKILLS="/skills",
            WANMAN_SKILL_SNAPSHOTS_DIR="/snapshots",
            WANMAN_TIME_BUDGET_MS="5",
            WANMAN_TOKEN_BUDGET="6",
            WANMAN_AGENT_TOKEN_BUDGET="7",
            WANMAN_CODEX_REASONING_EFFORT="High",
            WANMAN_CODEX_FAST="yes",
            WANMAN_LOG_LEVEL="debug",
            WANMAN_OUTPUT_LANG="ja",
        ).config
        [dev] = config.agents
        self.assertEqual(
            (config.db_path, config.workspace_root, config.git_root, config.role_guides),
            ("/db", "/Agents", "/repo", "/guides"),
        )
        self.assertEqual((config.skills, config.skill_snapshots), ("/skills", "/snapshots"))
        self.assertEqual((config.rpc.port, config.log.level), (4000, "debug"))
        self.assertEqual((config.headless, config.goal_language), (True, True))
        self.assertEqual((dev.timeout_ms, dev.codex_effort, dev.codex_fast), (5, "high", True))
        self.assertEqual(config.budget.per_day.tokens, 6)
        self.assertEqual(config.budget.per_agent_per_day.tokens, 7)

    def test_runtime_and_model_are_forced(self):
        both = team(agent(), agent("x", runtime="codex"))
        models = {"WANMAN_MODEL": "m", "WANMAN_CODEX_MODEL": "c"}
        agents = self.load(both, **models).config.agents
        self.assertEqual([one.model for one in agents], ["m", "c"])
        agents = self.load(both, WANMAN_RUNTIME="codex", **models).config.agents
        self.assertEqual({(one.runtime, one.model) for one in agents}, {("codex", "c")})

    def test_an_acp_agent_needs_its_command_and_takes_no_endpoint(self):
        self.assertIn('needs the key "acp"', self.refusal(team(agent(fallback={"runtime": "acp"}))))
        forced = {"WANMAN_RUNTIME": "acp", "BANTOU_ACP": "'~/my agent' --acp"}
        [one] = self.load(team(agent()), **forced).config.agents
        self.assertEqual((one.runtime, one.acp), ("acp", (f"{self.home}/my agent", "--acp")))
        self.assertIn("BANTOU_ACP: No closing", self.refusal(team(agent()), BANTOU_ACP="'a"))
        for runtime in ("opencode", "gemini"):
            elsewhere = agent(runtime=runtime, baseUrl="http://127.0.0.1:1")
            self.assertIn("for claude alone", self.refusal(team(elsewhere)))
            shared = {"share": [".gemini", ".config"]}
            self.assertIn("itself provides", self.refusal(team(agent(runtime=runtime, **shared))))
            self.load(team(agent(**shared)))

    def test_the_goal_and_the_discovery_port_yield_to_the_file(self):
        environ = {
            "WANMAN_GOAL_B64": base64.b64encode("目標??>>".encode()).decode(),
            "AGENT_MESSENGER_DISCOVERY_PORT": "9",
        }
        config = self.load(team(), **environ).config
        self.assertEqual((config.goal, config.broker.discovery_port), ("目標??>>", 9))
        self.assertEqual(self.load(team(), WANMAN_GOAL="plain", **environ).config.goal, "plain")
        config = self.load(team(goal="own", broker={"discoveryPort": 8}), **environ).config
        self.assertEqual((config.goal, config.broker.discovery_port), ("own", 8))

    def test_a_bad_value_names_its_variable(self):
        for name in "PORT", "RUNTIME", "HEADLESS", "TOKEN_BUDGET", "LOG_LEVEL", "GOAL_B64":
            self.assertIn(f"WANMAN_{name} must be", self.refusal(team(), **{f"WANMAN_{name}": "?"}))

    def test_agents_are_never_run_as_another_user_than_was_asked_for(self):
        self.assertIn('run the daemon as "other"', self.refusal(team(), WANMAN_AGENT_USER="other"))
        self.assertTrue(self.load(team(), WANMAN_AGENT_USER=pwd.getpwuid(os.geteuid()).pw_name))

    def test_a_variable_without_effect_says_so(self):
        [warning] = self.load(team(), WANMAN_SYNC_URL="http://a").warnings
        self.assertIn("WANMAN_SYNC_URL", warning)


class Secrets(ConfigTestCase):
    def test_a_child_gets_model_credentials_and_no_secret_of_the_daemon(self):
        kept = {
            "USER": "weak",
            "EMPTY": "",
            "ANTHROPIC_API_KEY": "made-up",
            "ANTHROPIC_BASE_URL": "http://127.0.0.1:1000",
        }
        withheld = {
            "LAN": "weak",
            "HOOK": "a-long-signing-secret",
            "HEADER": "Bearer a-long-signing-secret",
            "TOPIC": "a-long-private-topic",
            "NTFY_LOGIN": "me:short",
            "NTFY_WORD": "p@ss",
            "KEY": "other",
            "WANMAN_URL": "http://elsewhere",
            "DB9_TOKEN": "x",
        }
        document = team(
            agent(apiKey="${KEY}"),
            agent("same", apiKey="${ANTHROPIC_API_KEY}"),
            broker={"token": "${LAN}"},
            hooks={"ci": {"secret": "${HOOK}"}},
            notify={
                "url": "http://${NTFY_LOGIN}@127.0.0.1:1000/${TOPIC}",
                "format": "ntfy",
                "answers": "http://me:p%40ss@127.0.0.1:1000/answers",
            },
        )
        config = self.load(document, **kept, **withheld).config
        self.assertEqual(child_environment(config, kept | withheld), kept)
