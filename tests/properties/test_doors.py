"""A real daemon, asked anything at each door, answers or refuses: nothing is an internal error."""

import http.client
import json
from contextlib import closing
from urllib.parse import urlsplit

from hypothesis import given
from hypothesis import strategies as st

from bantou_tx.daemon.catalog import OPERATIONS
from bantou_tx.web.access import agent_credential
from bantou_tx.web.mcp import CAPABILITIES_KEY, MODERN_REVISION, REVISION_KEY
from tests.properties.seeded import encoded, near, seeded
from tests.properties.shapes import nearly_valid
from tests.support.board import capsule_params
from tests.support.daemon import Center, DaemonTestCase, member
from tests.support.waiting import PATIENCE, until

AGENTS = ["dev", "qa", "human", "nobody", "cap:a"]
NAMES_AN_AGENT = ("agent", "to", "from", "assignee", "ownerAgent", "reviewer", "template")
# The CLIs fail at once, and there is no `gh` or `git`, so nothing logs in or clones.
NO_PROGRAMS = {"PATH": "/nonexistent"}

COMMANDS = [
    {"bantou": 1, "type": "kick_cap", "cap_id": "a", "prompt": "p", "request_id": {"n": 1}},
    {"bantou": 1, "type": "kick_cap", "cap_id": "b", "prompt": "p", "repo": "r", "branch": "b"},
    {"bantou": 1, "type": "stop_cap", "cap_id": "a"},
    {"bantou": 1, "type": "resume_worker", "worker_id": "w", "prompt": "p"},
]
ENVELOPE = {REVISION_KEY: MODERN_REVISION, CAPABILITIES_KEY: {}}
REPORT = {"kind": "done", "text": "t"}
WORKER = {"X-Bantou-Cap-Id": "a", "X-Bantou-Worker-Id": "w", "Mcp-Name": "report"}
MCP_CALLS = [
    {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"_meta": ENVELOPE, **params}}
    for method, params in (
        ("initialize", {"protocolVersion": "2025-06-18"}),
        ("tools/call", {"name": "context_get", "arguments": {"key": "k"}}),
        ("tools/call", {"name": "report", "arguments": REPORT}),
    )
]


def post(url, body, headers=None):
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(parts.netloc, timeout=PATIENCE)) as connection:
        connection.request("POST", parts.path, body, headers or {})
        response = connection.getresponse()
        return response.status, json.loads(response.read() or "null")


class DoorTests(DaemonTestCase):
    def setUp(self):
        super().setUp()
        failing = self.script("exit 1")
        session = {"claude": failing, "codex": failing, "maxRetries": 0, "warm": {"max": 0}}
        config = {"agents": [member("dev", events=["word"]), member("qa")], "session": session}
        self.start(config, env=NO_PROGRAMS)
        token = (self.daemon.workspace / "token").read_text().strip()
        self.operator = self.daemon.urls["rpc"]
        self.dev = f"{self.operator}/as/{agent_credential(token, 'dev')}"

    def fill_the_board(self):
        """Returns the records' ids by the first part of their operations' names."""
        rpc = self.daemon.rpc
        self.daemon.send("human", "hello", **{"from": "dev"})
        rpc("cap.kick", cap="a", prompt="p")
        rpc("artifact.put", kind="note", source="s", confidence=1, content="word", agent="dev")
        rpc("hypothesis.create", title="t", agent="dev")
        rpc("context.set", key="word", value="word")
        return {
            "task": [rpc("task.create", title="t", assignee=who)["id"] for who in ("dev", "qa")],
            "initiative": [rpc("initiative.create", title="t", goal="g")["id"]],
            "capsule": [rpc("capsule.create", **capsule_params(path))["id"] for path in "ab"],
        }

    def confined(self, name, params):
        """No call waits, or names a file outside the scratch directory."""
        if not isinstance(params, dict):
            return params
        if name.startswith("store.") and isinstance(path := params.get("path"), str):
            params = {**params, "path": f"{self.root}/{path.replace('..', '.')}"}
        return {**params, "waitMs": 1} if isinstance(params.get("waitMs"), int) else params

    def check_operation(self, name, ids):
        def known(parameter):
            concept = {"id": name.partition(".")[0], "parentId": "task", "dependsOn": "task"}
            concept |= {"blockedBy": "capsule", "supersedes": "capsule"}
            referred = ids.get(concept.get(parameter, parameter.removesuffix("Id")))
            return referred or (AGENTS if parameter in NAMES_AN_AGENT else ["word", "a", "1"])

        @seeded(10)
        @given(nearly_valid(OPERATIONS[name].params, known), st.booleans())
        def check(params, as_agent):
            call = {
                "jsonrpc": "2.0",
                "id": 1,
                "method": name,
                "params": self.confined(name, params),
            }
            is_dev = as_agent and OPERATIONS[name].callers == "anyone"
            status, reply = post(f"{self.dev if is_dev else self.operator}/rpc", encoded(call))
            self.assertEqual(status, 200)
            if error := reply.get("error"):
                self.assertNotIn(error["data"]["reason"], ("internal", "store_unavailable"), name)
                self.assertNotIn("matching regex", error["message"])

        check()

    def test_no_parameters_give_an_internal_error(self):
        ids = self.fill_the_board()
        for name in OPERATIONS:
            self.check_operation(name, ids)

    def test_no_mcp_request_or_bantou_command_gives_an_internal_error(self):
        center = Center(self.daemon)
        listeners = [f"{self.dev}/mcp", f"{self.daemon.urls['mcp']}/mcp"]

        @seeded(100)
        @given(st.sampled_from(listeners), near(*MCP_CALLS), st.sampled_from(["", "tools/call"]))
        def check_mcp(url, body, modern_method):
            headers = {"MCP-Protocol-Version": MODERN_REVISION, "Mcp-Method": modern_method}
            status, reply = post(url, body, WORKER | (headers if modern_method else {}))
            self.assertLess(status, 500)
            self.assertNotIn("internal error", json.dumps(reply))

        @seeded(6)
        @given(st.lists(near(*COMMANDS), min_size=10, max_size=10))
        def check_commands(texts):
            for text in texts:
                center.say(text.decode(errors="replace") or " ")
            center.command("status")
            until(lambda: center.reply()["type"] == "status_result", "the server to go on")

        check_commands()
        check_mcp()
