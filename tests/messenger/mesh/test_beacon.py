import hmac
import json

from twisted.internet import reactor
from twisted.trial.unittest import TestCase

from bantou_tx import times
from bantou_tx.messenger import discovery
from bantou_tx.messenger.mesh.beacon import Beacon, Sighting
from bantou_tx.messenger.mesh.link import ThisBroker
from tests.messenger.test_discovery import Client
from tests.support.store import new_clock


def mac(text, token=b"token"):
    return hmac.new(token, text.encode(), "sha256").hexdigest()[:32]


class BeaconTests(TestCase):
    def setUp(self):
        clock, self.found = new_clock(), []
        self.now = times.now(clock)
        beacon = Beacon(ThisBroker("a", None, clock, None, False, 7901), "token", self.found.append)
        port = discovery.listen(reactor, "a", "127.0.0.1", 7901, 0, mesh=beacon)
        self.addCleanup(port.stopListening)
        self.address = ("127.0.0.1", port.getHost().port)

    async def probe_after(self, *datagrams):
        client = Client()
        self.addCleanup(reactor.listenUDP(0, client, "127.0.0.1").stopListening)
        for datagram in (*datagrams, {"agent-messenger": "probe", "n": "beef"}):
            client.transport.write(json.dumps(datagram).encode(), self.address)
        return (await client.answers.get())[0]

    def announcement(self, name, age=0, token=b"token", **changed):
        fields = {"agent-messenger": "announce", "id": name, "port": 8000, "ts": self.now - age}
        return {**fields, "mac": mac(f"am-mesh/1|{self.now - age}|{name}|8000", token), **changed}

    async def test_a_probes_nonce_is_signed(self):
        answer = await self.probe_after()
        self.assertEqual((answer["mesh"], answer["mac"]), (True, mac("am-mesh/1|beef|a|7901")))

    async def test_only_a_fresh_announcement_with_our_token_counts(self):
        await self.probe_after(
            self.announcement("stale", age=61_000),
            self.announcement("stranger", token=b"another"),
            self.announcement("moved", port=8001),
            self.announcement("garbled", mac="é"),
            self.announcement("mistyped", ts="now"),
            self.announcement("a"),
            self.announcement("b", age=59_000),
        )
        self.assertEqual(self.found, [Sighting("b", "127.0.0.1", 8000, False)])
