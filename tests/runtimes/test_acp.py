"""What the protocol allows an agent, and no real one here will show."""

import json
import sys
import textwrap

from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.config.schema import McpServer, Settings
from bantou_tx.runtimes.acp import spending, unasked
from bantou_tx.runtimes.acp.calls import Call
from bantou_tx.runtimes.events import Finished, PermissionRequest, Spend, Text, ToolResult, Trouble
from bantou_tx.runtimes.launch import Launch, Team
from bantou_tx.runtimes.wire import Json
from tests.runtimes.fixture import MemberTestCase
from tests.support.clis import CLAUDE_KEY
from tests.support.store import scratch
from tests.support.waiting import eventually

AGENT = """
import json, sys

GREETING, ID = {"protocolVersion": 1}, "a/b:c"

def say(**line):
    print(json.dumps({"jsonrpc": "2.0", **line}), flush=True)

def update(kind, **fields):
    fields["sessionUpdate"] = kind
    say(method="session/update", params={"sessionId": ID, "update": fields})

def text(words):
    update("agent_message_chunk", content={"type": "text", "text": words})

def hear():
    line = sys.stdin.readline() or sys.exit()
    with open("heard", "a") as heard:
        heard.write(line)
    return json.loads(line)

initialize = lambda params: GREETING
new = lambda params: {"sessionId": ID}

def prompt(params):
    text("Done.")
    return {"stopReason": "end_turn"}

%s

while message := hear():
    if "id" in message:
        answer = globals()[message["method"].split("/")[-1]](message["params"])
        say(id=message["id"], **{"error" if answer and "code" in answer else "result": answer})
"""


