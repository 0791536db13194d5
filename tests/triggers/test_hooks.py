import json
from urllib.parse import urlencode

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.api import routes
from bantou_tx.config.schema import ListenerConfig
from bantou_tx.operations import events
from bantou_tx.operations.declare import declared_in
from bantou_tx.operations.dispatch import Dispatcher
from bantou_tx.text.quoting import MARK
from bantou_tx.triggers import operations, summaries
from bantou_tx.triggers.hooks import OPEN_ROUTE, Webhooks
from bantou_tx.web.access import Gate, agent_credential
from tests.support.core import PartTestCase
from tests.support.daemon import member
from tests.support.http import TOKEN, fetch, serve
from tests.triggers import github

PROXIED = {"Host": "hooks.example.org", "X-Forwarded-For": "203.0.113.7"}
TEAM = [
    member("dev", events=["github.issues.opened", "github.push", "ci.failed", "ci"]),
    member("qa", events=["ci.failed"]),
]


class DoorTestCase(PartTestCase):
    async def setUp(self):
        super().setUp()
        await self.set_hook()
        app = routes.resource(Dispatcher(declared_in(events, operations), self.store, self.host))
        (await self.start(self.new(Webhooks))).add_routes(app)
        gate = Gate("rpc", ListenerConfig(), TOKEN, open_routes=[OPEN_ROUTE], agent_paths=True)
        self.url = serve(self, app.resource(), gate).url

    async def set_hook(self, team=TEAM, **more):
        secret = {"secret": github.SECRET}
        hooks = {"gh": {**secret, "preset": "github", **more}, "ci": secret}
        await self.configure(agents=team, hooks=hooks)

    async def post(self, body, headers, path="gh"):
        reply = await fetch(f"{self.url}/hooks/{path}", body, headers=PROXIED | headers)
        await self.at_rest()
        return reply

    async def deliver(self, body, **options):
        return (await self.post(body, github.headers(body, **options))).json["status"]

    async def heard(self, agent="dev"):
        await self.advance(2)
        return [message.payload for message in await self.take(agent)]

    async def rpc(self, method, agent=None, /, **params):
        prefix = f"/as/{agent_credential(TOKEN, agent)}" if agent else ""
        call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        reply = (await fetch(f"{self.url}{prefix}/rpc", call)).json
        return reply.get("result") or reply["error"]


class Events(DoorTestCase):
    async def test_each_subscriber_gets_a_message_whose_heading_no_payload_can_forge(self):
        payload = {"eventType": "x", "source": "y", "build": "7"}
        reply = await fetch(f"{self.url}/events", {"type": "ci.failed", "payload": payload})
        self.assertEqual(reply.json, {"status": "accepted"})
        for agent in "dev", "qa":
            [message] = await self.waiting(agent)
            self.assertEqual((message.sender, message.kind), ("system", "event"))
            self.assertEqual(message.body, '{"eventType":"ci.failed","source":"rpc","build":"7"}')

    async def test_a_delivery_id_counts_once_for_each_source(self):
        for source in "a", "a", "b":
            event = {"type": "ci", "source": source}
            reply = await fetch(f"{self.url}/events", event, headers={"X-Delivery-Id": "1"})
            self.assertEqual(reply.json, {"status": "accepted"})
        self.assertEqual([event["source"] for event in await self.heard()], ["a", "b"])

    async def test_an_agent_cannot_pose_as_another_source(self):
        await self.rpc("event.push", "qa", type="ci", source="github")
        self.assertEqual(await self.heard(), [{"eventType": "ci", "source": "qa"}])

    async def test_a_bad_field_is_named(self):
        bad = {"type": 5, "payload": [1], "source": "x" * 257, "timestamp": [], "deliveryId": {}}
        for name, value in bad.items():
            error = await self.rpc("event.push", **{name: value})
            self.assertEqual(error["code"], -32602)
            self.assertIn(f'"{name}"', error["message"])


class Signatures(DoorTestCase):
    async def test_only_the_right_signature_gets_in(self):
        body = github.issue(1)
        for wrong in None, "", "sha256=", "é", github.signature(body, "no"), github.signature(b""):
            reply = await self.post(body, github.headers(body) | {"X-Hub-Signature-256": wrong})
            self.assertEqual((reply.status, reply.json["reason"]), (401, "bad_signature"))
        self.assertEqual(await self.heard(), [])

    async def test_the_signature_is_checked_before_the_body(self):
        self.assertEqual((await self.post(b"{", github.headers(b"x"))).status, 401)
        for body in b"{", b"[]", b'{"a":"\xff"}', b'{"action":"%b"}' % (b"x" * 300):
            self.assertEqual((await self.post(body, github.headers(body))).status, 400, body)
        deep = b'{"a":%b%b}' % (b"[" * 5000, b"]" * 5000)
        self.assertEqual((await self.post(deep, github.headers(deep))).status, 413)

    async def test_the_open_route_leads_nowhere_else(self):
        for path in "nobody", "../rpc", "%2e%2e/events", "gh/x":
            self.assertEqual((await self.post(b"{}", {}, path)).status, 404, path)
        self.assertEqual((await fetch(f"{self.url}/rpc", b"{}", headers=PROXIED)).status, 403)

    async def test_a_repeat_or_a_replay_costs_nothing(self):
        self.assertEqual(await self.deliver(github.issue(1), id="a"), "accepted")
        await self.heard()
        self.assertEqual(await self.deliver(github.issue(1), id="b"), "duplicate")
        self.assertEqual(await self.deliver(github.issue(2), id="a"), "duplicate")
        self.assertEqual(await self.deliver(b'{"zen":"x"}', event="ping"), "ignored")
        self.assertEqual(await self.deliver(b'{"zen":"x"}', event="push"), "duplicate")
        self.assertEqual(await self.heard(), [])


