"""A few operations of every kind, on a real store."""

import sys
from types import SimpleNamespace
from typing import Any

from twisted.internet import reactor
from twisted.internet.defer import Deferred

from bantou_tx import errors
from bantou_tx.agents import directory
from bantou_tx.agents.host import Host
from bantou_tx.operations.declare import ANYONE, OK, OPERATOR, Params, declared_in, operation
from bantou_tx.operations.dispatch import Dispatcher
from tests.support.store import new_clock, open_store


async def open_notes(case):
    """A core with one agent, `dev`, and its dispatcher."""
    core = SimpleNamespace(store=open_store(case, new_clock()))
    core.waiting, core.cancelled = Deferred(), Deferred()
    core.go_on = Deferred(lambda _: reactor.callLater(0, core.cancelled.callback, None))
    await core.store.write(lambda tx: tx.execute("CREATE TABLE test_notes (text TEXT)"))
    await core.store.write(directory.add, "dev", "member", "dev", "on-demand", "high", "claude")
    return core, Dispatcher(declared_in(sys.modules[__name__]), core.store, Host(), core)


def count(tx):
    return tx.value("SELECT count(*) FROM test_notes")


class Add(Params):
    text: str
    then: str = ""


class List(Params):
    limit: int = 100


class Event(Params):
    type: str = "unknown"
    payload: dict[str, Any] | None = None
    delivery_id: str | None = None


@operation("note.add", callers=ANYONE)
def add(tx, caller, params: Add):
    """Add a note,
    and then fail if asked to."""
    tx.execute("INSERT INTO test_notes VALUES (?)", params.text)
    tx.record("note.added")
    if params.then:
        raise getattr(errors, params.then, KeyError)("as asked")
    return {"count": count(tx), "by": caller.agent}


@operation("note.list", callers=ANYONE, reads=True)
def list_notes(tx, caller, params: List):
    return tx.column("SELECT text FROM test_notes LIMIT ?", params.limit)


@operation("note.clear", callers=OPERATOR)
def clear(tx, caller, params: Params):
    tx.execute("DELETE FROM test_notes")
    return OK


@operation("note.wait", callers=ANYONE, reads=True, tool=False)
async def wait(core: SimpleNamespace, caller, params: Params):
    reactor.callLater(0, core.waiting.callback, None)
    await core.go_on


@operation("note.addLater", callers=ANYONE, tool=False)
async def add_later(core: SimpleNamespace, caller, params: Add):
    await wait.handler(core, caller, params)
    return await core.store.write(add.handler, caller, params)


@operation("health.check", callers=ANYONE, reads=True, tool=False)
async def health(core: SimpleNamespace, caller, params: Params):
    return {"count": await core.store.read(count)}


@operation("event.push", callers=ANYONE, tool=False)
def push(tx, caller, params: Event):
    return params
