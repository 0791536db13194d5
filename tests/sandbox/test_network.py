"""The rules for addresses, and the proxy's own ways. Nothing here leaves loopback."""

from ipaddress import ip_address
from pathlib import Path

from twisted.internet import reactor
from twisted.internet.protocol import Factory
from twisted.protocols.policies import WrappingFactory
from twisted.trial.unittest import SynchronousTestCase, TestCase

from bantou_tx.sandbox.network import Network, Target, addresses_of
from bantou_tx.sandbox.proxy import Proxied
from bantou_tx.sandbox.relay import End, connect
from bantou_tx.sandbox.wall import Wall
from tests.support.waiting import eventually


class Rules(SynchronousTestCase):
    def objection(self, host, *addresses, port=80, **network):
        target, rules = Target(host, port), Network(**network)
        found = [*map(ip_address, addresses)] or addresses_of(target)
        return rules.objection_to_name(target) or rules.objection_to_addresses(target, found)

    def test_no_spelling_of_a_private_address_passes(self):
        for host in (
            "10.0.0.1",
            "100.64.0.1",
            "fd12::1",
            "::ffff:10.0.0.1",
            "64:ff9b::a00:1",
            "167772161",
        ):
            self.assertIn("sandbox.hosts", self.objection(host), host)
        for host in ("127.1", "0.0.0.0", "::", "0x7f000001", "::ffff:127.0.0.1"):
            self.assertIn("sandbox.ports", self.objection(host), host)
        self.assertTrue(self.objection("both.test", "198.51.100.1", "10.0.0.1"))
        self.assertIsNone(self.objection("public.test", "198.51.100.1"))

    def test_only_a_name_opens_the_lan_and_only_its_address_a_link_local_host(self):
        self.assertTrue(self.objection("nas.corp", "10.0.0.1", hosts=("*",)))
        self.assertIsNone(self.objection("nas.corp", "10.0.0.1", hosts=("*.Corp",)))
        self.assertTrue(self.objection("nascorp", "198.51.100.1", hosts=("*.corp",)))
        self.assertTrue(self.objection("nas.corp", "169.254.77.1", hosts=("nas.corp",)))
        self.assertTrue(self.objection("nas.corp", "127.0.0.1", hosts=("nas.corp",)))

    def test_the_model_is_reached_wherever_it_is_but_only_on_its_port(self):
        rules = {"hosts": ("other.test",), "services": (Target("gpu.lan", 1234),)}
        self.assertIsNone(self.objection("gpu.lan", "10.0.0.1", port=1234, **rules))
        self.assertTrue(self.objection("gpu.lan", "10.0.0.1", port=22, **rules))


class Recording(End):
    heard = b""

    def dataReceived(self, data):
        self.heard += data


class Proxy(TestCase):
    def listen(self, build):
        factory = WrappingFactory(Factory.forProtocol(build))
        port = reactor.listenTCP(0, factory, interface="127.0.0.1")
        self.addCleanup(port.stopListening)
        self.factories.append(factory)
        return port.getHost().port

    def setUp(self):
        self.factories, self.far = [], Recording()
        self.port = self.listen(lambda: self.far)

    async def tearDown(self):
        for factory in self.factories:
            for each in list(factory.protocols):
                each.transport.abortConnection()
        await eventually(
            lambda: self.client.is_closed and not any(f.protocols for f in self.factories)
        )

    async def send(self, data, env=None, daemon_ports=()):
        wall, network = Wall(reactor, Path("/nowhere")), Network(ports=(self.port,))
        wall.daemon_ports |= {*daemon_ports}
        port = self.listen(
            lambda: Proxied(reactor, lambda *a: wall.admit("dev", None, network, *a), env or {})
        )
        self.client = Recording()
        await connect(reactor, ["127.0.0.1"], port, self.client)
        self.client.transport.write(data)

    async def test_a_body_passes_and_a_second_request_does_not(self):
        head = (
            f"POST http://127.0.0.1:{self.port}/a?b HTTP/1.1\r\nHost: h\r\nContent-Length: 3000000"
        )
        await self.send(
            f"{head}\r\n\r\n{'x' * 3_000_000}GET http://10.0.0.1/ HTTP/1.1\r\n\r\n".encode()
        )
        await eventually(lambda: self.far.is_closed)
        self.assertTrue(self.far.heard.startswith(b"POST /a?b HTTP/1.1\r\nHost: h\r\n"))
        self.assertTrue(self.far.heard.endswith(b"\r\n\r\n" + b"x" * 3_000_000))

    async def test_nothing_reaches_the_users_proxy_after_it_has_refused_a_tunnel(self):
        request = b"CONNECT 198.51.100.1:443 HTTP/1.1\r\nHost: h\r\n\r\n"
        request += b"GET http://10.0.0.1/ HTTP/1.1\r\n\r\n"
        await self.send(request, {"HTTPS_PROXY": f"127.0.0.1:{self.port}"})
        await eventually(lambda: self.far.heard)
        self.far.transport.write(b"HTTP/1.1 403 No\r\nContent-Length: 0\r\n\r\n")
        await eventually(lambda: self.client.heard)
        self.assertNotIn(b"10.0.0.1", self.far.heard)

    async def test_no_key_opens_a_port_of_the_daemons(self):
        request = f"CONNECT localhost:{self.port} HTTP/1.1\r\nHost: h\r\n\r\n"
        await self.send(request.encode(), daemon_ports=[self.port])
        await eventually(lambda: self.client.is_closed)
        self.assertIn(b"403 The sandbox refused", self.client.heard)

    async def test_a_tunnel_needs_no_host_header(self):
        await self.send(f"CONNECT localhost:{self.port} HTTP/1.0\r\n\r\nearly".encode())
        await eventually(lambda: self.far.heard == b"early")

    async def test_garbage_gets_an_answer(self):
        await self.send(b"\x16\x03\x01\r\n\r\n")
        await eventually(lambda: self.client.is_closed)
        self.assertIn(b"400 bantou's proxy cannot read", self.client.heard)
