"""A real broker on a loopback port, with a clock that the test moves."""

from itertools import count

from twisted.internet import reactor
from twisted.internet.defer import ensureDeferred
from twisted.trial.unittest import TestCase

from bantou_tx.config import schema
from bantou_tx.messenger.broker import Broker
from bantou_tx.web.access import Gate
from tests.support.http import TOKEN, connect, fetch, serve
from tests.support.store import new_clock, open_store, scratch
from tests.support.waiting import eventually

AUTHORIZED = {"Authorization": f"Bearer {TOKEN}"}


class BrokerTestCase(TestCase):
    config = schema.BrokerConfig(id="broker-a", token=TOKEN)

    async def setUp(self):
        self.clock = new_clock()
        self.workspace = scratch(self)
        self.pids = count(100)
        await self.start()

    async def start(self):
        self.store = open_store(self, self.clock, self.workspace / "bantou.db")
        self.broker = broker = Broker(
            reactor, self.store, self.clock, self.config, self.workspace, {}
        )
        await broker.start()
        gate = Gate("broker", self.config, TOKEN, token_required=True)
        listening = serve(self, broker.resource(), gate)
        self.addCleanup(lambda: ensureDeferred(broker.stop()))
        self.url, broker.port = listening.url, listening.port

    async def stop(self):
        await self.broker.stop()
        await self.store.close()

    def request(self, route, body):
        return fetch(f"{self.url}/{route}", body, method="POST", headers=AUTHORIZED)

    async def post(self, route, **body):
        reply = await self.request(route, body)
        self.assertEqual(reply.status, 200, reply.body)
        return reply.json

    async def join(self, name, **more):
        body = {"pid": next(self.pids), "hostname": "desk", "name": name, **more}
        return (await self.post("register", **body))["id"]

    def send(self, to, text, **more):
        return self.post("send-message", to=to, text=text, **more)

    async def poll(self, peer_id):
        """For a poll that is not held."""
        return texts(await self.post("poll-messages", id=peer_id))

    async def start_poll(self, peer_id):
        wire = await connect(self.url)
        self.addCleanup(lambda: ensureDeferred(wire.hang_up()))
        wire.request(f"{self.url}/poll-messages", {"id": peer_id}, headers=AUTHORIZED)
        return wire

    async def hold_poll(self, peer_id):
        """Returns the connection once the broker has the poll."""
        before = self.clock.getDelayedCalls()[:]
        wire = await self.start_poll(peer_id)
        await eventually(lambda: any(timer not in before for timer in self.holds()))
        return wire

    def holds(self):
        soon = self.clock.seconds() + 1
        return [timer for timer in self.clock.getDelayedCalls() if timer.getTime() == soon]

    async def names(self, **filters):
        return [peer["name"] for peer in await self.post("list-peers", **filters)]

    async def until_stored(self, sql, value):
        await eventually(lambda: self.store.read(lambda tx: tx.value(sql) == value))


def texts(reply):
    return [message["text"] for message in reply["messages"]]
