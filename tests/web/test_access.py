import os
import socket
import stat
import sys
from ipaddress import ip_address
from unittest import mock

from twisted.internet import reactor
from twisted.internet.threads import deferToThreadPool
from twisted.internet.utils import getProcessOutput
from twisted.trial.unittest import TestCase
from twisted.web.http_headers import Headers

from bantou_tx.config.schema import ListenerConfig
from bantou_tx.errors import StartupError
from bantou_tx.web import owner
from bantou_tx.web.access import Gate, agent_credential, agent_of
from bantou_tx.web.bodies import read_body, reply_json
from bantou_tx.web.errors import Rejection, new_app
from bantou_tx.workspace import tokens
from tests.support.http import TOKEN, connect, encode_request, fetch, serve
from tests.support.store import scratch

BEARER = {"Authorization": f"Bearer {TOKEN}"}
NOBODY = 65534

AS_ANOTHER_USER = f"""
import os, socket, sys, encodings.idna
os.setuid({NOBODY})
with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as link:
    link.sendall(sys.argv[2].encode())
    sys.stdout.buffer.write(link.makefile("rb").read())
"""


def echo():
    app = new_app()

    @app.route("/", branch=True)
    def anything(request):
        seen = {"path": request.path.decode(), "agent": agent_of(request)}
        return reply_json(request, {**seen, "body": read_body(request).decode()})

    return app.resource()


class DoorTestCase(TestCase):
    def open(self, listener=None, name="rpc", **options):
        return serve(self, echo(), Gate(name, listener or ListenerConfig(), TOKEN, **options)).url

    async def assert_refused(self, status, reason, url, body=b"{}", **options):
        reply = await fetch(url, body, **options)
        self.assertEqual((reply.status, reply.json.get("reason")), (status, reason))
        return reply.json

    async def assert_admitted(self, url, body=b"{}", **options):
        reply = await fetch(url, body, **options)
        self.assertEqual(reply.status, 200, reply.body)
        return reply.json

    def be_someone_else(self):
        """The kernel still names the real owner, but the daemon takes itself for another."""
        self.patch(owner, "os", mock.Mock(geteuid=lambda: os.geteuid() + 1))


class OwnUserTests(DoorTestCase):
    async def test_gets_in_without_a_token_over_ipv4_and_ipv6(self):
        for bind in ("127.0.0.1", "::1", "localhost"):
            await self.assert_admitted(self.open(ListenerConfig(bind=bind)))

    async def test_may_call_any_loopback_name(self):
        url = self.open()
        for host in ("localhost:1", "LOCALHOST", "[::1]:3120", "127.0.0.1"):
            await self.assert_admitted(url, headers={"Host": host})

    async def test_another_os_user_is_refused(self):
        url = self.open()
        if os.geteuid() == 0:
            request = encode_request(url, b"{}", headers={"Connection": "close"}).decode()
            arguments = ["-c", AS_ANOTHER_USER, url.rpartition(":")[2], request]
            answer = await getProcessOutput(sys.executable, arguments, os.environ)
            self.assertRegex(answer, rb"(?s)^HTTP/1.1 401 .*another OS user")
        self.be_someone_else()
        refusal = await self.assert_refused(401, "unauthorized", url)
        self.assertIn('"rpc": {"allow": ["127.0.0.1"]}', refusal["error"])

    async def test_a_rebound_name_is_refused(self):
        url = self.open()
        for host in ("site.example", "localhost.site.example", "127.0.0.1.site.example"):
            headers = {"Host": host, "Origin": f"http://{host}"}
            await self.assert_refused(403, "foreign_host", url, headers=headers)

    async def test_a_proxy_does_not_inherit_it(self):
        url = self.open()
        for name in ("Forwarded", "x-forwarded-for", "X-Real-IP", "Via", "CF-Connecting-IP"):
            await self.assert_refused(401, "forwarded", url, headers={name: "x"})
            await self.assert_admitted(url, headers={name: "x", **BEARER})

    async def test_each_request_of_a_connection_is_checked_but_its_owner_only_once(self):
        url = self.open()
        self.patch(owner, "is_ours", mock.Mock(wraps=owner.is_ours))
        wire = await connect(url)
        statuses = []
        for headers in ({}, {}, {"Origin": "http://site.example"}):
            wire.request(url, b"{}", headers=headers)
            statuses.append((await wire.reply()).status)
        await wire.closed()
        self.assertEqual((statuses, owner.is_ours.call_count), ([200, 200, 403], 1))

    async def test_requests_wait_in_order_while_psutil_looks_for_the_owner(self):
        def on_a_thread(*ends):
            pool = reactor.getThreadPool()
            return deferToThreadPool(reactor, pool, owner.held_by_our_process, *ends)

        self.patch(owner, "is_ours", on_a_thread)
        url = self.open()
        for bodies in ([b"one", None, b"three"], [None, b"two"], [None]):
            wire = await connect(url)
            wire.send(b"".join(encode_request(url, body) for body in bodies))
            for body in bodies:
                self.assertEqual((await wire.reply()).json["body"].encode(), body or b"")
            await wire.hang_up()
        self.be_someone_else()
        await self.assert_refused(401, "unauthorized", url)


