"""The board's operations on a real store, called with JSON and answering in JSON."""

from functools import cache

import msgspec
from msgspec import json, structs
from twisted.trial.unittest import TestCase

from bantou_tx.agents import directory, turns
from bantou_tx.agents.host import Host
from bantou_tx.agents.views.live import Live
from bantou_tx.board.tasks import TASKS, WORKABLE
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import Config
from bantou_tx.daemon.core import open_workplaces
from bantou_tx.mail import mailbox
from bantou_tx.operations import (
    artifacts,
    capsules,
    context,
    guides,
    hypotheses,
    importing,
    initiatives,
    outline,
    overview,
    search,
    snapshots,
    spending,
    story,
    task_edits,
    tasks,
    timeline,
)
from bantou_tx.operations.declare import Caller, declared_in
from bantou_tx.operations.dispatch import Dispatcher
from bantou_tx.operations.parameters import Parameters
from bantou_tx.store import journal
from bantou_tx.workspace.layout import Layout
from tests.support.runner import new_git
from tests.support.store import RuleTestCase, new_clock, open_store, scratch

OPERATIONS = declared_in(
    *(artifacts, capsules, context, guides, hypotheses, importing, initiatives, search, tasks),
    *(outline, overview, snapshots, spending, story, task_edits, timeline),
)
TEAM = ("lead", "dev", "qa")


@cache
def _parameters(name):
    return Parameters(OPERATIONS[name].params)


def run(tx, name, caller=None, /, **params):
    decoded = _parameters(name).decode(json.encode(params))
    return OPERATIONS[name].handler(tx, Caller(caller), decoded)


def on_the_wire(result):
    return json.decode(json.encode(result))


def enrol(tx):
    for name in TEAM:
        directory.add(tx, name, "member", name, "on-demand", "standard", "claude")


def add_turn(tx, agent, started_at, finished_at=None, **fields):
    """The record of a turn that has not really run."""
    ending = {"finished_at": finished_at, "outcome": finished_at and "completed"}
    turn = turns.Turn(0, agent, "claude", None, "account", started_at, **ending | fields)
    turn.id = tx.insert(turns.INSERT, *structs.astuple(turn)[1:])
    return turn


def capsule_params(*paths, **params):
    required = {"goal": "g", "ownerAgent": "dev", "branch": "b", "baseCommit": "c"}
    return {**required, "acceptance": "a", "allowedPaths": paths, **params}


class BoardTestCase(RuleTestCase):
    """For the operations that are rules. The caller is the operator unless an agent is named."""

    def setUp(self):
        super().setUp()
        self.do(enrol)

    def call(self, name, caller=None, /, **params):
        return on_the_wire(self.do(run, name, caller, **params))

    def refused(self, refusal, name, caller=None, /, **params):
        return str(self.assertRaises(refusal, lambda: self.call(name, caller, **params)))

    def task(self, title="t", **params):
        return self.call("task.create", title=title, **params)["id"]

    def capsule(self, *paths, **params):
        return self.call("capsule.create", **capsule_params(*paths, **params))

    def mail(self, agent):
        return self.do(mailbox.peek, agent, 100)

    def changes(self, name, caller=None, /, **params):
        """What one call adds to the journal."""
        head = self.do(journal.head)
        self.call(name, caller, **params)
        return self.do(journal.after, head, 100)

    def pages(self, name, field, **params):
        pages, cursor = [], None
        while True:
            page = self.call(name, cursor=cursor, **params)
            pages.append(page[field])
            if not (cursor := page.get("nextCursor")):
                return pages


class CoreTestCase(TestCase):
    """For the operations that need the store's threads."""

    async def setUp(self):
        self.clock = new_clock()
        self.layout = Layout(Config(workspace=str(scratch(self))))
        self.store = open_store(self, self.clock, self.layout.store)
        config = LiveConfig(Config(), {})
        parts = (self.layout, Live(self.clock), config)
        places = open_workplaces(self.store, Host(), config, self.layout, new_git(self))
        self.dispatcher = Dispatcher(OPERATIONS, self.store, Host(), *parts, places, places.base)
        await self.store.write(enrol)

    async def call(self, name, caller=None, /, **params):
        if OPERATIONS[name].is_rule:
            return on_the_wire(await self.store.write(run, name, caller, **params))
        result = await self.dispatcher.call(Caller(caller), name, msgspec.json.encode(params))
        return msgspec.json.decode(result)

    async def refused(self, refusal, name, caller=None, /, **params):
        with self.assertRaises(refusal) as caught:
            await self.call(name, caller, **params)
        return str(caught.exception)


def has_ready_work(tx, agent):
    held = TASKS.select(tx, "assignee = ? AND unmet_dependencies = 0", agent)
    return any(task.status in WORKABLE for task in held)
