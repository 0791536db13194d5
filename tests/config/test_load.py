import json
import subprocess
import sys
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from bantou_tx.config import schema
from bantou_tx.config.load import load
from bantou_tx.errors import StartupError
from tests.config.files import ConfigTestCase, agent, team
from tests.support.git import write


class Finding(ConfigTestCase):
    def test_with_no_file_at_the_default_path_defaults_apply(self):
        loaded = load(None, {"HOME": str(self.home)})
        self.assertEqual(loaded.config, schema.Config(workspace=f"{self.home}/.local/share/bantou"))
        self.assertEqual((loaded.path, loaded.is_team), (None, False))

    def test_the_default_path_is_read_and_wanman_config_outranks_it(self):
        write(self.home, {".config/bantou/config.json": '{"workspace": "/a"}'})
        self.path.write_text('{"workspace": "/b"}')
        environ = {"HOME": str(self.home)}
        self.assertEqual(load(None, environ).config.workspace, "/a")
        environ["WANMAN_CONFIG"] = str(self.path)
        self.assertEqual(load(None, environ).config.workspace, "/b")

    def test_a_named_file_must_exist(self):
        for path, environ in (self.path, {}), (None, {"WANMAN_CONFIG": str(self.path)}):
            error = self.assertRaises(StartupError, load, path, environ)
            self.assertIn(f"{self.path}: cannot read the config: No such file", str(error))

    def test_a_team_has_its_workspace_in_the_data_directory(self):
        loaded = self.load(team())
        self.assertStartsWith(loaded.config.workspace, f"{self.home}/.local/share/bantou/projects/")
        self.assertTrue(loaded.is_team)
        workspace = self.load(team(), XDG_DATA_HOME="/data").config.workspace
        self.assertStartsWith(workspace, "/data/bantou/projects/")

    def test_a_wanman_directory_that_a_daemon_has_used_stays_the_workspace(self):
        for name in ("bantou.db", "daemon.lock.pid"):
            write(self.home, {f".wanman/{name}": ""})
            self.assertEqual(self.load(team()).config.workspace, str(self.home / ".wanman"))
            (self.home / ".wanman" / name).unlink()

    def test_guides_that_were_put_in_the_wanman_directory_are_used_there(self):
        write(self.home, {".wanman/agents/dev/AGENT.md": "Mine.", ".wanman/agents.json": "{}"})
        self.assertEqual(self.load(team()).config.workspace_root, f"{self.home}/.wanman/agents")

    def assertStartsWith(self, text, start):
        self.assertEqual(text[: len(start)], start)

    def test_a_workspace_is_required_and_absolute(self):
        self.assertIn('needs "workspace"', self.refusal({}))
        self.assertIn("absolute path", self.refusal({"workspace": "work"}))
        self.assertEqual(self.load({"workspace": "~/w"}).config.workspace, f"{self.home}/w")

    def test_finding_the_workspace_loads_no_library(self):
        script = "import sys, bantou_tx.config.projects; print(*sys.modules)"
        modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
        self.assertFalse({"msgspec", "twisted"} & set(modules))


