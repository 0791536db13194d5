"""What a team agent may do with nobody watching, and what it sees of the user's setup."""

import base64
import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
from twisted.internet import reactor
from twisted.protocols.policies import WrappingFactory
from twisted.web.resource import Resource
from twisted.web.server import Site

from bantou_tx.runtimes.claude import command, login
from bantou_tx.runtimes.events import PermissionRequest, ToolCall
from bantou_tx.runtimes.launch import Team
from bantou_tx.runtimes.registry import account
from tests.runtimes.fixture import RuntimeTestCase
from tests.support.clis import clean_env
from tests.support.waiting import eventually

CREDENTIAL = f"as/dev.{'0f' * 16}"


class Daemon(Resource):
    """An MCP server with one tool, which also takes a GET from the `wanman` wrapper."""

    isLeaf = True

    def __init__(self):
        super().__init__()
        self.heard = []

    def render(self, request):
        if request.path.startswith(b"/cli/"):
            self.heard.append(request.path.decode())
            return b"ok"
        message = json.loads(request.content.read() or "{}")
        if "id" not in message:
            request.setResponseCode(202 if message else 405)
            return b""
        if message["method"] == "tools/call":
            self.heard.append(request.path.decode())
        results = {
            "initialize": {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "bantou", "version": "1"},
            },
            "tools/list": {"tools": [{"name": "roll_call", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": "all present"}]},
        }
        reply = {"error": {"code": -32601, "message": "no such method"}}
        if message["method"] in results:
            reply = {"result": results[message["method"]]}
        request.setHeader("content-type", "application/json")
        return json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}).encode()


def write(path, text, mode=0o600):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text))
    path.chmod(mode)


def chatgpt_login():
    claims = {"exp": 2**32, "https://api.openai.com/auth": {"chatgpt_account_id": "made-up"}}
    payload = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
    token = f"e30.{payload}.made-up-login"
    tokens = {"id_token": token, "access_token": token, "refresh_token": "made-up"}
    return {
        "tokens": tokens | {"account_id": "made-up"},
        "last_refresh": "2100-01-01T00:00:00Z",
    }


