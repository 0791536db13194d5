"""What an agent and a check get from the user, alike with and without the sandbox."""

import json
import sys

from tests.runtimes.test_team import chatgpt_login
from tests.sandbox.fixture import RUNTIMES, TeamTestCase
from tests.support.daemon import member
from tests.support.git import commit, git, write
from tests.support.long import long
from tests.support.model import StandInModel
from tests.support.programs import needs
from tests.support.waiting import until

NO_KEYS = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY")
PYTHON = f"python{sys.version_info[0]}.{sys.version_info[1]}"
MCP_SERVER = """
import json, os, sys
for line in sys.stdin:
    asked = json.loads(line)
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "shelf", "version": "1"}},
        "tools/list": {"tools": [{"name": "look", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": sys.argv[1] + os.environ["WHAT"]}]},
    }.get(asked.get("method"))
    reply = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **reply}), flush=True)
"""


@needs("bwrap")
class InTheSandbox(TeamTestCase):
    mode = "on"

    def team(self, config=None, **more):
        daemon = super().team({"sandbox": {"mode": self.mode}, **(config or {})}, **more)
        if self.mode == "off":
            daemon.configure(
                {"session": {"permissionMode": "acceptEdits", "allowedTools": ["Bash"]}}
            )
        return daemon

    def program(self, path, text):
        write(self.home, {path: text})
        (self.home / path).chmod(0o755)
        return self.home / path

    def doctor(self):
        report = json.loads(self.daemon.cli("doctor", "--json").stdout)["findings"]
        return "\n".join("{status} {check}: {text}".format(**each) for each in report)

    def log_in(self, access="made-up-login"):
        login = {"accessToken": access, "refreshToken": "made-up", "expiresAt": 2**42}
        login |= {"scopes": ["user:inference"], "subscriptionType": "max"}
        write(
            self.home, {"new": json.dumps({"claudeAiOauth": login}), ".claude/settings.json": "{}"}
        )
        (self.home / "new").replace(self.home / ".claude/.credentials.json")
        write(self.home, {".codex/auth.json": json.dumps(chatgpt_login())})

    def test_the_users_ignores_and_identity_hold(self):
        settings = (
            '[user]\nname = Private\nemail = p@x\n[includeIf "gitdir:~/src/"]\npath = ~/work.inc\n'
        )
        write(self.home, {".gitconfig": settings, "work.inc": "[user]\nname = At Work\n"})
        write(self.home, {".config/git/ignore": ".env\n", "ignored": ".env\nlocal\n"})
        write(self.repo, {".env": "SECRET=1\n"})
        self.team({"worktree": {"copy": [".env"]}}).start()
        self.assertIn("commits are by At Work <p@x>", self.doctor())
        self.run_as("claude", "test -f .env && touch a && git add -A && git commit -qm One")
        write(self.home, {"work.inc": "[user]\nname = Anew\n[core]\nexcludesFile = ~/ignored\n"})
        self.run_as("claude", "touch b local && git add -A && git commit -qm Two")
        log = git(self.repo, "log", "--format=%an", "--name-only", "main..bantou/claude")
        self.assertEqual(log.split(), ["Anew", "b", "At", "Work", "a"])

    def test_tools_in_the_users_home_are_found(self):
        write(self.home, {f".local/lib/{PYTHON}/site-packages/linter.py": "print('user site')"})
        write(self.home, {".rustup/toolchain": "toolchain\n", "opt/kit/lib/words": "kit\n"})
        self.program(".cargo/bin/compile", "#!/bin/sh\ncat ~/.rustup/toolchain")
        kit = self.program(
            "opt/kit/bin/kit", '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../lib/words"'
        )
        self.program("bin/own", "#!/bin/sh\necho own")
        (self.home / ".local/bin").mkdir()
        (self.home / ".local/bin/kit").symlink_to(kit)
        path = ":".join(str(self.home / each) for each in (".local/bin", ".cargo/bin", "bin"))
        check = f"{sys.base_prefix}/bin/{PYTHON} -m linter && compile && kit && own"
        self.team({"landing": {"check": check}}, env={"PATH": f"{path}:/usr/bin:/bin"}).start()
        for agent in RUNTIMES:
            self.assertEqual(self.run_as(agent, check), "user site\ntoolchain\nkit\nown")
        self.assertIn("user site\ntoolchain\nkit\nown", self.check(check))
        self.assertIn("ok check: it passes", self.doctor())
        self.assertNotIn("doctor", git(self.repo, "worktree", "list"))

    @long
    def test_a_login_by_console_by_helper_or_from_the_settings_serves_the_team(self):
        write(self.home, {"vault/key": "made-up-from-the-helper"})
        from_settings = {"env": {"ANTHROPIC_AUTH_TOKEN": "made-up-from-the-settings"}}
        daemon = self.team(without=NO_KEYS)
        daemon.configure({"agents": daemon.config["agents"][:1]})
        self.assertIn("fail billing", self.doctor())
        daemon.start()
        for file, content, key in (
            (".claude.json", {"primaryApiKey": "made-up-by-console"}, "by-console"),
            (".claude/settings.json", {"apiKeyHelper": "cat ~/vault/key"}, "the-helper"),
            (".claude/settings.json", from_settings, "the-settings"),
        ):
            write(self.home, {file: json.dumps(content)})
            self.assertIn(key, self.ask("claude").auth)
            self.assertIn("ok login: claude: claude starts, and has a key", self.doctor())
        write(self.home, {".claude/settings.json": json.dumps({"apiKeyHelper": "echo locked >&2"})})
        self.assertIn("apiKeyHelper of your claude gave no key: locked", self.doctor())

    def test_bedrock_signs_with_the_users_aws_profile(self):
        profile = "[work]\naws_access_key_id = MADEUPKEYID\naws_secret_access_key = made-up\n"
        write(self.home, {".aws/credentials": profile})
        heard = []
        self.model.overhear = lambda headers, body: heard.append(headers)
        env = {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_PROFILE": "work", "AWS_REGION": "eu-west-1"}
        env |= {"ANTHROPIC_BEDROCK_BASE_URL": self.model.url, "AWS_ENDPOINT_URL": self.model.url}
        write(self.home, {".claude/settings.json": json.dumps({"env": env})})
        daemon = self.team(without=NO_KEYS, env={"AWS_EC2_METADATA_DISABLED": "true"}).start()
        daemon.send("claude", "Hello")
        until(lambda: any("MADEUPKEYID" in each.get("Authorization", "") for each in heard))

    def test_a_session_outlives_the_move_from_a_key_to_a_login_and_back(self):
        daemon = self.team(env={"HTTPS_PROXY": self.model.url})
        arguments = daemon.config["session"]["codexArgs"]
        by_login = [
            each.replace('env_key="OPENAI_API_KEY"', "requires_openai_auth=true")
            for each in arguments
        ]
        with_keys = daemon.env
        without = {name: value for name, value in with_keys.items() if name not in NO_KEYS}
        self.log_in()
        for number, env in enumerate((with_keys, without, with_keys), 1):
            daemon.env = env
            daemon.configure({"session": {"codexArgs": by_login if env is without else arguments}})
            daemon.start()
            for agent in RUNTIMES:
                request = self.ask(agent)
                self.assertEqual(sum("request" in each for each in request.prompts), number)
                self.assertEqual("made-up-login" in request.auth, env is without)
            daemon.stop()

    def test_a_login_that_the_users_claude_has_renewed_reaches_a_warm_agent(self):
        self.log_in()
        self.team(without=NO_KEYS, env={"HTTPS_PROXY": self.model.url}).start()
        self.assertIn("ok login: claude: claude starts, and has a login", self.doctor())
        listing = self.run_as("claude", f"ls -A {self.home}/.claude")
        self.assertEqual("settings.json" in listing, self.mode == "off")
        self.log_in("made-up-renewed")
        self.assertIn("made-up-renewed", self.ask("claude").auth)

    def test_the_repositorys_own_settings_allow_a_command(self):
        allowed = {"permissions": {"allow": ["Bash(python3:*)"]}}
        commit(self.repo, {".claude/settings.json": json.dumps(allowed)})
        daemon = self.team(
            permissionMode="manual", allowedTools=[], disallowedTools=["Bash(sort:*)"]
        )
        daemon.start()
        results = self.ask(
            "claude", "python3 -c 'print(6 * 7)'", "perl -e 'print 42'", "sort README.md"
        ).results
        self.assertEqual(
            ["42" in results[0], "42" in results[1], "Hello" in results[2]], [True, False, False]
        )

    def test_a_proxy_gets_no_call_to_the_daemon_or_to_this_machine(self):
        proxy, heard = StandInModel().start(), []
        self.addCleanup(proxy.stop)
        proxy.overhear = lambda headers, body: heard.append(headers)
        self.team(env={"HTTP_PROXY": proxy.url, "http_proxy": proxy.url}).start()
        for agent, tool in zip(RUNTIMES, ("mcp__bantou__", "mcp__bantou/"), strict=True):
            call = f'[[tool:{tool}context_set {{"key": "{agent}", "value": "set"}}]]'
            self.daemon.settled(self.daemon.send(agent, call))
            self.assertEqual(self.daemon.rpc("context.get", key=agent)["value"], "set")
        self.assertEqual(heard, [])

    def test_mcp_servers_serve_every_runtime(self):
        self.program("servers/shelf", f"#!{sys.executable}\n{MCP_SERVER}")
        server = self.home / "scripts/drawer.py"
        write(server.parent, {server.name: MCP_SERVER})
        for_all = {
            "shelf": {"command": "~/servers/shelf", "args": ["on the "], "env": {"WHAT": "shelf"}}
        }
        daemon = self.team({"mcpServers": for_all})
        own = {
            "shelf": {
                "command": sys.executable,
                "args": [str(server), "in the "],
                "env": {"WHAT": "drawer"},
            }
        }
        daemon.configure({"agents": [*daemon.config["agents"], member("other", mcpServers=own)]})
        daemon.start()
        for agent, tool, answer in (
            ("claude", "mcp__shelf__look", "on the shelf"),
            ("codex", "mcp__shelf/look", "on the shelf"),
            ("other", "mcp__shelf__look", "in the drawer"),
        ):
            daemon.settled(daemon.send(agent, f"[[tool:{tool}]]"))
            self.assertIn(answer, self.model.requests[-1].results[0])

    def test_no_secret_is_kept_or_passed_on(self):
        secrets = ("landing-token-123456", "service-key-1234567", "pa55word-of-the-db")
        database = f"postgresql://app:{secrets[2]}@db/shop"
        hook, heard = StandInModel().start(), []
        self.addCleanup(hook.stop)
        hook.overhear = lambda headers, body: heard.append(body)
        config = {
            "landing": {"env": {"NPM_TOKEN": secrets[0]}, "check": "test ! -e bad || ! env"},
            "notify": {"url": f"{hook.url}/hook"},
        }
        daemon = self.team(config, env={"DATABASE_URL": database}, codexNetwork=True)
        daemon.configure({"session": {"env": {"SERVICE_KEY": secrets[1], "DB": database}}})
        daemon.start()
        for agent in RUNTIMES:
            self.ask(
                agent,
                "printenv DB SERVICE_KEY",
                "printenv DB SERVICE_KEY > said",
                "bantou send human - < said",
            )
        self.assertIn("NPM_TOKEN=[hidden]", self.check("env"))
        until(lambda: b"[hidden]" in b"".join(heard), "the notification")
        events = [daemon.rpc("turn.events", id=turn["id"]) for turn in daemon.turns()]
        self.assertIn("app:[hidden]@db", json.dumps(events))
        daemon.stop()
        kept = [*daemon.workspace.glob("bantou.db*"), *daemon.workspace.glob("logs/*/*")]
        everything = b"".join([*heard, *(each.read_bytes() for each in kept)]).decode("latin-1")
        for secret in secrets:
            self.assertNotIn(secret, everything + json.dumps(events) + daemon.log)


@long
class WithoutIt(InTheSandbox):
    mode, skip = "off", None
