"""Serves operations from the store of a workspace whose daemon is not running."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from importlib import import_module
from pkgutil import iter_modules

from msgspec import json

from bantou_tx import operations
from bantou_tx.agents.host import Host
from bantou_tx.agents.views.live import Live
from bantou_tx.concurrency.blocking import global_reactor
from bantou_tx.config.schema import Config
from bantou_tx.errors import Refusal
from bantou_tx.fleet.host import name_of
from bantou_tx.fleet.opening import open_store
from bantou_tx.operations.declare import Caller, declared_in
from bantou_tx.operations.dispatch import Dispatcher
from bantou_tx.store import schema
from bantou_tx.workspace import lock
from bantou_tx.workspace.layout import Layout

_MODULES = (f"{operations.__name__}.{each.name}" for each in iter_modules(operations.__path__))
# Only a daemon compares the records with git before it answers.
OPERATIONS = {
    name: replace(each, first=None) if each.reads else each
    for name, each in declared_in(*map(import_module, _MODULES)).items()
}


async def serve(config: Config, calls: Sequence[tuple[str, object]]) -> list[object]:
    """Each gives its result, or its Refusal. Raises StartupError if the store cannot be used."""
    layout, reactor, host = Layout(config), global_reactor(), Host()
    host.name = name_of(config) if config.store else ""
    writes = not all(OPERATIONS[name].reads for name, _ in calls)
    # A daemon that started meanwhile would not hear of a write. Reading keeps none from starting.
    is_locked = not config.store and (writes or not schema.is_current(layout.store))
    with lock.hold(layout) if is_locked else ExitStack():
        store = open_store(reactor, reactor, config, layout)
        try:
            dispatcher = Dispatcher(OPERATIONS, store, host, Live(reactor))
            encoded = [(name, json.encode(params)) for name, params in calls]
            outcomes = await dispatcher.batch(Caller(), encoded)
        finally:
            await store.close()
    return [each if isinstance(each, Refusal) else json.decode(each) for each in outcomes]
