import gc
import http.client
import io
import json
import socket

from hypothesis import given, settings, strategies
from twisted.internet import reactor
from twisted.internet.defer import Deferred, ensureDeferred
from twisted.internet.task import Clock
from twisted.internet.threads import deferToThread
from twisted.logger import capturedLogs
from twisted.trial.unittest import SynchronousTestCase, TestCase

from bantou_tx import errors
from bantou_tx.config.schema import ListenerConfig
from bantou_tx.text.logs import Printer
from bantou_tx.web import limits
from bantou_tx.web.access import Gate
from bantou_tx.web.bodies import TooLarge, check_nesting, read_json, reply_json
from bantou_tx.web.errors import new_app
from bantou_tx.web.listener import listen
from tests.support.http import TOKEN, connect, encode_request, fetch, serve

CHUNKED = {"Transfer-Encoding": "chunked"}


class ListenerTestCase(TestCase):
    def setUp(self):
        self.app = new_app()
        self.clock = Clock()
        self.bodies = []
        self.waiting = Deferred()
        self.cancelled = Deferred()

        @self.app.route("/", methods=["POST"])
        def echo(request):
            self.bodies.append(read_json(request, dict))
            return reply_json(request, self.bodies[-1])

        @self.app.route("/wait")
        async def wait(request):
            self.answer = Deferred(lambda _: self.cancelled.callback(None))
            reactor.callLater(0, self.waiting.callback, None)
            return reply_json(request, await self.answer)

        @self.app.route("/raise/<name>")
        async def fail(request, name):
            raise getattr(errors, name, KeyError)("the cause")

        self.listening = serve(self, self.app.resource(), clock=self.clock)
        self.url = self.listening.url

    async def refusal_of(self, data):
        wire = await connect(self.url)
        wire.send(data)
        reply = await wire.reply()
        await wire.closed()
        self.assertEqual(self.bodies, [])
        return reply.status, reply.json["error"]

    async def settle(self):
        """Whatever was sent before has now been read."""
        await fetch(self.url + "/nowhere")


class SizeTests(ListenerTestCase):
    async def test_a_huge_body_is_refused_from_its_header_and_never_invited(self):
        for size in (5 << 30, limits.MOST_BODY_BYTES + 1, "9" * 5000):
            headers = {"Content-Length": size, "Expect": "100-continue"}
            status, text = await self.refusal_of(encode_request(self.url, b"", headers=headers))
            self.assertEqual(status, 413)
            self.assertIn("8 MiB", text)

    async def test_a_stranger_is_refused_before_its_body_is_invited(self):
        headers = {"Content-Length": 2, "Expect": "100-continue", "Origin": "null"}
        status, _ = await self.refusal_of(encode_request(self.url, b"", headers=headers))
        self.assertEqual(status, 403)

    async def test_a_welcome_body_is_invited(self):
        wire = await connect(self.url)
        wire.request(self.url, b"", headers={"Content-Length": 2, "Expect": "100-continue"})
        self.assertEqual((await wire.reply()).status, 100)
        wire.send(b"{}")
        self.assertEqual((await wire.reply()).status, 200)
        await wire.hang_up()

    async def test_a_body_of_exactly_the_limit_is_read(self):
        reply = await fetch(self.url, b"{}".ljust(limits.MOST_BODY_BYTES))
        self.assertEqual(reply.status, 200)

    async def test_a_client_that_sends_all_before_it_reads_still_learns_why(self):
        def post():
            client = http.client.HTTPConnection("127.0.0.1", self.listening.port)
            client.request("POST", "/", b" " * (3 * limits.MOST_BODY_BYTES))
            with client.getresponse() as reply:
                return reply.status

        self.assertEqual(await deferToThread(post), 413)

    async def test_a_chunked_body_is_counted_as_it_comes(self):
        head = encode_request(self.url, b"", headers=CHUNKED)
        mebibyte = b"100000\r\n" + b" " * (1 << 20) + b"\r\n"
        status, _ = await self.refusal_of(head + mebibyte * 8 + b"2\r\n{}\r\n0\r\n\r\n")
        self.assertEqual(status, 413)
        wire = await connect(self.url)
        wire.send(head + mebibyte + b"2\r\n{}\r\n0\r\n\r\n")
        self.assertEqual((await wire.reply()).json, {})
        await wire.hang_up()

    async def test_large_or_many_headers_are_refused(self):
        many = {f"X-{n}": "x" for n in range(300)}
        for headers in ({"X": "x" * 20_000}, {"X": "x" * 9000, "Y": "y" * 9000}, many):
            status, text = await self.refusal_of(encode_request(self.url, b"{}", headers=headers))
            self.assertEqual(status, 431)
            self.assertIn("16 KiB", text)

    async def test_deep_nesting_is_refused(self):
        reply = await fetch(self.url, b'{"a":' + b"[" * 100_000)
        self.assertEqual(reply.status, 413)
        self.assertIn("64 levels", reply.json["error"])


