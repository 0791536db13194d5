import asyncio
import json

import httpx2
import mcp
from mcp.client.streamable_http import streamable_http_client

from tests.support.daemon import Center, DaemonTestCase, request
from tests.support.waiting import is_alive, until


class ReportTests(DaemonTestCase):
    def setUp(self):
        super().setUp()
        self.center = Center(
            self.start({"session": {"allowedTools": ["Bash"], "warm": {"max": 1}}})
        )
        self.session = self.center.ask("a", "hello")["session_id"]
        self.url = f"{self.daemon.urls['mcp']}/mcp"

    def report(self, cap="a", worker="w1", **arguments):
        headers = {"x-bantou-cap-id": cap, "x-bantou-worker-id": worker}
        params = {"name": "report", "arguments": {"kind": "done", "text": "ok", **arguments}}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        result = request(self.url, call, headers)[1]["result"]
        return result.get("isError", False), result["content"][0]["text"]

    def test_the_official_client_reports_and_the_center_gets_the_result(self):
        async def call():
            headers = {"x-bantou-cap-id": "a", "x-bantou-worker-id": "w1"}
            async with (
                httpx2.AsyncClient(headers=headers, trust_env=False) as http,
                mcp.Client(streamable_http_client(self.url, http_client=http)) as client,
            ):
                return await client.call_tool(
                    "report", {"kind": "ask", "text": "/clear [[say:go]]"}
                )

        self.assertEqual(asyncio.run(call()).content[0].text, "accepted")
        reply = self.center.reply()
        self.assertEqual((reply["result_text"], reply["session_id"]), ("go", self.session))
        self.assertEqual((reply["cause"], reply["worker_id"]), ("report", "w1"))
        self.assertEqual(
            self.model.requests[-1].prompt,
            "worker w1 から ask: /clear [[say:go]]\n\n"
            f"（worker へ返す時の MCP: url={self.url} header "
            "x-bantou-cap-id=a x-bantou-worker-id=w1。--mcp-config は resume のたびに渡す）",
        )
        line = json.loads((self.daemon.workspace / "caps/a/logs/reports.jsonl").read_text())
        self.assertEqual(list(line), ["at", "worker_id", "kind", "text"])
        self.assertIn("type=cap_result (report 起因) cap_id=a", self.daemon.log)

    def test_a_bad_report_is_refused_with_its_cause(self):
        self.assertEqual(self.report(cap="../a"), (True, "cap_id が不正: ../a"))
        self.assertEqual(self.report(worker="w 1"), (True, "worker_id が不正: w 1"))
        self.assertEqual(self.report(cap="b"), (True, "cap が存在しない: b"))
        self.assertIn("header が必要", self.report(worker="")[1])
        self.assertIn("progress", self.report(kind="shout")[1])
        self.assertTrue(self.report(text="x" * 20_001)[0])
        self.assertEqual(self.center.status()["a"]["queued"], 0)
        self.assertEqual(len(self.daemon.turns()), 1)

    def test_a_report_that_cannot_be_filed_is_accepted_and_alerts_until_one_can(self):
        self.daemon.rpc("supervisor.pause")
        (in_the_way := self.daemon.workspace / "caps/a/logs/reports.jsonl").mkdir()
        for _ in range(2):
            self.assertEqual(self.report(), (False, "accepted"))
        self.assertEqual(len(self.daemon.alerts("report_file")), 1)
        in_the_way.rmdir()
        self.report()
        self.assertEqual(self.daemon.alerts("report_file"), [])

    def test_a_report_survives_a_kill(self):
        self.daemon.rpc("supervisor.pause")
        self.assertEqual(self.report(text="[[say:kept]]"), (False, "accepted"))
        self.daemon.kill()
        self.daemon.start().rpc("supervisor.resume")
        self.assertEqual(self.center.reply()["result_text"], "kept")

    def test_a_detached_worker_outlives_eviction_and_restarts_until_it_is_ended(self):
        self.center.ask("a", "[[bash:setsid sleep 600 > /dev/null 2>&1 & echo $! > pid]]")
        pid = int((self.daemon.workspace / "caps/a/pid").read_text())
        self.center.ask("b", "takes the one warm place")
        until(lambda: len(self.daemon.processes()) == 2, "a's claude to be evicted")
        self.center.kick("a", "[[wait:never]]")
        self.model.wait_for("never")
        self.daemon.kill()
        self.daemon.start().stop()
        [worker] = self.daemon.start().rpc("cap.status")["detached"]
        self.assertEqual((worker["cap"], worker["pid"]), ("a", pid))
        self.assertEqual(self.daemon.rpc("cap.stop", cap="b", workers=True)["workers"], 0)
        self.assertEqual(self.daemon.rpc("cap.stop", cap="a", workers=True)["workers"], 1)
        self.assertFalse(is_alive(pid))