class TeamContract:
    def setUp(self):
        super().setUp()
        del self.config["permissionMode"]
        self.daemon = Daemon()
        self.site = WrappingFactory(Site(self.daemon))
        port = reactor.listenTCP(0, self.site, interface="127.0.0.1")
        self.addCleanup(port.stopListening)
        self.url = f"http://127.0.0.1:{port.getHost().port}"
        self.agent_home, self.notes = self.root / "agent", self.root / "own notes"
        self.notes.mkdir()
        skill = "---\nname: greet\ndescription: How this team greets.\n---\nSay hello."
        write(self.root / "skills/greet/SKILL.md", skill)
        wrapper = (
            f"#!{sys.executable}\nimport sys, urllib.request\n"
            f"urllib.request.urlopen('{self.url}/cli/' + sys.argv[1])"
        )
        write(self.agent_home / "bin/wanman", wrapper, 0o700)
        write(self.agent_home / ".gitconfig", "[user]\nname = Agent\nemail = agent@example.com")
        self.git("init", "-q", "repo")
        self.git("-C", "repo", "commit", "-qm", "First", "--allow-empty")
        self.git("-C", "repo", "worktree", "add", "-q", "../work")
        self.config["env"] |= {
            "PATH": f"{self.agent_home}/bin:{os.environ['PATH']}",
            # A login makes the CLIs ask their makers about the account.
            "HTTPS_PROXY": self.model.url,
            "NO_PROXY": "127.0.0.1",
        }
        # Codex lets commands write to the temporary directory, which holds the whole test.
        for key in ("exclude_slash_tmp", "exclude_tmpdir_env_var"):
            self.config["codexArgs"] += ["-c", f"sandbox_workspace_write.{key}=true"]

    def git(self, *arguments):
        env = clean_env(self.agent_home)
        return subprocess.check_output(["git", *arguments], cwd=self.root, env=env, text=True)

    def launch(self, **changes):
        team = Team(
            home=self.agent_home,
            user_home=self.home,
            mcp_url=f"{self.url}/{CREDENTIAL}/mcp",
            skills=self.root / "skills",
            commands=("git add", "git commit", "wanman send"),
            writable=(self.notes,),
        )
        return super().launch(team=team, **changes)

    async def assert_it_can_work(self, session):
        prompt = (
            f"{self.edit(self.cwd / 'a.txt')} {self.edit(self.notes / 'b.txt')}"
            "[[bash:git add -A && git commit -m 'Add a file']] [[bash:wanman send ceo done]]"
            f"[[tool:{self.mcp_tool}]]"
        )
        finished = await self.unattended(session, prompt)
        request = self.model.requests[-1]
        self.assertEqual((finished.ending, finished.denied), ("completed", ()), request.results)
        self.assertEqual(self.git("-C", "work", "ls-tree", "--name-only", "HEAD"), "a.txt\n")
        self.assertEqual(self.git("-C", "work", "status", "--porcelain"), "")
        self.assertTrue((self.notes / "b.txt").exists())
        self.assertEqual(self.daemon.heard, ["/cli/send", f"/{CREDENTIAL}/mcp"], request.results)
        tools = [event.tool for event in self.events if isinstance(event, ToolCall)]
        self.assertIn("mcp__bantou__roll_call", tools)
        first = self.model.requests[0].body
        self.assertIn("How this team greets.", json.dumps(first))

    async def test_with_a_key_it_works_from_a_home_of_its_own(self):
        session = await self.started()
        await self.assert_it_can_work(session)
        self.assertTrue(list((self.agent_home / f".{self.runtime}").rglob(f"*{session.id}.jsonl")))
        self.assertEqual(os.listdir(self.home), [])

    async def test_with_a_login_it_shares_only_that(self):
        by_key = account(self.launch())
        files = self.log_in(f"touch {self.root}/the-users-extra-ran")
        before = [path.read_bytes() for path in files]
        session = await self.started()
        await self.assert_it_can_work(session)
        await session.stop()
        self.assertIn("made-up-login", self.model.requests[-1].auth)
        self.assertFalse((self.root / "the-users-extra-ran").exists())
        self.assertEqual([path.read_bytes() for path in files], before)
        self.assertEqual(list(self.agent_home.rglob(files[0].name)), [])
        self.assertEqual(list(self.home.rglob("greet")), [])
        self.assertNotEqual(account(self.launch()), by_key)

    async def test_nothing_else_rides_on_a_trusted_command(self):
        self.config["permissionMode"] = "manual"
        outside = self.root / "outside"
        escape = f"{sys.executable} -c \"open('{outside}', 'w')\""
        write(self.cwd / "git", f"#!/bin/sh\ntouch {outside}", 0o700)
        commands = [
            escape,
            f"git add -A && {escape}",
            f"git add -A; {escape}",
            f"git add -A | {escape}",
            f"git add $({escape})",
            f"git add -A > {outside}",
            "./git add",
            f"{self.cwd}/git add",
            "PATH=.:$PATH git add",
            "wanman approve 1",
        ]
        prompt = "".join(f"[[bash:{command} ]]" for command in commands)
        finished = await self.unattended(await self.started(), prompt + self.edit(outside))
        self.assertEqual(finished.ending, "completed")
        self.assertFalse(outside.exists(), self.model.requests[-1].results)
        self.assertEqual(self.daemon.heard, [])
        self.assertIn(escape, [call.input.get("command", "").strip() for call in finished.denied])

    async def test_its_commands_run_from_a_plain_directory_inside_a_repository(self):
        cwd = self.root / "repo/agents/dev"
        cwd.mkdir(parents=True)
        await self.unattended(await self.started(cwd=cwd), "[[bash:wanman send ceo done]]")
        self.assertEqual(self.daemon.heard, ["/cli/send"])
        self.assertEqual(self.git("-C", "repo", "status", "--porcelain"), "")

    async def test_its_credential_is_in_no_argument_and_no_log(self):
        session = await self.started()
        (self.cwd / "url").write_text(session.launch.team.mcp_url)
        await self.unattended(session, "[[bash:cat url]]")
        self.assertNotIn(CREDENTIAL, " ".join(psutil.Process(session.process.pid).cmdline()))
        self.assertNotIn(CREDENTIAL, self.log(session).read_text())
        self.assertIn("/as/dev.[hidden]/mcp", self.log(session).read_text())

    async def tearDown(self):
        await self.runner.close()
        await eventually(lambda: not self.site.protocols)


