import os
import socket
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from twisted.internet import reactor, tcp
from twisted.internet.defer import ensureDeferred
from twisted.internet.task import Clock
from twisted.trial.unittest import SynchronousTestCase, TestCase

from bantou_tx.client import trust
from bantou_tx.sandbox import network, users_proxy
from bantou_tx.sandbox.network import Target
from bantou_tx.web.outgoing import HttpClient, RequestFailed
from bantou_tx.web.routing import Route
from tests.support.certificates import Authority
from tests.support.proxy import Proxy
from tests.support.store import scratch
from tests.support.waiting import eventually

LOGIN = "Proxy-Authorization: Basic bWU6c0BjcmV0"


def is_all_closed():
    return not any(isinstance(each, tcp.Client) for each in reactor.getReaders())


class _Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", len(head := self.headers.as_bytes()))
        self.end_headers()
        self.wfile.write(head)

    def log_message(self, *args):
        pass


class RoutingTests(TestCase):
    def setUp(self):
        self.authority = Authority(scratch(self))
        self.roots = trust.root(self.authority.path)
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), _Echo)
        self.proxy = Proxy(self, self.server.server_port)
        url = self.proxy.url.replace("//", "//me:s%40cret@")
        self.environ = {"https_proxy": url, "HTTP_PROXY": url}
        self.addCleanup(lambda: ensureDeferred(eventually(is_all_closed)))

    def serve(self, certified=None):
        if certified:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*self.authority.issue(certified).values())
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(self.server.server_close)
        self.addCleanup(self.server.shutdown)

    def get(self, url):
        client = HttpClient(reactor, Clock(), 10, Route(reactor, self.environ, self.roots))
        return ensureDeferred(client.request("GET", url, {"Authorization": "Bearer t"}, b""))

    async def failure(self, url):
        return str(await self.assertFailure(self.get(url), RequestFailed))

    async def test_https_is_tunnelled_and_each_side_sees_only_its_own_login(self):
        self.serve("far.test")
        seen_by_the_host = (await self.get("https://far.test/path")).body
        [(line, seen_by_the_proxy)] = self.proxy.asked
        self.assertEqual(line, "CONNECT far.test:443")
        self.assertIn(LOGIN, seen_by_the_proxy)
        self.assertNotIn("Bearer", seen_by_the_proxy)
        self.assertIn(b"Bearer t", seen_by_the_host)
        self.assertNotIn(b"Proxy", seen_by_the_host)

    async def test_the_certificate_is_checked_in_the_tunnel(self):
        self.serve("another.test")
        self.assertIn("it is for another name", await self.failure("https://far.test/"))

    async def test_http_is_handed_to_the_proxy(self):
        self.serve()
        self.assertEqual((await self.get("http://far.test:81/a?b")).status, 200)
        [(line, head)] = self.proxy.asked
        self.assertEqual(line, "GET http://far.test:81/a?b")
        self.assertIn(LOGIN, head)

    async def test_this_machine_and_what_no_proxy_names_are_asked_directly(self):
        self.serve()
        self.assertEqual((await self.get(f"http://localhost:{self.proxy.port}/")).status, 200)
        self.environ["NO_PROXY"] = "far.test"
        self.assertEqual(await self.failure("http://far.test/"), "DNSLookupError")
        self.assertEqual(self.proxy.asked, [])

    async def test_a_failure_is_laid_at_the_proxys_door_without_its_password(self):
        self.serve()
        for self.proxy.refusal, text in (
            (b"HTTP/1.1 407 Who?\r\n\r\n", "the proxy answered 407"),
            (b"\x05\xff\r\n\r\n", "the proxy's answer is not HTTP"),
            (b"", "the proxy hung up"),
        ):
            self.assertEqual(await self.failure("https://far.test/"), text)
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            for self.environ["https_proxy"], text in (
                (f"me:secret@127.0.0.1:{closed.getsockname()[1]}", "is not reached"),
                ("socks5://me:secret@proxy.test", "cannot use HTTPS_PROXY"),
                ("http://me:secret/@proxy.test", "must look like"),
            ):
                failure = await self.failure("https://far.test/")
                self.assertIn(text, failure)
                self.assertNotIn("secret", failure)

    async def test_on_macos_the_systems_own_roots_are_trusted(self):
        self.serve("far.test")
        self.roots = None
        self.assertIn("certificate verify failed", await self.failure("https://far.test/"))
        self.patch(os, "environ", {})
        self.patch(trust, "MACOS_ROOTS", (self.authority.path, "/no/homebrew.pem"))
        self.addCleanup(trust._system_root.cache_clear)
        as_macos = self.patch(sys, "platform", "darwin")
        self.roots = trust.root("")
        as_macos.restore()
        self.assertEqual((await self.get("https://far.test/")).status, 200)


class ExemptionTests(SynchronousTestCase):
    def test_no_proxy_holds_names_addresses_and_networks(self):
        for entries, host, is_exempt in (
            ("a.test", "b.a.test", True),
            ("x, .a.test", "a.test", True),
            ("*.a.test x", "b.a.test", True),
            ("x,*", "a.test", True),
            ("203.0.113.0/24", "203.0.113.9", True),
            ("2001:db8::1", "2001:db8::1", True),
            ("a.test:80", "a.test", False),
            ("a.test", "ba.test", False),
            ("", "a.test", False),
        ):
            environ = {"HTTPS_PROXY": "proxy.test", "NO_PROXY": entries}
            named = users_proxy.named(environ, Target(host, 443), "https")
            self.assertEqual(not named, is_exempt, entries)

    def test_a_lan_is_nearby(self):
        for host in ("192.168.1.5", "100.64.0.1", "fd00::1", "::1"):
            self.assertTrue(network.is_nearby(Target(host, 80)), host)
        self.assertFalse(network.is_nearby(Target("203.0.113.9", 80)))