class Keys(ConfigTestCase):
    def test_every_key_of_bantou_loads(self):
        session = {
            "claude": "claude-2",
            "permissionMode": "plan",
            "timeoutMs": 5,
            "maxRetries": 0,
            "allowedTools": ["Bash"],
            "disallowedTools": ["Edit"],
            "extraArgs": ["--model", "opus"],
            "capBashSandbox": True,
            "env": {"A": "${B}"},
        }
        broker = {"port": 0, "bind": "0.0.0.0", "discovery": "off", "token": "t"}
        mcp = {"port": 1, "bind": "::1"}
        loaded = self.load({"workspace": "/w", "broker": broker, "mcp": mcp, "session": session})
        self.assertEqual(loaded.warnings, [])
        self.assertEqual(loaded.config.session.env, {"A": "${B}"})
        self.assertEqual(loaded.config.session.extra_args, ("--model", "opus"))
        self.assertEqual(loaded.config.broker, schema.BrokerConfig(**broker))

    def test_a_wanman_file_loads_as_it_is(self):
        keys = {"port": 4000, "dbPath": ":memory:", "workspaceRoot": "./agents", "gitRoot": "."}
        loaded = self.load(team(agent(cron="@daily"), brain={"token": "t"}, **keys))
        config = loaded.config
        self.assertEqual((config.rpc.port, config.db_path), (4000, ""))
        self.assertEqual(config.workspace_root, str(Path.cwd() / "agents"))
        self.assertEqual(config.git_root, str(Path.cwd()))
        self.assertEqual((config.brain.token, loaded.warnings), ("t", []))

    def test_guides_and_skills_beside_a_teams_file_are_found(self):
        write(self.home, {"agents/dev/AGENT.md": "", "skills/a/SKILL.md": ""})
        config = self.load(team()).config
        self.assertEqual(config.role_guides, f"{self.home}/agents")
        self.assertEqual(config.skills, f"{self.home}/skills")
        [warning] = self.load(team(skills="~/skils")).warnings
        self.assertEqual(warning, f"skills names {self.home}/skils, which is not a directory")

    def test_session_is_the_default_of_each_agent(self):
        session = {"timeoutMs": 7, "env": {"A": "1", "B": "1"}, "claude": "~/claude", "warm": {}}
        own = agent("own", timeoutMs=9, env={"B": "2"})
        plain, own = self.load(team(agent(), own, session=session)).config.agents
        self.assertEqual((plain.timeout_ms, plain.claude), (7, f"{self.home}/claude"))
        self.assertEqual((own.timeout_ms, own.env), (9, {"A": "1", "B": "2"}))

    def test_an_unknown_key_warns_with_the_nearest(self):
        warnings = self.load(
            team(agent(evnts=[]), notify={"url": "http://a", "fromat": 1})
        ).warnings
        self.assertEqual(
            [warning.removeprefix(f"{self.path}: ") for warning in warnings],
            [
                'agents["dev"].evnts is not a known key and is ignored; did you mean "events"?',
                'notify.fromat is not a known key and is ignored; did you mean "format"?',
            ],
        )

    def test_session_command_is_fatal_in_bantous_words(self):
        self.assertEqual(
            self.refusal({"workspace": "/w", "session": {"command": "x"}}),
            "config の session.command は廃止。session.claude を使う",
        )

    def test_a_bad_value_names_its_key_and_what_is_allowed(self):
        cases = {
            "broker.port must be an integer from 0 to 65535, not 70000": {
                "broker": {"port": 70000}
            },
            "port must be an integer from 0 to 65535, not true": {"port": True},
            "port and rpc.port are the same": {"port": 1, "rpc": {"port": 2}},
            'discovery must be one of "off", "on", not "auto"': {"broker": {"discovery": "auto"}},
            'timeoutMs must be an integer above 0, not "5s"': {"session": {"timeoutMs": "5s"}},
            "timeoutMs must be a number no larger": {"session": {"timeoutMs": 10**400}},
            "session.env.A must be a string, not a number": {"session": {"env": {"A": 1.1}}},
            "each key of session.env must be a name without =": {"session": {"env": {"A=": ""}}},
            "extraArgs must be a list (each item a string)": {"session": {"extraArgs": "-v -d"}},
            "worktree.setup[1] must be a non-empty string": {"worktree": {"setup": ["a", ""]}},
            "mcp must be an object, not null": {"mcp": None},
            "hooks.ci.secret is missing": {"hooks": {"ci": {}}},
            "goal must be text without NUL": {"goal": "a\0"},
            "landing.outputBranch must be a branch of its own": {
                "landing": {"branch": "team", "outputBranch": "team"}
            },
            'rpc.allow must hold addresses or networks, such as "': {"rpc": {"allow": ["lan"]}},
        }
        for expected, keys in cases.items():
            self.assertIn(expected, self.refusal({"workspace": "/w", **keys}))

    def test_a_bad_agent_is_named_with_its_field(self):
        nameless, modelless = agent(), agent()
        del nameless["name"], modelless["model"]
        cases = {
            'agents["dev"].lifecycle must be one of "24/7", ': agent(lifecycle="daily"),
            'agents["dev"].model is missing': modelless,
            "agents[1].name is missing": nameless,
            'agents["../x"].name must be a name of': agent("../x"),
            'agents["Human"].name is reserved': agent("Human"),
            'agents["CEO"].name is used twice': agent("CEO"),
            'agents["dev"].crons "61 * * * *": bad minute; write five': agent(crons=["61 * * * *"]),
            'agents["dev"].cron "0 0 */31 2 5#5": no date': agent(cron="0 0 */31 2 5#5"),
            'did you mean "Asia/Tokyo"?': agent(timezone="Asia/Tokio"),
            'agents["dev"].share must hold paths relative': agent(share=["../x"]),
            'agents["dev"].share may not hold ".codex/auth.json"': agent(
                share=[".codex/auth.json"]
            ),
        }
        for expected, bad in cases.items():
            self.assertIn(expected, self.refusal(team(agent("ceo"), bad)))

    def test_an_error_does_not_repeat_a_secret(self):
        for keys in {"broker": {"token": 31337}}, {"notify": "31337"}, {"notify": {"url": "31337"}}:
            self.assertNotIn("31337", self.refusal({"workspace": "/w", **keys}))

    def test_any_value_anywhere_loads_or_is_refused_in_one_line(self):
        sections = (
            schema.Config,
            schema.AgentConfig,
            schema.SessionConfig,
            schema.BrokerConfig,
            schema.Hook,
        )
        keys = st.sampled_from([key for kind in sections for key in kind.__struct_encode_fields__])
        values = st.recursive(
            st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
            lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=2),
            max_leaves=4,
        )

        @settings(max_examples=200, deadline=None, derandomize=True, database=None)
        @given(keys, values)
        def survives(key, value):
            for document in team() | {key: value}, team(agent() | {key: value}):
                try:
                    self.load(json.dumps(document))
                except StartupError as error:
                    self.assertEqual(len(str(error).splitlines()), 1)

        survives()