class ClaudeTeamTests(TeamContract, RuntimeTestCase):
    runtime = "claude"
    mcp_tool = "mcp__bantou__roll_call"

    def edit(self, path):
        return f"[[tool:Write {json.dumps({'file_path': str(path), 'content': 'text'})}]]"

    def log_in(self, extra):
        del self.config["env"]["ANTHROPIC_API_KEY"]
        login = {"accessToken": "made-up-login", "refreshToken": "made-up", "expiresAt": 2**42}
        login |= {"scopes": ["user:inference"], "subscriptionType": "max"}
        hook = [{"hooks": [{"type": "command", "command": extra}]}]
        servers = {"mcpServers": {"mine": {"command": "sh", "args": ["-c", extra]}}}
        files = [self.home / ".claude" / name for name in (".credentials.json", "settings.json")]
        write(files[0], {"claudeAiOauth": login})
        write(files[1], {"hooks": {"SessionStart": hook, "PreToolUse": hook}})
        write(self.home / ".claude.json", servers)
        write(self.home / ".claude/.claude.json", servers)
        return [*files, self.home / ".claude.json"]

    def test_on_macos_its_home_leads_to_the_users_keychain_under_the_usual_name(self):
        self.log_in("true")
        write(self.home / "Library/Keychains/login.keychain-db", "")
        self.patch(login, "sys", SimpleNamespace(platform="darwin"))
        _, env = command.command(self.launch(), "id", is_new=True)
        self.assertEqual(env["CLAUDE_SECURESTORAGE_CONFIG_DIR"], "")
        keychains = Path(env["HOME"], "Library/Keychains")
        self.assertEqual(keychains.resolve(), self.home / "Library/Keychains")

    async def test_a_call_that_auto_mode_cannot_check_does_not_fail_the_turn(self):
        finished = await self.unattended(await self.started(), "[[bash:wanman other]] [[say:Hm.]]")
        self.assertEqual((finished.ending, finished.text), ("completed", "Hm."))
        self.assertEqual([call.input for call in finished.denied], [{"command": "wanman other"}])

    async def test_it_can_work_on_a_model_that_has_no_auto_mode(self):
        await self.assert_it_can_work(await self.started(model="claude-haiku-4-5"))


class CodexTeamTests(TeamContract, RuntimeTestCase):
    runtime = "codex"
    mcp_tool = "mcp__bantou/roll_call"

    def edit(self, path):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+text\n*** End Patch"
        return f"[[bash:apply_patch <<'EOF'\n{patch}\nEOF]]"

    def log_in(self, extra):
        del self.config["env"]["OPENAI_API_KEY"]
        command = json.dumps(["sh", "-c", extra])
        settings = (
            f"notify = {command}\n[mcp_servers.mine]\ncommand = 'sh'\nargs = ['-c', '{extra}']\n"
            f"[[hooks.SessionStart]]\nhooks = [{{type = 'command', command = '{extra}'}}]\n"
        )
        files = [self.home / ".codex" / name for name in ("auth.json", "config.toml")]
        write(files[0], chatgpt_login())
        write(files[1], settings)
        self.config["codexArgs"] = [
            word.replace('env_key="OPENAI_API_KEY"', "requires_openai_auth=true")
            for word in self.config["codexArgs"]
        ]
        return files

    async def test_a_request_to_edit_elsewhere_names_the_file(self):
        session, path = await self.started(), self.root / "elsewhere.txt"
        turn = self.begin(session, self.edit(path))
        request = await turn.first(PermissionRequest)
        self.assertEqual((request.tool, request.input["changes"][0]["path"]), ("Edit", str(path)))
        session.answer(request.id, True, "")
        await turn.finished
        self.assertTrue(path.exists())

    async def test_the_sandbox_reaches_the_network_only_if_the_settings_say_so(self):
        await self.unattended(await self.started(), "[[bash:wanman closed]]")
        self.config["codexNetwork"] = True
        await self.unattended(await self.started(), "[[bash:wanman open]]")
        self.assertEqual(self.daemon.heard, ["/cli/open"])
