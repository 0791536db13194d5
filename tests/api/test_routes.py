import json

from hypothesis import given, settings, strategies
from twisted.trial.unittest import SynchronousTestCase, TestCase

from bantou_tx.api import routes
from bantou_tx.web import jsonrpc
from bantou_tx.web.access import agent_credential
from tests.api.notes import open_notes
from tests.support.http import TOKEN, connect, fetch, serve


def notice(method, **params):
    return {"jsonrpc": "2.0", "method": method, "params": params}


def call(method, call_id=1, **params):
    return {**notice(method, **params), "id": call_id}


class RoutesTestCase(TestCase):
    async def setUp(self):
        self.core, dispatcher = await open_notes(self)
        self.app = routes.resource(dispatcher)
        self.url = serve(self, self.app.resource()).url
        self.dev_url = f"{self.url}/as/{agent_credential(TOKEN, 'dev')}"

    async def post(self, body, url=None):
        reply = await fetch(url or f"{self.url}/rpc", body)
        self.assertEqual(reply.status, 200)
        return reply.json

    async def error_of(self, body, url=None):
        reply = await self.post(body, url)
        return reply["id"], reply["error"]["code"], reply["error"]["data"]["reason"]


class RpcTests(RoutesTestCase):
    async def test_a_result_comes_back_under_its_id(self):
        for call_id in (0, "é", None, 1.5, 2**60):
            reply = await self.post({"jsonrpc": "2.0", "id": call_id, "method": "note.list"})
            self.assertEqual(reply, {"jsonrpc": "2.0", "id": call_id, "result": []})

    async def test_what_is_not_json_is_a_parse_error(self):
        unreadable = b'{"jsonrpc":"2.0","id":1,"method":"note.list","params":{"x":"\xff"}}'
        for body in (b"", b'{"jsonrpc":', b"[1,", b'{"jsonrpc":1} x', unreadable):
            self.assertEqual(await self.error_of(body), (None, -32700, "parse_error"))

    async def test_characters_that_are_split_between_chunks_arrive_whole(self):
        body = json.dumps(call("note.list", "番頭😀"), ensure_ascii=False).encode()
        chunks = b"".join(b"1\r\n%c\r\n" % byte for byte in body) + b"0\r\n\r\n"
        headers = {"Transfer-Encoding": "chunked", "Content-Length": None}
        self.assertEqual(
            (await fetch(f"{self.url}/rpc", chunks, headers=headers)).json["id"], "番頭😀"
        )

    async def test_half_a_surrogate_pair_is_named_as_the_cause(self):
        for text, half in (("😀\ud83d", "ud83d"), ("\\ud800\ude00", "ude00"), ("\ud83dx", "ud83d")):
            body = json.dumps(call("note.add", text=text)).encode()
            named = rf"\\{half} at byte {body.rindex(half.encode()) - 1} is a lone surrogate"
            self.assertRegex((await self.post(body))["error"]["message"], named)
            self.assertRegex((await fetch(f"{self.url}/events", body)).json["error"], named)

    async def test_what_is_not_a_call_is_an_invalid_request(self):
        for body, call_id in (
            ({**call("note.list"), "jsonrpc": "1.0"}, 1),
            ({"jsonrpc": "2.0", "id": "a"}, "a"),
            ({"jsonrpc": "2.0", "method": 1}, None),
            (call("note.list", {}), None),
            ([], None),
            (7, None),
        ):
            self.assertEqual(await self.error_of(body), (call_id, -32600, "invalid_request"))

    async def test_each_refusal_has_its_code(self):
        self.assertEqual(await self.error_of(call("no.such")), (1, -32601, "unknown_method"))
        self.assertEqual(await self.error_of(call("note.add")), (1, -32602, "invalid"))
        for name, code in {
            "UnknownAgent": -32000,
            "NotRunning": -32001,
            "Forbidden": -32003,
            "OverLimit": -32004,
            "StoreUnavailable": -32005,
            "Conflict": -32602,
            "Missing": -32603,
        }.items():
            error = (await self.post(call("note.add", text="x", then=name)))["error"]
            self.assertEqual((error["code"], error["message"]), (code, "as asked"))

    async def test_a_bug_is_an_internal_error(self):
        error = await self.error_of(call("note.add", text="x", then="bug"))
        self.assertEqual(error, (1, -32603, "internal"))
        self.assertEqual(len(self.flushLoggedErrors(KeyError)), 1)

    async def test_a_batch_answers_all_but_its_notifications_in_order(self):
        replies = await self.post(
            [notice("note.add", text="a"), 1, call("no.such", 2), notice("x"), call("note.list", 3)]
        )
        seen = [(reply["id"], reply.get("result") or reply["error"]["code"]) for reply in replies]
        self.assertEqual(seen, [(None, -32600), (2, -32601), (3, ["a"])])

    async def test_notifications_alone_are_run_and_get_no_body(self):
        for body in (notice("note.add", text="a"), [notice("note.add", text="b"), notice("x")]):
            reply = await fetch(f"{self.url}/rpc", body)
            self.assertEqual((reply.status, reply.body), (204, b""))
        self.assertEqual((await self.post(call("note.list")))["result"], ["a", "b"])

    async def test_a_batch_past_the_limit_runs_nothing(self):
        reply = await self.post([call("note.add", text="a")] * 1001)
        self.assertIn("1,000", reply["error"]["message"])
        replies = await self.post([call("note.add", text="a")] * 1000)
        self.assertEqual(replies[-1]["result"]["count"], 1000)

    async def test_deep_nesting_is_refused(self):
        self.assertEqual(await self.error_of(b"[" * 10_000), (None, -32600, "over_limit"))

    async def test_an_agents_url_fixes_its_name_and_its_rights(self):
        url = f"{self.dev_url}/rpc"
        self.assertEqual((await self.post(call("note.add", text="a"), url))["result"]["by"], "dev")
        self.assertEqual(await self.error_of(call("note.clear"), url), (1, -32003, "forbidden"))

    async def test_a_client_that_hangs_up_ends_its_long_poll(self):
        wire = await connect(self.url)
        wire.request(f"{self.url}/rpc", call("note.wait"))
        await self.core.waiting
        await wire.hang_up()
        await self.core.cancelled
        self.assertEqual(self.flushLoggedErrors(), [])


