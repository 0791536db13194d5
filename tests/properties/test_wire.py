"""Datagrams, JSON-RPC, and the HTTP answers that the client reads."""

import io
import json
import socket
from types import SimpleNamespace
from unittest.mock import Mock, patch

import msgspec
from hypothesis import given
from hypothesis import strategies as st
from twisted.trial.unittest import SynchronousTestCase

from bantou_tx.client import Client, ClientError
from bantou_tx.messenger import discovery
from bantou_tx.messenger.mesh import beacon
from bantou_tx.web import bodies, jsonrpc
from tests.properties.seeded import chunkings, damaged, encoded, near, seeded, values
from tests.support.store import START, new_clock

PROBE = {"agent-messenger": "probe", "n": "beef"}
ANNOUNCEMENT = {"agent-messenger": "announce", "id": "them", "port": 7901, "ts": START * 1000}
ANNOUNCEMENT["mac"] = beacon.mac("token", START * 1000, "them", 7901)
CALL = {"jsonrpc": "2.0", "id": 1, "method": "task.get", "params": {"id": "a"}}
ANSWER = {"jsonrpc": "2.0", "id": 0, "result": {"id": "a"}}
REFUSAL = {
    "jsonrpc": "2.0",
    "id": 0,
    "error": {"code": 1, "message": "no", "data": {"reason": "r"}},
}


def depth(value):
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(depth, value.values() if isinstance(value, dict) else value), default=0)


class DatagramTests(SynchronousTestCase):
    def hear(self, datagram):
        """The answers and the sightings that it leads to. The socket only records."""
        home = SimpleNamespace(clock=new_clock(), store=None, id="us", port=1)
        udp, sightings = Mock(), []
        ear = beacon.Beacon(home, "token", sightings.append)
        port = discovery.Port({}, discovery.LOOPBACK, lambda source: True, ear)
        port.open(udp, 1)
        for protocol in (udp.listenMulticast.call_args.args[1], ear):
            protocol.datagramReceived(datagram, ("127.0.0.1", 1))
        return udp.listenMulticast.return_value.write.call_args_list, sightings

    @seeded(150)
    @given(near(PROBE, ANNOUNCEMENT))
    def test_only_a_probe_is_answered_and_only_what_is_signed_is_believed(self, datagram):
        answers, sightings = self.hear(datagram)
        if answers or datagram == encoded(PROBE):
            self.assertEqual((json.loads(datagram)["agent-messenger"], len(answers)), ("probe", 1))
        if sightings or datagram == encoded(ANNOUNCEMENT):
            self.assertLessEqual(ANNOUNCEMENT.items(), json.loads(datagram).items())
            self.assertEqual({(each.id, each.port) for each in sightings}, {("them", 7901)})


class JsonRpcTests(SynchronousTestCase):
    @seeded(150)
    @given(near(CALL, [CALL, CALL]))
    def test_all_but_a_notification_gets_one_well_formed_answer(self, text):
        message = jsonrpc.parse(text)
        replies = jsonrpc.replies(message, [True] * len(message.calls))
        answers = json.loads(msgspec.json.encode(replies if message.is_batch else [replies])) or []
        notifications = [call for call in message.calls if call.id is msgspec.UNSET]
        answers = [answer for answer in answers if answer]
        self.assertEqual(len(answers), len(message.parts) - len(notifications))
        for answer in answers:
            self.assertIn(sorted(answer), (["id", "jsonrpc", "result"], ["error", "id", "jsonrpc"]))

    @seeded(60)
    @given(values, st.text('[]{}"\\', max_size=8))
    def test_nesting_is_measured_whatever_the_strings_hold(self, value, brackets):
        document = [brackets, {brackets: value}]
        with patch.object(bodies, "MOST_NESTING", depth(document)):
            bodies.check_nesting(encoded(document))
            self.assertRaises(bodies.TooLarge, bodies.check_nesting, encoded([document]))


class Trickle(io.RawIOBase):
    def __init__(self, chunks):
        self._chunks = list(chunks)

    def readable(self):
        return True

    def readinto(self, buffer):
        chunk = self._chunks.pop(0) if self._chunks else b""
        if rest := chunk[len(buffer) :]:
            self._chunks.insert(0, rest)
        size = min(len(chunk), len(buffer))
        buffer[:size] = chunk[:size]
        return size


@st.composite
def framed(draw, body):
    sized = b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
    chunks = b"".join(b"%x;a=b\r\n%b\r\n" % (len(c), c) for c in draw(chunkings(body)))
    chunked = b"transfer-encoding: Chunked\r\n\r\n%b0\r\nTrailer: t\r\n\r\n" % chunks
    return b"HTTP/1.1 200 OK\r\n" + draw(st.sampled_from([sized, chunked, b"\r\n" + body]))


class ClientTests(SynchronousTestCase):
    def call(self, chunks):
        """A real socket would not keep the chunks apart."""
        wire = Mock(makefile=lambda mode: io.BufferedReader(Trickle(chunks)))
        with patch.object(socket, "create_connection", return_value=wire):
            return Client("http://127.0.0.1:1").call("task.create")

    @seeded(50)
    @given(values, st.data())
    def test_a_result_arrives_in_any_framing_and_any_chunks(self, result, data):
        answer = data.draw(framed(encoded({**ANSWER, "result": result})))
        self.assertEqual(self.call(data.draw(chunkings(answer))), result)

    @seeded(150)
    @given(
        near(ANSWER, REFUSAL).flatmap(framed)
        | framed(encoded(ANSWER)).flatmap(damaged)
        | st.integers(-1, 10**30).map(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n{}".__mod__)
    )
    def test_any_answer_is_a_result_or_a_client_error(self, answer):
        try:
            self.call([answer])
        except ClientError as error:
            self.assertIsInstance(str(error), str)
