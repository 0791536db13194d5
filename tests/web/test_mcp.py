import asyncio
import json
import subprocess
from typing import Annotated, Any, Literal

import mcp
import msgspec
from msgspec import Meta, Struct
from twisted.internet.threads import deferToThread
from twisted.trial.unittest import SynchronousTestCase, TestCase

from bantou_tx.caps import reports
from bantou_tx.daemon.catalog import OPERATIONS
from bantou_tx.errors import Refusal
from bantou_tx.web.errors import new_app
from bantou_tx.web.mcp import CAPABILITIES_KEY, MODERN_REVISION, REVISION_KEY, McpServer, Tool
from bantou_tx.web.tool_schema import input_schema
from tests.support import clis
from tests.support.http import fetch, serve
from tests.support.model import StandInModel
from tests.support.store import scratch


class Say(Struct):
    text: str


class McpTestCase(TestCase):
    def setUp(self):
        self.revisions = []
        server = McpServer("hub", lambda request: [Tool("say", "Say it.", Say)], self.say)
        app = new_app()
        app.route("/mcp")(server.serve)
        self.url = serve(self, app.resource()).url + "/mcp"

    async def say(self, request, name, arguments):
        self.revisions.append(request.getHeader("mcp-protocol-version"))
        text = json.loads(bytes(arguments))["text"]
        if text == "no":
            raise Refusal("cap が存在しない: x")
        return f"said {text}"


class OfficialClientTests(McpTestCase):
    async def converse(self, mode):
        async def client():
            async with mcp.Client(self.url, mode=mode) as session:
                listed = await session.list_tools()
                results = [await session.call_tool("say", {"text": t}) for t in ("世界", "no")]
                with self.assertRaisesRegex(mcp.MCPError, 'did you mean "say"'):
                    await session.call_tool("sayé")
                return session.server_info.name, listed.tools, results

        name, tools, results = await deferToThread(asyncio.run, client())
        self.assertEqual(name, "hub")
        self.assertEqual([(t.name, t.input_schema["required"]) for t in tools], [("say", ["text"])])
        self.assertEqual(
            [(result.is_error, result.content[0].text) for result in results],
            [(False, "said 世界"), (True, "cap が存在しない: x")],
        )

    async def test_with_the_handshake(self):
        await self.converse("legacy")
        self.assertEqual(set(self.revisions), {"2025-11-25"})

    async def test_with_discovery(self):
        await self.converse("auto")
        self.assertEqual(set(self.revisions), {MODERN_REVISION})


class RealCliTests(McpTestCase):
    def setUp(self):
        super().setUp()
        self.model = StandInModel().start()
        self.addCleanup(self.model.stop)
        self.home = scratch(self)
        self.session = clis.session_config(self.model, self.home)

    async def assert_calls_the_tool(self, *argv):
        env = clis.clean_env(self.home) | self.session["env"]
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "timeout": 100}
        done = await deferToThread(subprocess.run, argv, env=env, cwd=self.home, **options)
        results = [result for request in self.model.requests for result in request.results]
        self.assertIn("said hello", "".join(results), done.stdout + done.stderr)

    async def test_claude_calls_a_tool(self):
        servers = {"mcpServers": {"hub": {"type": "http", "url": self.url, "alwaysLoad": True}}}
        await self.assert_calls_the_tool(
            *(clis.CLAUDE, "-p", '[[tool:mcp__hub__say {"text": "hello"}]]'),
            *("--allowedTools=mcp__hub", f"--mcp-config={json.dumps(servers)}"),
        )

    async def test_codex_calls_a_tool(self):
        hub = f'{{url="{self.url}", required=true, default_tools_approval_mode="approve"}}'
        await self.assert_calls_the_tool(
            *(clis.CODEX, "exec", "--skip-git-repo-check", *self.session["codexArgs"]),
            *("-c", f"mcp_servers.hub={hub}", '[[tool:mcp__hub/say {"text": "hello"}]]'),
        )


def message(method, **params):
    return {"jsonrpc": "2.0", "id": 0, "method": method, "params": params}