class OwnerTests(TestCase):
    def connection(self, server_ip, client_ip):
        family = socket.AF_INET6 if ":" in server_ip else socket.AF_INET
        server = self.enterContext(socket.create_server((server_ip, 0), family=family))
        client = self.enterContext(socket.create_connection((client_ip, server.getsockname()[1])))
        self.enterContext(server.accept()[0])
        ends = (client.getsockname(), client.getpeername())
        return client, [owner.End(owner.parse_address(end[0]), end[1]) for end in ends]

    async def test_finds_us_behind_ipv4_ipv6_and_mapped_addresses(self):
        for ips in (("127.0.0.1", "127.0.0.1"), ("::1", "::1"), ("127.0.0.1", "::ffff:127.0.0.1")):
            _, ends = self.connection(*ips)
            self.assertTrue(await owner.is_ours(*ends))
            self.assertTrue(owner.held_by_our_process(*ends))

    async def test_a_closed_socket_is_nobodys(self):
        client, ends = self.connection("127.0.0.1", "127.0.0.1")
        client.close()
        self.assertFalse(await owner.is_ours(*ends))

    async def test_a_listener_on_the_clients_port_does_not_vouch_for_it(self):
        _, (_, listening) = self.connection("127.0.0.1", "127.0.0.1")
        self.assertFalse(await owner.is_ours(listening, listening))


class TokenTests(DoorTestCase):
    async def test_lets_anyone_in_under_any_name(self):
        self.be_someone_else()
        url = self.open()
        await self.assert_admitted(url, headers={"Host": "box.example", **BEARER})
        await self.assert_refused(401, "unauthorized", url, headers={"Authorization": "Bearer é"})

    async def test_an_empty_token_matches_nothing(self):
        self.be_someone_else()
        url = serve(self, echo(), Gate("broker", ListenerConfig(), "", agent_paths=True)).url
        await self.assert_refused(401, "unauthorized", url, headers={"Authorization": "Bearer "})
        await self.assert_refused(401, "unauthorized", f"{url}/as/{agent_credential('', 'a')}/")

    async def test_a_required_token_binds_even_our_own_user_and_the_allow_list(self):
        url = self.open(ListenerConfig(allow=("127.0.0.1",)), "broker", token_required=True)
        for sent in (None, f"bearer {TOKEN}", f"Bearer {TOKEN}x"):
            headers = {"Authorization": sent}
            refusal = await self.assert_refused(401, "unauthorized", url, headers=headers)
            self.assertEqual(refusal["error"], "unauthorized")
        await self.assert_admitted(url, headers=BEARER)

    async def test_strangers_may_get_only_where_a_token_is_required(self):
        self.be_someone_else()
        await self.assert_admitted(self.open(token_required=True) + "/health", None)
        await self.assert_refused(401, "unauthorized", self.open() + "/health", None)

    def test_is_made_once_and_kept_private(self):
        path = scratch(self) / "token"
        token = tokens.load_or_create(path)
        self.assertGreater(len(token), 40)
        self.assertEqual(stat.S_IMODE(path.stat().st_mode), 0o600)
        self.assertEqual(tokens.load_or_create(path), token)
        self.assertEqual(list(path.parent.iterdir()), [path])

    def test_an_empty_file_is_replaced_and_a_missing_directory_is_named(self):
        path = scratch(self) / "token"
        path.touch()
        self.assertTrue(tokens.load_or_create(path))
        with self.assertRaisesRegex(StartupError, "gone/token"):
            tokens.load_or_create(path.parent / "gone" / "token")


class OriginTests(DoorTestCase):
    async def test_another_sites_page_never_gets_in(self):
        url = self.open(ListenerConfig(allow=("127.0.0.1",)), open_routes=["POST /"])
        for origin in ("http://site.example", "null", "http://127.0.0.1", "http://127.0.0.1:1"):
            headers = {"Origin": origin, **BEARER}
            await self.assert_refused(403, "foreign_origin", url, headers=headers)

    async def test_our_own_page_does(self):
        url = self.open()
        await self.assert_admitted(url, headers={"Origin": url})


