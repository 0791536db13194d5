"""Real brokers on loopback ports, in the test's own process and on one clock that it moves."""

import json
import shutil
from itertools import count

import msgspec
from twisted.internet import reactor
from twisted.internet.defer import ensureDeferred
from twisted.internet.task import Clock
from twisted.trial.unittest import TestCase
from twisted.web.resource import Resource

from bantou_tx.config import schema
from bantou_tx.fleet import operations
from bantou_tx.messenger.broker import Broker
from bantou_tx.peers import letters
from bantou_tx.web.access import Gate
from bantou_tx.web.listener import listen
from tests.messenger.broker import AUTHORIZED, texts
from tests.support.http import TOKEN, fetch, serve
from tests.support.store import new_clock, open_store, scratch
from tests.support.waiting import eventually


class Host:
    def __init__(self, case, name, environ=None, **config):
        self.name, self.port, self.url = name, 0, None
        self.config = {"id": name, "token": TOKEN, "mesh": "on", "bind": "127.0.0.1", **config}
        self._case = case
        self._environ = environ or {}
        self._workspace = scratch(case)
        self._listening = None

    async def start(self):
        """On the port that it had before."""
        clock = self._case.clock
        config = msgspec.convert({"discovery": "off", **self.config}, schema.BrokerConfig)
        self.store = open_store(self._case, clock, self._workspace / "bantou.db")
        self._case.addCleanup(lambda: ensureDeferred(self.stop()))
        self._broker = broker = Broker(
            reactor, self.store, clock, config, self._workspace, self._environ
        )
        await broker.start()
        gate = Gate("broker", config, config.token, token_required=True, is_signed=broker.is_signed)
        self._listening = listen(reactor, Clock(), gate, broker.resource(), self.port, must=True)
        self.url = self._listening.url
        self.port = broker.port = self._listening.port
        await broker.open(gate, self.url)
        return self

    async def stop(self):
        listening, self._listening = self._listening, None
        if listening:
            await self._broker.stop()
            await listening.stop()
            await self.store.close()

    async def back_up(self):
        """Returns what puts the copy back."""
        await self.stop()
        copy = shutil.copytree(self._workspace, scratch(self._case) / "copy")
        await self._restart()

        async def restore():
            await self.stop()
            shutil.rmtree(self._workspace)
            shutil.copytree(copy, self._workspace)
            await self._restart()

        return restore

    async def wipe(self):
        await self.stop()
        self._workspace = scratch(self._case)
        await self._restart()

    def _restart(self):
        self._case.clock.advance(0.5)
        return self.start()

    async def post(self, route, **body):
        reply = await fetch(f"{self.url}/{route}", body, method="POST", headers=AUTHORIZED)
        self._case.assertEqual(reply.status, 200, reply.body)
        return reply.json

    async def join(self, name, **more):
        body = {"pid": next(self._case.pids), "hostname": self.name, "name": name, **more}
        return (await self.post("register", **body))["id"]

    async def send(self, to, *texts, **more):
        for text in texts:
            sent = await self.post("send-message", to=to, text=text, **more)
            self._case.assertTrue(sent["ok"], sent)
        return sent

    async def take(self, peer_id, last):
        """Polls and acknowledges up to the message with this text, and returns them all."""
        taken = []
        while last not in texts({"messages": taken})[-1:]:
            await self._case.until(lambda: self.store.read(letters.count_waiting, peer_id))
            batch = (await self.post("poll-messages", id=peer_id))["messages"]
            await self.post(
                "acknowledge-messages", id=peer_id, message_ids=[m["id"] for m in batch]
            )
            taken += batch
        return taken

    async def texts(self, peer_id, last):
        return texts({"messages": await self.take(peer_id, last)})

    async def names(self, **filters):
        return [peer["name"] for peer in await self.post("list-peers", **filters)]

    async def sees(self, name):
        async def is_listed():
            return name in await self.names()

        await self._case.until(is_listed)

    async def knows(self, host_id, **expected):
        """Waits until `host.list` says this of the host, and returns its line."""

        async def line():
            found = await self.store.read(operations.list_hosts.handler, None, None)
            for host in found.hosts:
                if host.id == host_id and all(getattr(host, k) == v for k, v in expected.items()):
                    return host
            return None

        return await self._case.until(line)

    def value(self, sql):
        return self.store.read(lambda tx: tx.value(sql))

    async def comes_to(self, sql, expected):
        async def is_so():
            return await self.value(sql) == expected

        await self._case.until(is_so)


class Listener(Resource):
    """Answers every POST with `answer(request, body)`, and keeps what it was sent."""

    isLeaf = True

    def __init__(self, case, answer):
        self.heard = []
        self._answer = answer
        listening = serve(
            case, self, Gate("rpc", schema.ListenerConfig(), "", open_routes=["POST *"])
        )
        self.url, self.port = listening.url, listening.port

    def render_POST(self, request):
        body = request.content.read()
        self.heard.append((request.getHeader("authorization"), body))
        reply = self._answer(request, json.loads(body))
        return reply if isinstance(reply, bytes | int) else json.dumps(reply).encode()


class MeshTestCase(TestCase):
    def setUp(self):
        self.clock = new_clock()
        self.pids = count(100)

    def start(self, name, **config):
        return Host(self, name, **config).start()

    async def pair(self, **config):
        """`a` names `b`, which calls back with signatures."""
        b = await self.start("b", **config)
        a = await self.start("a", peers=[b.url], **config)
        await a.knows("b", url=b.url)
        await b.knows("a", url=a.url)
        return a, b

    async def until(self, condition):
        """Hurries the clock on to the next sync, and then lets it keep about the real pace."""
        tries = count(1)

        def tick():
            number = next(tries)
            self.clock.advance(1 if number % (12 if number <= 60 else 180) == 0 else 0)
            return condition()

        return await eventually(tick)