class HandshakeEraTests(McpTestCase):
    async def test_a_known_revision_is_agreed_and_another_is_countered(self):
        for asked, agreed in (("2025-03-26", "2025-03-26"), ("1999", "2025-11-25")):
            reply = await fetch(self.url, message("initialize", protocolVersion=asked))
            self.assertEqual(reply.json["result"]["protocolVersion"], agreed)

    async def test_a_notification_gets_202_and_a_stream_is_not_offered(self):
        reply = await fetch(self.url, {"jsonrpc": "2.0", "method": "notifications/initialized"})
        self.assertEqual((reply.status, reply.body), (202, b""))
        for method in ("GET", "DELETE"):
            reply = await fetch(self.url, method=method)
            self.assertEqual((reply.status, reply.headers["allow"]), (405, "POST"))

    async def test_a_batch_is_answered_call_by_call(self):
        reply = await fetch(
            self.url, [message("ping"), message("x"), message("tools/call", name=1)]
        )
        seen = [each["error"]["code"] if "error" in each else each["result"] for each in reply.json]
        self.assertEqual((reply.status, seen), (200, [{}, -32601, -32602]))

    async def test_malformed_json_gets_400(self):
        for body, code in ((b"{", -32700), ({"id": 1}, -32600)):
            reply = await fetch(self.url, body)
            self.assertEqual((reply.status, reply.json["error"]["code"]), (400, code))

    async def test_a_bug_in_a_tool_is_logged_and_not_shown(self):
        result = (await fetch(self.url, message("tools/call", name="say"))).json["result"]
        self.assertTrue(result["isError"])
        self.assertIn("internal error", result["content"][0]["text"])
        self.assertEqual(len(self.flushLoggedErrors(KeyError)), 1)


class ModernEraTests(McpTestCase):
    async def error_of(self, method, revision=MODERN_REVISION, headers=None, **params):
        params.setdefault("_meta", {REVISION_KEY: revision, CAPABILITIES_KEY: {}})
        headers = {"MCP-Protocol-Version": revision, "Mcp-Method": method, **(headers or {})}
        reply = await fetch(self.url, message(method, **params), headers=headers)
        self.error = reply.json["error"]
        return reply.status, self.error["code"]

    async def test_an_unknown_revision_is_told_the_supported_ones(self):
        self.assertEqual(await self.error_of("tools/list", "2099-01-01"), (400, -32022))
        self.assertEqual(self.error["data"]["supported"], [MODERN_REVISION])

    async def test_the_headers_must_agree_with_the_body(self):
        for headers in ({"Mcp-Name": "other"}, {"Mcp-Name": "say", "Mcp-Method": None}):
            error = await self.error_of("tools/call", headers=headers, name="say")
            self.assertEqual(error, (400, -32020))
        self.assertEqual(self.revisions, [])

    async def test_the_envelope_is_required(self):
        self.assertEqual(await self.error_of("tools/list", _meta={}), (400, -32602))

    async def test_the_handshakes_methods_are_gone(self):
        for method in ("initialize", "ping"):
            self.assertEqual(await self.error_of(method), (404, -32601))


class Node(Struct):
    """For programmers."""

    children: list["Node"] = []


class Plan(Struct):
    """For programmers."""

    title: Annotated[str, Meta(min_length=1, max_length=1024, description="What.")]
    text: Annotated[str, Meta(max_length=20_000)] = ""
    default: Literal["a", "b"] = "a"
    root: Annotated[Node | None, Meta(description="Where.")] = None
    payload: Any = None


def parts_of(schema):
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    for each in (*inner, *filter(None, [schema.get("items")])):
        yield from parts_of(each)


class SchemaTests(SynchronousTestCase):
    def test_each_tools_schema_suits_a_strict_provider(self):
        tools = [reports.TOOL, *(each for each in OPERATIONS.values() if each.tool)]
        parts = [part for tool in tools for part in parts_of(input_schema(tool.params))]
        patterns = {part["pattern"] for part in parts if "pattern" in part}
        self.assertIn("^[A-Za-z][A-Za-z0-9_-]{0,63}$", patterns)
        for pattern in patterns:
            # With no letter escaped and no `(?`, JavaScript, RE2 and Python all read it alike.
            self.assertNotRegex(pattern, r"\\\w|\(\?|[*+?}]\+")
        for part in parts:
            self.assertTrue("type" in part or "enum" not in part, part)
            self.assertTrue("items" in part or part.get("type") != "array", part)

    def test_a_last_newline_is_still_refused(self):
        params = OPERATIONS["artifact.list"].params
        self.assertEqual(msgspec.convert({"kind": "spec"}, params).kind, "spec")
        self.assertRaises(msgspec.ValidationError, msgspec.convert, {"kind": "spec\n"}, params)

    def test_holds_only_what_a_model_needs(self):
        children = {"type": "array", "items": {"type": "object"}}
        root = {"type": "object", "properties": {"children": children}, "description": "Where."}
        properties = {
            "title": {"type": "string", "description": "What."},
            "text": {"type": "string", "maxLength": 20_000},
            "default": {"type": "string", "enum": ["a", "b"], "default": "a"},
            "root": root,
            "payload": {},
        }
        expected = {"type": "object", "properties": properties, "required": ["title"]}
        self.assertEqual(input_schema(Plan), expected)