class Sandbox(ConfigTestCase):
    def test_an_agents_lists_add_to_those_at_the_top_and_its_other_keys_replace_them(self):
        top = {"mode": "on", "read": ["~/a"], "ports": [5432], "hosts": ["a.test"]}
        own = {"read": ["/b"], "hosts": ["*"]}
        [loaded] = self.load(team(agent(sandbox=own), sandbox=top)).config.agents
        expected = schema.SandboxConfig("on", (f"{self.home}/a", "/b"), (), (5432,), ("*",))
        self.assertEqual(loaded.sandbox, expected)

    def test_what_cannot_work_is_refused_by_its_key(self):
        for keys, problem in (
            ({"sandbox": {"read": ["~"]}}, "sandbox.read may not hold your whole home"),
            ({"sandbox": {"hosts": ["https://a.test"]}}, "sandbox.hosts[0] must be a host"),
            ({"sandbox": {"hosts": ["a.test:80"]}}, "sandbox.hosts[0] must be a host"),
            ({"sandbox": {"ports": [80]}}, "sandbox.ports[0] must be an integer from 1024"),
            ({"sandbox": {"ports": [4000]}, "port": 4000}, "sandbox.ports may not hold 4000"),
            ({"mcpServers": {"x": {}}}, "mcpServers.x needs either a command or a url"),
            ({"mcpServers": {"x": {"url": "http://a:b"}}}, "mcpServers.x.url must name a host"),
            ({"mcpServers": {"bantou": {"command": "x"}}}, "mcpServers.bantou is the daemon's"),
        ):
            self.assertIn(problem, self.refusal(team(**keys)))