class NestingTests(SynchronousTestCase):
    @settings(derandomize=True, database=None, deadline=None)
    @given(strategies.lists(strategies.text('[]{}"\\a'), min_size=65, max_size=65))
    def test_brackets_count_only_outside_strings(self, texts):
        value = texts.pop()
        for level, text in enumerate(texts):
            value = [text, value] if level % 2 else {text: value}
        check_nesting(json.dumps(value).encode())
        self.assertRaises(TooLarge, check_nesting, json.dumps([value]).encode())


class SlownessTests(ListenerTestCase):
    async def test_a_trickle_does_not_buy_more_time(self):
        for start in (b"POST / HTTP/1.1\r\nX: ", encode_request(self.url, b"x" * 9)[:-9]):
            wire = await connect(self.url)
            wire.request(self.url, {})
            await wire.reply()
            for piece in (start, b"x"):
                wire.send(piece)
                await self.settle()
                self.clock.advance(limits.REQUEST_SECONDS / 2)
            reply = await wire.reply()
            self.assertEqual(reply.status, 408)
            self.assertIn("60 seconds", reply.json["error"])
            await wire.closed()

    async def test_a_silent_connection_is_closed(self):
        wire = await connect(self.url)
        await self.settle()
        self.clock.advance(limits.REQUEST_SECONDS)
        await wire.closed()

    async def test_keep_alive_lasts_until_the_connection_has_been_idle_for_long(self):
        wire = await connect(self.url)
        for _ in range(3):
            wire.request(self.url, {})
            self.assertEqual((await wire.reply()).status, 200)
            self.clock.advance(limits.IDLE_SECONDS - 1)
        self.clock.advance(1)
        await wire.closed()

    async def test_a_slow_answer_is_not_timed_out(self):
        reply = ensureDeferred(fetch(self.url + "/wait"))
        await self.waiting
        self.clock.advance(10 * limits.IDLE_SECONDS)
        self.answer.callback("late")
        self.assertEqual((await reply).json, "late")

    async def test_one_connection_too_many_is_told_so_until_another_leaves(self):
        self.patch(limits, "MOST_CONNECTIONS", 2)
        wires = [await connect(self.url) for _ in range(2)]
        self.assertEqual(await self.refusal_of(b""), (503, "too many connections: the limit is 2"))
        for wire in wires:
            await wire.hang_up()
        while (reply := await fetch(self.url, {})).status == 503:
            pass
        self.assertEqual(reply.status, 200)