class Formats(DoorTestCase):
    async def test_an_agent_gets_the_gist_of_a_github_delivery_in_either_encoding(self):
        form = urlencode({"payload": github.issue(1)}).encode()
        for body in github.issue(1), form:
            await self.deliver(body)
            [event] = await self.heard()
            self.assertEqual(event["eventType"], "github.issues.opened")
            self.assertEqual(event["source"], "hook:gh")
            issue = {"number": 1, "title": "Bug 1 世界", "body": "a+b & c", "user": "octocat"}
            self.assertEqual(
                event["deliveries"][0]["summary"],
                {
                    "action": "opened",
                    "issue": {**issue, "labels": [{"name": "ui"}, {"name": "bug"}]},
                    "repository": "o/r",
                    "sender": "octocat",
                },
            )

    async def test_a_generic_delivery_has_its_own_type_or_the_hooks_name(self):
        for body, type in (b'{"type":"ci.failed","n":1}', "ci.failed"), (b'{"n":2}', "ci"):
            await self.post(body, {"X-Signature-256": github.signature(body)}, "ci")
            [event] = await self.heard()
            self.assertEqual(event["eventType"], type)
            self.assertEqual(event["deliveries"][0]["summary"], json.loads(body))

    async def test_senders_and_fields_filter(self):
        where = {"issue.labels.name": ["bug", "crash"], "repository.private": True, "issue.x": 1}
        await self.set_hook(senders=["OctoCat"], where=where)
        for body in (
            github.issue(1, "stranger", x=1),
            github.issue(2, x=1, labels=[]),
            github.issue(3, x=True),
            github.issue(4),
        ):
            self.assertEqual(await self.deliver(body), "ignored")
        self.assertEqual(await self.deliver(github.issue(5, x=1)), "accepted")

    async def test_a_comment_of_our_own_is_no_news(self):
        await self.set_hook(team=[member("dev", events=["github.issue_comment.created"])])
        for text, status in ((f"{MARK}key -->\nDone.", "ignored"), ("Done?", "accepted")):
            body = json.dumps({"action": "created", "comment": {"body": text}}).encode()
            self.assertEqual(await self.deliver(body, event="issue_comment"), status)

    async def test_an_ignored_delivery_can_be_redelivered_once_the_config_wants_it(self):
        await self.set_hook(team=[])
        self.assertEqual(await self.deliver(github.issue(1), id="a"), "ignored")
        await self.set_hook()
        self.assertEqual(await self.deliver(github.issue(1), id="a"), "accepted")


class Bursts(DoorTestCase):
    async def test_a_burst_is_one_small_message_and_all_of_it_can_be_read(self):
        bodies = [github.issue(n, body="長" * 20_000) for n in range(50)]
        for body in bodies:
            await self.deliver(body)
            await self.advance(1)
        await self.advance(1)
        [message] = await self.waiting("dev")
        self.assertLess(len(message.body.encode()), 17_000)
        event = message.payload
        self.assertEqual(event["counts"], {"github.issues.opened": 50})
        self.assertEqual(event["deliveries"][-1]["summary"]["issue"]["number"], 49)
        first = await self.rpc("hook.list", "dev", burst=event["burst"], limit=40)
        rest = await self.rpc("hook.list", "dev", burst=event["burst"], cursor=first["nextCursor"])
        listed = first["deliveries"] + rest["deliveries"]
        self.assertEqual([each["summary"]["issue"]["number"] for each in listed], list(range(50)))
        whole = await self.rpc("hook.get", "dev", id=listed[0]["id"])
        self.assertEqual(whole, {"body": json.loads(bodies[0])})
        self.assertEqual(self.clock.getDelayedCalls(), [])

    async def test_a_stream_with_no_pause_is_still_heard_of(self):
        for n in range(61):
            await self.deliver(b'{"n":%d}' % n, event="push")
            await self.advance(1)
        counts = [event["counts"]["github.push"] for event in await self.heard()]
        self.assertEqual(counts, [60, 1])

    async def test_an_agent_reads_only_its_own_deliveries(self):
        await self.deliver(github.issue(1))
        for method in "hook.list", "hook.get":
            self.assertIn("not found", (await self.rpc(method, "qa", burst=1, id=1))["message"])
            self.assertNotIn("message", await self.rpc(method, burst=1, id=1))


TEXT = st.text(max_size=5).map(lambda text: text * 2000) | st.text()
JSON = st.recursive(
    TEXT | st.integers() | st.none(),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: items * 9)
        | st.dictionaries(TEXT, inner, max_size=3)
    ),
    max_leaves=5,
)


class Summaries(SynchronousTestCase):
    @given(JSON)
    @settings(deadline=None, database=None, max_examples=50, suppress_health_check=HealthCheck)
    def test_any_body_becomes_small_json(self, value):
        summary = summaries.abridge(summaries.of_github({"body": value}))
        self.assertLessEqual(len(summary.encode()), summaries.MOST_BYTES)
        json.loads(summary)