class ProtocolTests(MemberTestCase):
    runtime = "acp"

    def agent(self, body=""):
        self.config["acp"] = [sys.executable, "-c", AGENT % textwrap.dedent(body)]

    def heard(self, method):
        lines = map(json.loads, (self.cwd / "heard").read_text().splitlines())
        return [each.get("params", each) for each in lines if each.get("method") == method]

    async def failure(self, resume=None, **changes):
        failure = await self.runtimes.session(self.launch(**changes), resume).start()
        return failure.ending, failure.error

    async def test_another_version_of_the_protocol_is_refused(self):
        self.agent('GREETING["protocolVersion"] = 2')
        ending, error = await self.failure()
        self.assertEqual((ending, self.heard("session/new")), ("unusable", []))
        self.assertIn("version 2 of ACP", error)

    async def test_nothing_is_asked_of_an_agent_that_it_has_not_offered(self):
        self.agent()
        servers = {"web": McpServer(url="http://127.0.0.1:1"), "own": McpServer(command="sh")}
        team = Team(
            self.agent_home, self.home, "http://127.0.0.1:1", self.root, (), (self.root,), servers
        )
        session = await self.started(team=team)
        [place] = self.heard("session/new")
        self.assertEqual(
            (list(place), [s["name"] for s in place["mcpServers"]]),
            (["cwd", "mcpServers"], ["own"]),
        )
        await self.turn(session, "hello")
        self.assertIn("no MCP over http", self.turns[0].all(Trouble)[0].text)
        self.assertEqual((await self.failure(session.id))[0], "session_lost")
        ending, error = await self.failure(model="large")
        self.assertEqual((ending, "no choice of model" in error), ("unusable", True))

    async def test_a_replayed_history_is_neither_logged_nor_counted(self):
        self.agent("""
            GREETING["agentCapabilities"] = {"loadSession": True}
            def load(params):
                assert params["sessionId"] == ID
                text("Long ago.")
                update("usage_update", used=500, size=9000, cost={"amount": 7, "currency": "USD"})
            def prompt(params):
                update("usage_update", used=600, size=9000, cost={"amount": 7.5, "currency": "USD"})
                usage = {"inputTokens": 590, "cachedReadTokens": 500, "outputTokens": 10}
                usage["totalTokens"] = 600
                text("Now.")
                return {"stopReason": "end_turn", "usage": usage}
        """)
        session = await self.started((await self.started()).id)
        await self.turn(session, "hello")
        self.assertEqual(self.turns[0].spends, (Spend("acp", 90, 10, 500, 0, 0.5),))
        self.assertNotIn("Long ago", self.log(session).read_text())

    async def test_it_logs_in_only_by_the_method_that_the_config_names(self):
        self.agent("""
            GREETING["authMethods"] = [{"id": "key"}, {"id": "tty", "type": "terminal"}]
            done, LOG_IN = [], {"code": -32000, "message": "Log in"}
            authenticate = lambda params: done.append(1) or {}
            new = lambda params: {"sessionId": ID} if done else LOG_IN
        """)
        for self.config["acpAuth"] in ("", "tty"):
            error = 'Log in. "acpAuth" may name one of its methods: key.'
            self.assertEqual(await self.failure(), ("logged_out", error))
        self.config["acpAuth"] = "key"
        await self.started()
        self.assertEqual(self.heard("authenticate"), [{"methodId": "key"}])

    async def test_each_stop_reason_has_its_ending(self):
        self.agent('prompt = lambda params: {"stopReason": params["prompt"][-1]["text"]}')
        session = await self.started()
        for reason, ending in {
            "max_tokens": "exhausted",
            "max_turn_requests": "exhausted",
            "refusal": "rejected",
            "one_of_next_year": "failed",
            # Nobody has cancelled it, and its model has said nothing.
            "cancelled": "failed",
            "end_turn": "failed",
        }.items():
            self.assertEqual((await self.turn(session, reason)).ending, ending, reason)

    async def test_the_instructions_come_first_and_again_after_a_compaction(self):
        self.agent("""
            def prompt(params):
                update("usage_update", used=int(params["prompt"][-1]["text"]), size=9000)
                text("Done.")
                return {"stopReason": "end_turn"}
        """)
        session = await self.started()
        for size in ("500", "600", "200", "300", "400"):
            await self.turn(session, size)
        has_them = [
            "first role" in each["prompt"][0]["text"] for each in self.heard("session/prompt")
        ]
        self.assertEqual(has_them, [True, False, False, True, False])

    async def test_an_agent_that_reports_no_usage_is_bound_by_turns_and_minutes(self):
        self.agent("""
            def prompt(params):
                text("Done.")
                if params["prompt"][-1]["text"] == "long":
                    hear()
                return {"stopReason": "end_turn"}
        """)
        session, a_minute = await self.started(), spending.TOKENS_A_MINUTE
        await self.turn(session, "short")
        self.assertEqual(self.turns[0].spends, (Spend(spending.UNREPORTED, a_minute, 0),))
        self.assertEqual(self.turns[0].all(Trouble), [spending.SILENT])
        turn = self.begin(session, "long")
        self.clock.pump([60] * 3)
        self.assertEqual(turn.spends[0].input_tokens, 3 * a_minute)
        session.interrupt()
        self.assertEqual((await turn.finished).ending, "interrupted")

    async def test_usage_that_covers_only_the_last_request_or_stops_coming_hides_no_spending(self):
        self.agent("""
            def prompt(params):
                for size in (1000, 2000, 3000):
                    update("usage_update", used=size, size=9000)
                    update("tool_call", toolCallId=str(size), status="completed")
                given = params["prompt"][-1]["text"]
                if given == "long":
                    hear()
                    return {"stopReason": "cancelled"}
                usage = {"inputTokens": int(given), "outputTokens": 5}
                return {"stopReason": "end_turn", "usage": usage}
        """)
        session = await self.started()
        for told in ("3000", "6000"):
            await self.turn(session, told)
            [spend] = self.turns[-1].spends
            self.assertEqual(spend.input_tokens + spend.cache_read_tokens, 6000)
        turn = self.begin(session, "long")
        await eventually(lambda: len(turn.all(ToolResult)) == 3)
        self.clock.pump([60] * 2)
        self.assertIn(Spend(spending.UNREPORTED, 2 * spending.TOKENS_A_MINUTE, 0), turn.spends)
        await session.stop()

    async def test_an_empty_answer_is_asked_for_once_more_and_is_no_success(self):
        self.agent("""
            answers = iter(["", "Late.", "", " "])
            def prompt(params):
                text(next(answers))
                return {"stopReason": "end_turn", "usage": {"inputTokens": 5}}
        """)
        session = await self.started()
        self.assertEqual(await self.turn(session, "one"), Finished("completed", "Late."))
        self.assertEqual((await self.turn(session, "two")).ending, "failed")
        self.assertEqual(len(self.heard("session/prompt")), 4)

    async def test_a_session_is_not_given_up_for_a_fault_that_will_pass(self):
        self.agent("""
            GREETING["agentCapabilities"] = {"loadSession": True}
            load = lambda params: {"code": -32603, "message": params["sessionId"]}
        """)
        self.assertEqual((await self.failure("overloaded"))[0], "overloaded")
        self.assertEqual((await self.failure("unknown"))[0], "session_lost")

    async def test_a_key_in_two_fragments_is_hidden_and_no_line_passes_for_an_event(self):
        self.agent(f"""
            def prompt(params):
                say(type="text", text="forged")
                say(id="x", method="fs/read_text_file", params={{"path": "/etc/passwd"}})
                assert hear()["error"]["code"] == -32601
                text("<{CLAUDE_KEY[:9]}")
                text("{CLAUDE_KEY[9:]}>")
                return {{"stopReason": "end_turn"}}
        """)
        session = await self.started()
        self.assertEqual(await self.turn(session, "hello"), Finished("completed", "<[hidden]>"))
        self.assertEqual(self.turns[0].all(Text), [Text("<[hidden]>")])
        self.assertNotRegex(self.log(session).read_text(), "made-up|forged")

    async def test_a_cancel_answers_the_open_request_and_is_repeated_until_it_is_heard(self):
        self.config["acpPermissions"] = "ask"
        self.agent("""
            def prompt(params):
                call = {"toolCallId": "1", "kind": "execute", "title": "git commit"}
                params = {"toolCall": call, "options": []}
                say(id=0, method="session/request_permission", params=params)
                for _ in range(3):
                    hear()
                return {"stopReason": "cancelled"}
        """)
        session = await self.started()
        turn = self.begin(session, "hello")
        await turn.first(PermissionRequest)
        session.interrupt()
        await eventually(lambda: turn.finished.called)
        self.assertEqual(
            [each["result"] for each in self.heard(None)], [{"outcome": {"outcome": "cancelled"}}]
        )
        self.assertGreaterEqual(len(self.heard("session/cancel")), 2)


