"""Signing in from another device, and what signing out ends."""

import http.client
import json
from contextlib import closing
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.dashboard.browser import PHONE, BrowserTestCase
from tests.fleet.fixture import FleetTestCase
from tests.support.certificates import Authority
from tests.support.daemon import DaemonTestCase, member, request
from tests.support.tls_proxy import TlsProxy
from tests.support.waiting import PATIENCE
from tests.support.websocket import Closed, WebSocket

# Through a proxy, a caller is a stranger even on loopback.
STRANGER = {"Via": "proxy"}


def post(daemon, path, body, cookie=""):
    """Returns the cookie that the answer sets."""
    host = urlsplit(daemon.urls["rpc"]).netloc
    with closing(http.client.HTTPConnection(host, timeout=PATIENCE)) as connection:
        connection.request("POST", path, json.dumps(body), STRANGER | {"Cookie": cookie})
        response = connection.getresponse()
        assert response.status == 200, response.read()
        return response.getheader("Set-Cookie").partition(";")[0]


def sign_in(daemon, cookie=""):
    return post(daemon, "/login", {"token": (daemon.workspace / "token").read_text()}, cookie)


def gets_in(daemon, cookie):
    return request(f"{daemon.urls['rpc']}/health", headers=STRANGER | {"Cookie": cookie})[0] == 200


def connect(case, daemon, cookie):
    socket = WebSocket(daemon.urls["rpc"], STRANGER | {"Cookie": cookie})
    case.addCleanup(socket.close)
    socket.call("health.check")
    return socket


def require_signed_out(case, socket):
    case.assertEqual(case.assertRaises(Closed, socket.receive).code, 4001)


class ProxyTests(BrowserTestCase):
    def test_through_a_tls_proxy_one_signs_in_and_signing_out_ends_every_tab_and_copy(self):
        daemon = self.start({"agents": [member("dev")]})
        tls = Authority(self.root).issue("bantou.test")
        proxy = TlsProxy(self, tls, urlsplit(daemon.urls["rpc"]).port)
        site = f"https://bantou.test:{proxy.port}"
        browser = self.open(PHONE, "/login").context.browser
        phone = browser.new_context(viewport=PHONE, ignore_https_errors=True)
        phone.set_default_timeout(PATIENCE * 1000)
        page = self.page = phone.new_page()

        page.goto(f"{site}/#/agents/dev")
        page.get_by_label("Token").fill("a guess")
        self.press("Sign in")
        self.see("not this daemon's token", "[role=alert]")
        page.get_by_label("Token").fill((daemon.workspace / "token").read_text().strip())
        self.press("Sign in")
        page.get_by_label("Message to dev").fill("Hello over TLS.")
        self.press("Send")
        self.see("Completed", ".story")
        [cookie] = phone.cookies()
        self.assertEqual((cookie["secure"], cookie["httpOnly"]), (True, True))
        copy, elsewhere = f"{cookie['name']}={cookie['value']}", sign_in(daemon)
        self.assertTrue(gets_in(daemon, copy))
        socket = connect(self, daemon, copy)

        second = phone.new_page()
        second.goto(f"{site}/#/agents")
        expect(second.locator(".roster")).to_be_visible()
        self.press("More")
        self.press("Sign out")
        for tab in (page, second):
            expect(tab.get_by_label("Token")).to_be_visible()
        require_signed_out(self, socket)
        self.assertEqual((gets_in(daemon, copy), gets_in(daemon, elsewhere)), (False, True))

        page.goto(site + daemon.rpc("dashboard.link")["path"])
        self.see("All is well")
        daemon.kill()
        daemon.start()
        self.assertEqual((gets_in(daemon, copy), gets_in(daemon, elsewhere)), (False, True))


class SessionTests(DaemonTestCase):
    def test_a_new_sign_in_ends_the_cookie_that_it_replaces_and_a_socket_expires_too(self):
        daemon = self.start(movable_clock=True)
        old = sign_in(daemon)
        socket = connect(self, daemon, old)
        new = sign_in(daemon, old)
        require_signed_out(self, socket)
        self.assertEqual((gets_in(daemon, old), gets_in(daemon, new)), (False, True))
        post(daemon, "/logout", {}, old)
        socket = connect(self, daemon, new)
        daemon.advance(31 * 86400)
        require_signed_out(self, socket)


class FleetSessionTests(FleetTestCase):
    def test_signing_out_at_one_host_ends_the_session_at_another_with_the_same_token(self):
        hosts = [self.host(name) for name in ("desk", "rack")]
        for host in hosts:
            host.workspace.mkdir(mode=0o700)
            (host.workspace / "token").write_text("made-up-for-both")
            host.start()
        desk, rack = hosts
        cookie = sign_in(desk)
        socket = connect(self, rack, cookie)
        post(desk, "/logout", {}, cookie)
        require_signed_out(self, socket)
        self.assertFalse(gets_in(rack, cookie))
