import json
import socket
import subprocess
import sys

from twisted.internet import reactor
from twisted.internet.defer import DeferredQueue
from twisted.internet.protocol import DatagramProtocol
from twisted.logger import capturedLogs, formatEvent
from twisted.trial.unittest import TestCase

from bantou_tx.messenger import discovery
from tests.messenger import lan
from tests.support.programs import needs

ANSWER = {"agent-messenger": "broker", "id": "broker-a", "port": 7901, "version": "0.10.0"}


class Client(DatagramProtocol):
    def __init__(self):
        self.answers = DeferredQueue()

    def datagramReceived(self, datagram, source):
        self.answers.put((json.loads(datagram), source))


class LoopbackTests(TestCase):
    def setUp(self):
        port = discovery.listen(reactor, "broker-a", "localhost", 7901, 0)
        self.addCleanup(port.stopListening)
        self.address = ("127.0.0.1", port.getHost().port)

    def client(self, *datagrams):
        client = Client()
        self.addCleanup(reactor.listenUDP(0, client, "127.0.0.1").stopListening)
        for datagram in datagrams:
            client.transport.write(datagram, self.address)
        return client

    async def test_a_probe_is_answered_from_the_address_that_it_went_to(self):
        client = self.client(b'{"agent-messenger": "probe", "n": "beef"}')
        self.assertEqual(await client.answers.get(), (ANSWER, self.address))

    async def test_anything_else_is_ignored(self):
        noise = [b'{"agent-messenger":"hello"}', b"[]", b"\xff", b'{"a":' + b"[" * 8000]
        ignored = self.client(*noise, json.dumps(ANSWER).encode())
        for _ in range(2):
            await self.client(b'{"agent-messenger":"probe"}').answers.get()
        self.assertEqual(ignored.answers.pending, [])

    def assert_goes_on_without(self, bind, udp_port, cause):
        with capturedLogs() as events:
            self.assertIsNone(discovery.listen(reactor, "broker-a", bind, 7901, udp_port))
        [line] = map(formatEvent, events)
        self.assertIn(cause, line)

    def test_a_taken_port_is_one_line_in_the_log(self):
        with socket.socket(type=socket.SOCK_DGRAM) as holder:
            holder.bind(("127.0.0.1", 0))
            port = holder.getsockname()[1]
            self.assert_goes_on_without("127.0.0.1", port, f"UDP port {port}")

    def test_a_broker_on_ipv6_alone_cannot_be_discovered(self):
        self.assert_goes_on_without("::1", 0, "IPv4")


@needs("unshare", "ip")
class BroadcastTests(TestCase):
    """Who answers a broadcast from this machine, and one from its neighbour on the LAN."""

    def assert_answers(self, bind, admits, expected):
        patience = "0.3" if expected[1] == "nobody" else "60"
        command = ["unshare", "-Urn", sys.executable, lan.__file__, bind, admits, patience]
        self.assertEqual(json.loads(subprocess.check_output(command, timeout=110)), expected)

    def test_a_loopback_broker_is_found_on_loopback_and_by_this_machine_alone(self):
        self.assert_answers("127.0.0.1", "admits", ["127.0.0.1", "nobody"])

    def test_a_broker_on_every_address_is_found_by_all(self):
        self.assert_answers("0.0.0.0", "admits", [lan.HERE, lan.HERE])

    def test_a_broker_on_one_address_is_found_on_that_network(self):
        self.assert_answers(lan.HERE, "admits", [lan.HERE, lan.HERE])

    def test_a_broker_on_another_network_is_not_offered_to_this_one(self):
        self.assert_answers(lan.ELSEWHERE, "admits", ["127.0.0.1", "nobody"])

    def test_a_client_is_not_steered_to_an_address_that_would_refuse_it(self):
        self.assert_answers("0.0.0.0", "refuses", ["127.0.0.1", "nobody"])