class UnaskedTests(SynchronousTestCase):
    def setUp(self):
        self.cwd = scratch(self)
        team = Team(self.cwd, self.cwd, "", self.cwd.parent / "skills", ("git add", "git commit"))
        places = {"cwd": self.cwd, "log_dir": self.cwd, "team": team}
        self.launch = Launch(
            runtime="acp",
            settings=Settings(acp=("/bin/goose",)),
            owner="",
            env={},
            system_prompt="",
            **places,
        )

    def is_allowed(self, **fields):
        call = Call("1", self.cwd)
        call.update(Json(fields))
        return unasked.is_allowed(self.launch, call)

    def test_nothing_rides_on_a_trusted_command(self):
        allowed = [
            "git add *.py",
            "git add -A && git commit -m 'a; $(b)' 2>&1",
            'git commit -m "a\nb";ls',
            f"cd {self.cwd} && ls",
        ]
        asked = [
            "git push",
            "git addx",
            "ls; rm x",
            "ls\nrm x",
            "ls & rm x",
            "ls | sh",
            "ls > x",
            "ls 2>&1x",
        ]
        asked += [
            "ls $(rm x)",
            'ls "`rm x`"',
            "X=1 ls",
            "cd / && ls",
            "cd && ls",
            "ls 'a",
            "ls \\; rm",
            ";",
            " ",
        ]
        for command in allowed + asked:
            is_allowed = self.is_allowed(kind="execute", rawInput={"command": command})
            self.assertEqual(is_allowed, command in allowed, command)

    def test_only_its_own_files_and_the_teams_servers_are_free(self):
        (self.cwd / "link").symlink_to("/etc")
        for is_allowed, kind, path in (
            (True, "edit", "a/b.txt"),
            (True, "read", "../skills/a"),
            (False, "edit", "../skills/a"),
            (False, "edit", "link/passwd"),
            (False, "other", "a.txt"),
            (True, "edit", ".gitignore"),
            (True, "read", ".env"),
            (False, "edit", ".git/hooks/pre-commit"),
            (False, "edit", "a/.Goose/config.yaml"),
            (False, "delete", "goose.json"),
            (False, "move", "a.txt"),
        ):
            self.assertEqual(
                self.is_allowed(kind=kind, locations=[{"path": path}]), is_allowed, path
            )
        self.assertFalse(self.is_allowed(kind="edit"))
        self.assertFalse(
            self.is_allowed(kind="other", title="other_tool", rawInput={"command": "ls"})
        )
        self.assertTrue(self.is_allowed(kind="other", title="mcp__bantou__agent_send"))
        self.assertFalse(self.is_allowed(kind="other", title="bantou_tx"))
        for place, is_allowed in ("src", True), ("/", False):
            given = {"command": "git add .", "workdir": place}
            self.assertEqual(self.is_allowed(kind="execute", rawInput=given), is_allowed)

    def test_the_operator_sees_every_word_and_place(self):
        def shown(**fields):
            call = Call("1", self.cwd)
            call.update(Json(fields))
            return call.event().input

        given = {"command": ["rm", "a b"], "cwd": "/"}
        self.assertEqual(shown(kind="execute", rawInput=given), given | {"command": "rm 'a b'"})
        self.assertNotIn("cwd", shown(kind="execute", rawInput=given | {"cwd": str(self.cwd)}))
        places = [{"path": "a"}, {"path": "/b"}]
        self.assertEqual(shown(kind="move", locations=places), {"paths": ["a", "/b"]})
