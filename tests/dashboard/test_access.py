import http.client
import json
from contextlib import closing
from urllib.parse import urlsplit

from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.dashboard.links import reachable_at
from tests.support.daemon import DaemonTestCase
from tests.support.waiting import PATIENCE
from tests.support.websocket import WebSocket

# Through a proxy, a caller is a stranger even on loopback.
STRANGER = {"Via": "proxy"}


class AccessTests(DaemonTestCase):
    def fetch(self, path, body=None, **headers):
        host = urlsplit(self.daemon.urls["rpc"]).netloc
        with closing(http.client.HTTPConnection(host, timeout=PATIENCE)) as connection:
            method, data = ("GET", None) if body is None else ("POST", json.dumps(body))
            connection.request(method, path, data, STRANGER | headers)
            response = connection.getresponse()
            response.read()
            return response

    def code(self):
        return self.daemon.rpc("dashboard.link")["path"].removeprefix("/login#code=")

    def test_a_stranger_trades_the_token_or_a_fresh_link_for_a_cookie_that_runs_out(self):
        daemon = self.start(movable_clock=True)
        token = (daemon.workspace / "token").read_text().strip()
        self.assertEqual(self.fetch("/").status, 401)
        self.assertEqual(self.fetch("/", Accept="text/html").getheader("Location"), "/login")
        self.assertEqual(self.fetch("/static/../../tap.py").status, 404)
        for wrong in ({"token": "wröng"}, {"code": token}):
            self.assertEqual(self.fetch("/login", wrong).status, 401)
        self.assertIsNone(self.fetch("/login", {}).getheader("Set-Cookie"))
        self.assertEqual(
            self.fetch("/login", {"token": token}, Origin="http://a.example").status, 403
        )

        issued = self.fetch("/login", {"token": token}).getheader("Set-Cookie")
        self.assertIn("HttpOnly; SameSite=Strict", issued)
        self.assertNotIn(token, issued)
        cookie = issued.partition(";")[0]
        page = self.fetch("/", Cookie=f"other=1; {cookie}")
        self.assertEqual(page.status, 200)
        self.assertIn("default-src 'none'", page.getheader("Content-Security-Policy"))
        self.assertNotIn("unsafe", page.getheader("Content-Security-Policy"))
        again = self.fetch("/", Cookie=cookie, **{"If-None-Match": page.getheader("ETag")})
        self.assertEqual(again.status, 304)
        with closing(WebSocket(daemon.urls["rpc"], STRANGER | {"Cookie": cookie})) as socket:
            self.assertEqual(socket.call("health.check")["status"], "ok")
        self.assertEqual(
            self.fetch("/rpc", {}, Cookie=cookie, Origin="http://a.example").status, 403
        )
        self.assertEqual(self.fetch("/", Cookie=cookie.replace("=", "=9")).status, 401)

        used, old = self.code(), self.code()
        self.assertIsNotNone(self.fetch("/login", {"code": used}).getheader("Set-Cookie"))
        self.assertEqual(self.fetch("/login", {"code": used}).status, 401)
        daemon.advance(301)
        self.assertEqual(self.fetch("/login", {"code": old}).status, 401)
        daemon.advance(30 * 86400)
        self.assertEqual(self.fetch("/", Cookie=cookie).status, 401)
        for secret in (token, used, cookie):
            self.assertNotIn(secret, daemon.log)


class AddressTests(SynchronousTestCase):
    def test_a_link_names_only_addresses_that_another_device_could_reach(self):
        self.assertEqual(reachable_at("127.0.0.1"), [])
        self.assertEqual(reachable_at("192.0.2.7"), ["192.0.2.7"])
        self.assertFalse({"0.0.0.0", "127.0.0.1"} & set(reachable_at("0.0.0.0")))