class ParserTests(SynchronousTestCase):
    PIECES = (*'[]{}:,"\\1', '"jsonrpc":"2.0"', '"method":"m"', '"id":', "1e999", '"\\ud800"')

    @settings(derandomize=True, database=None, deadline=None, max_examples=300)
    @given(strategies.binary() | strategies.lists(strategies.sampled_from(PIECES)).map("".join))
    def test_any_text_is_understood_or_answered_with_an_error(self, text):
        message = jsonrpc.parse(text if isinstance(text, bytes) else text.encode())
        self.assertTrue(message.calls or jsonrpc.replies(message, []))


class OtherRouteTests(RoutesTestCase):
    async def test_health_is_the_operations_bare_result(self):
        for url in (self.url, self.dev_url):
            self.assertEqual((await fetch(f"{url}/health?x")).json, {"count": 0})

    async def test_an_event_carries_its_delivery_id(self):
        event = {"type": "ci.failed", "payload": {"build": 7}}
        reply = await fetch(f"{self.url}/events", event, headers={"X-GitHub-Delivery": "d1"})
        self.assertEqual(reply.json, {**event, "deliveryId": "d1"})

    async def test_a_bad_event_gets_400_with_the_cause(self):
        for body, cause in (
            (b"{", "truncated"),
            ({}, '"type"'),
            ({"type": ""}, '"type"'),
            ({"type": "t", "payload": 1}, '"payload" must be an object'),
        ):
            reply = await fetch(f"{self.url}/events", body)
            self.assertEqual(reply.status, 400)
            self.assertIn(cause, reply.json["error"])

    async def test_any_other_path_or_method_is_not_found(self):
        for path, body in (("/rpc", None), ("/health", {}), ("/nope", {})):
            reply = await fetch(self.url + path, body)
            self.assertEqual((reply.status, reply.json["error"]), (404, "Not found"))

    async def test_another_door_can_be_mounted(self):
        other = routes.new_app()
        other.route("/<name>")(lambda request, name: name)
        self.app.route("/hooks", branch=True)(lambda request: other.resource())
        self.assertEqual((await fetch(f"{self.url}/hooks/ci", {})).body, b"ci")


class ToolTests(RoutesTestCase):
    async def test_only_operations_meant_for_agents_are_listed(self):
        tools = (await self.post(call("tools/list"), f"{self.dev_url}/mcp"))["result"]["tools"]
        self.assertEqual([tool["name"] for tool in tools], ["note_add", "note_list"])
        self.assertEqual(tools[0]["description"], "Add a note, and then fail if asked to.")
        clear = call("tools/call", name="note_clear")
        self.assertEqual((await self.error_of(clear, f"{self.dev_url}/mcp"))[1], -32602)

    async def test_a_tool_runs_as_the_agent_and_a_mistake_is_told_to_the_model(self):
        async def add(**arguments):
            body = call("tools/call", name="note_add", arguments=arguments)
            return (await self.post(body, f"{self.dev_url}/mcp"))["result"]

        result = await add(text="a")
        self.assertEqual(json.loads(result["content"][0]["text"]), {"count": 1, "by": "dev"})
        result = await add(text=1)
        self.assertTrue(result["isError"])
        self.assertIn('"text" must be a string', result["content"][0]["text"])