class ErrorTests(ListenerTestCase):
    async def test_each_refusal_has_its_status_and_reason(self):
        statuses = {"Invalid": 400, "Forbidden": 403, "OverLimit": 429, "StoreUnavailable": 503}
        for name, status in statuses.items():
            reply = await fetch(f"{self.url}/raise/{name}")
            body = {"error": "the cause", "reason": getattr(errors, name).reason}
            self.assertEqual((reply.status, reply.json), (status, body))

    async def test_a_bug_is_logged_and_not_shown(self):
        reply = await fetch(f"{self.url}/raise/bug")
        self.assertEqual((reply.status, reply.json["reason"]), (500, "internal"))
        self.assertNotIn(b"the cause", reply.body)
        self.assertEqual(len(self.flushLoggedErrors(KeyError)), 1)

    async def test_an_unknown_path_or_method_is_a_json_404(self):
        for path in ("/", "/nowhere", "/raise//bug"):
            reply = await fetch(self.url + path)
            self.assertEqual((reply.status, reply.json["error"]), (404, "not found"))

    async def test_malformed_json_gets_400_with_the_cause(self):
        for body, cause in ((b"{", "truncated"), (b"[]", "object"), (b'{"\xff":1}', "UTF-8")):
            reply = await fetch(self.url, body)
            self.assertEqual(reply.status, 400)
            self.assertIn(cause, reply.json["error"])

    async def test_the_content_type_is_ignored(self):
        reply = await fetch(self.url, {"a": 1}, headers={"Content-Type": "multipart/form-data"})
        self.assertEqual(reply.json, {"a": 1})

    async def test_malformed_http_gets_400_and_no_traceback(self):
        bad_headers = [{"Host": host} for host in (None, "a..b", "é", "a" * 70, "a:b")]
        for data in (
            b"\x16\x03\x01\r\n\r\n",
            b"POST / HTTP/1.1\r\nno colon\r\nHost: localhost\r\n\r\n",
            encode_request(self.url + "/%ff"),
            encode_request(self.url, b"", headers=CHUNKED) + b"zz\r\n",
            encode_request(self.url, b"{}", headers=CHUNKED),
            *(encode_request(self.url, headers=headers) for headers in bad_headers),
        ):
            self.assertEqual((await self.refusal_of(data))[0], 400, data)

    async def test_a_client_that_hangs_up_cancels_its_route_in_silence(self):
        with capturedLogs() as logs:
            wire = await connect(self.url)
            wire.request(self.url + "/wait")
            await self.waiting
            await wire.hang_up()
            await self.cancelled
            gc.collect()
        self.assertEqual([event for event in logs if "log_failure" in event], [])


class PortTests(ListenerTestCase):
    def listen(self, port, *, must, bind="127.0.0.1"):
        gate = Gate("rpc", ListenerConfig(bind=bind), TOKEN)
        listening = listen(reactor, self.clock, gate, self.app.resource(), port, must=must)
        self.addCleanup(lambda: ensureDeferred(listening.stop()))
        return listening

    def test_a_taken_port_is_fatal_if_it_must_be_had(self):
        with self.assertRaisesRegex(errors.StartupError, f"port {self.listening.port}: .*rpc.port"):
            self.listen(self.listening.port, must=True)

    async def test_otherwise_a_free_one_is_taken(self):
        other = self.listen(self.listening.port, must=False)
        self.assertNotEqual(other.port, self.listening.port)
        self.assertEqual((await fetch(other.url, {})).status, 200)

    async def test_a_bind_to_every_address_is_reached_on_loopback(self):
        for bind in ("0.0.0.0", "::"):
            listening = self.listen(0, must=True, bind=bind)
            self.assertEqual(listening.url, f"http://127.0.0.1:{listening.port}")
            self.assertEqual((await fetch(listening.url, {})).status, 200)

    async def test_starting_serving_and_stopping_print_nothing_and_leave_no_timer(self):
        def post(port):
            with socket.create_connection(("127.0.0.1", port)) as link:
                link.sendall(encode_request(self.url, {}, headers={"Connection": "close"}))
                return link.makefile("rb").read()

        with capturedLogs() as logs:
            listening = self.listen(0, must=True)
            self.assertIn(b"200 OK", await deferToThread(post, listening.port))
            await listening.stop()
        printed = io.StringIO()
        for event in logs:
            Printer(printed.write, "text", "debug")(event)
        self.assertEqual((printed.getvalue(), self.clock.getDelayedCalls()), ("", []))

    async def test_stopping_closes_idle_and_busy_connections_and_frees_the_port(self):
        idle, busy = await connect(self.url), await connect(self.url)
        busy.request(self.url + "/wait")
        await self.waiting
        await self.listening.stop()
        for end in (idle.closed(), busy.closed(), self.cancelled):
            await end
        self.assertRaises(OSError, socket.create_connection, ("127.0.0.1", self.listening.port))