class AllowTests(DoorTestCase):
    async def test_a_listed_address_needs_no_token_but_must_use_a_name_of_ours(self):
        self.be_someone_else()
        url = self.open(ListenerConfig(allow=("127.0.0.0/8",), hosts=("Box.lan",)))
        for host in ("192.168.1.5:7901", socket.gethostname(), "box.lan:7901"):
            await self.assert_admitted(url, headers={"Host": host})
        refusal = await self.assert_refused(403, "foreign_host", url, headers={"Host": "x.example"})
        self.assertIn('"rpc": {"hosts": ["x.example"]}', refusal["error"])

    def knock(self, gate, ip):
        headers = Headers({"Host": ["127.0.0.1"]})
        return gate.admit(b"POST", b"/", headers, ip_address(ip))

    def test_another_machine_gets_in_only_from_a_listed_network(self):
        gate = Gate("broker", ListenerConfig(bind="0.0.0.0", allow=("10.1.0.0/16", "fd00::/8")), "")
        self.assertFalse(gate.warning)
        for ip in ("10.1.2.3", "fd00::7"):
            self.assertFalse(self.knock(gate, ip).only_if_ours)
            self.assertTrue(gate.admits_address(ip))
        self.assertTrue(gate.admits_address("::ffff:10.1.2.3"))
        self.assertRaises(Rejection, self.knock, gate, "10.2.0.1")
        self.assertFalse(gate.admits_address("10.2.0.1"))

    def test_a_lan_bind_with_no_way_in_warns_and_each_refusal_says_what_to_add(self):
        gate = Gate("broker", ListenerConfig(bind="0.0.0.0"), "generated")
        self.assertTrue(gate.warning)
        self.assertIn('"broker": {"allow": [', gate.advice)
        refusal = str(self.assertRaises(Rejection, self.knock, gate, "10.2.0.1"))
        self.assertIn("警告: token 無しで", refusal)
        self.assertIn('"broker": {"allow": ["10.2.0.1"]}', refusal)

    def test_a_token_or_a_loopback_bind_needs_no_warning(self):
        lan = Gate("broker", ListenerConfig(bind="0.0.0.0"), TOKEN, token_required=True)
        local = Gate("broker", ListenerConfig(), TOKEN, token_required=True)
        self.assertEqual([lan.warning, local.warning], [False, False])
        self.assertEqual([g.admits_address("10.0.0.1") for g in (lan, local)], [True, False])

    def test_a_bad_entry_or_bind_is_named(self):
        with self.assertRaisesRegex(StartupError, 'mcp.allow: "lan"'):
            Gate("mcp", ListenerConfig(allow=("lan",)), TOKEN)
        with self.assertRaisesRegex(StartupError, 'mcp.bind: "a..b"'):
            Gate("mcp", ListenerConfig(bind="a..b"), TOKEN)


class OpenRouteTests(DoorTestCase):
    async def test_only_the_listed_method_and_path_are_open(self):
        self.be_someone_else()
        url = self.open(open_routes=["POST /hooks/*"])
        proxied = {"Host": "hooks.example", "X-Forwarded-For": "10.0.0.1"}
        await self.assert_admitted(f"{url}/hooks/ci?x=1", headers=proxied)
        await self.assert_refused(401, "unauthorized", f"{url}/hooks/ci", None)
        await self.assert_refused(401, "unauthorized", f"{url}/rpc?/hooks/ci")

    async def test_the_limits_still_hold(self):
        url = self.open(open_routes=["POST /hooks/*"]) + "/hooks/ci"
        await self.assert_refused(413, "over_limit", url, headers={"Content-Length": 5 << 30})


class AgentPathTests(DoorTestCase):
    async def test_the_credential_fixes_the_name_and_leaves_the_path(self):
        url = self.open(agent_paths=True)
        for name in ("dev", "cap:a.b"):
            seen = await self.assert_admitted(f"{url}/as/{agent_credential(TOKEN, name)}/rpc?a=b")
            self.assertEqual((seen["agent"], seen["path"]), (name, "/rpc"))
        self.assertIsNone((await self.assert_admitted(f"{url}/rpc"))["agent"])

    async def test_a_wrong_credential_is_never_taken_for_the_operator(self):
        url = self.open(agent_paths=True)
        renamed = agent_credential(TOKEN, "dev").replace("dev", "ceo")
        for credential in (renamed, agent_credential("old", "dev"), "dev", "", "%ff.0"):
            target = f"{url}/as/{credential}/rpc"
            await self.assert_refused(401, "bad_credential", target, headers=BEARER)
