"""A real store and workspace without a supervisor, for one part of the daemon at a time."""

import inspect

import msgspec
from twisted.internet import reactor
from twisted.internet.defer import ensureDeferred
from twisted.trial.unittest import TestCase

from bantou_tx.agents import team
from bantou_tx.agents.host import Host
from bantou_tx.agents.views.live import Live
from bantou_tx.board import jobs
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import Config
from bantou_tx.mail import mailbox
from bantou_tx.workspace.layout import Layout
from tests.support.store import new_clock, open_store, scratch


class PartTestCase(TestCase):
    def setUp(self):
        self.clock = new_clock()
        self.root = scratch(self)
        self.config = LiveConfig(Config(workspace=str(self.root)), {})
        self.layout, self.host = Layout(self.config.current), Host()
        self.store = open_store(self, self.clock, self.root / "bantou.db")
        self.parts = []
        self.addCleanup(lambda: ensureDeferred(self.stop_parts()))

    async def configure(self, **keys):
        """As a reload does it."""
        config = self.config.current = msgspec.convert(
            {"workspace": str(self.root), **keys}, Config
        )

        def load(tx):
            team.configure(tx, config.agents)
            jobs.configure(tx, config)
            tx.record("config.loaded")

        await self.write(load)

    def new(self, kind):
        """A part, made with what it asks for by name."""
        given = {"reactor": reactor, "live": Live(self.clock), **vars(self)}
        return kind(*(given[name] for name in inspect.signature(kind).parameters))

    async def start(self, part):
        await part.start()
        self.parts.append(part)
        await self.at_rest()
        return part

    async def stop_parts(self):
        while self.parts:
            await self.parts.pop().stop()

    async def at_rest(self):
        for part in self.parts:
            await getattr(part, "routine", part).at_rest()

    async def advance(self, seconds):
        self.clock.advance(seconds)
        await self.at_rest()

    async def write(self, rule, *args, **kwargs):
        result = await self.store.write(rule, *args, **kwargs)
        await self.at_rest()
        return result

    def column(self, sql, *args):
        return self.store.read(lambda tx: tx.column(sql, *args))

    def waiting(self, address):
        return self.store.read(mailbox.peek, address, 10_000)

    async def take(self, address, state="settled"):
        messages = await self.waiting(address)
        await self.write(mailbox.move, messages, state)
        return messages
