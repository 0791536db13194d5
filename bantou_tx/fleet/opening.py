"""Opens the store that the config names, and moves a SQLite store into a shared one."""

from contextlib import closing
from importlib.util import find_spec
from typing import Any

from twisted.logger import Logger

from bantou_tx import times
from bantou_tx.agents.guards import budgets, troubles
from bantou_tx.config.schema import Config
from bantou_tx.errors import NO_PSYCOPG, StartupError
from bantou_tx.fleet import membership
from bantou_tx.fleet.host import identity_of, name_of
from bantou_tx.store import Store, Transaction, facts
from bantou_tx.workspace import lock, store_marker
from bantou_tx.workspace.layout import Layout

STALLS_PER_LEASE = 4
"""A host that freezes while it writes keeps the others from renewing for this part of a lease."""

log = Logger()


def open_store(reactor: Any, clock: times.Clock, config: Config, layout: Layout) -> Store:
    if not config.store:
        store_marker.require_no_loss(layout)
        return Store(layout.store, reactor, clock)
    _require_driver()
    from bantou_tx.store.postgres.store import SharedStore

    if layout.store.exists():
        log.warn("{path} is not used: `bantou store copy` moves it over", path=layout.store)
    stall_ms = config.fleet.lease_ms // STALLS_PER_LEASE
    return SharedStore(layout.store, reactor, clock, config.store, name_of(config), stall_ms)


def copy_store(config: Config, now: int) -> dict[str, int]:
    """Blocks. Returns how many rows of each table were copied."""
    layout = Layout(config)
    if not config.store:
        raise StartupError('set "store" in the config to the postgresql:// URL to copy to')
    if not layout.store.is_file():
        raise StartupError(f"there is no store at {layout.store} to copy")
    _require_driver()
    from bantou_tx.store.postgres.copying import copy
    from bantou_tx.store.postgres.database import PostgresDatabase

    with lock.hold(layout):
        store_marker.require_no_loss(layout)
        database = PostgresDatabase(config.store, name_of(config)).migrate()
        with closing(database), database.writing(now) as tx:
            counts = copy(layout.store, tx)
            _adopt(tx, membership.Introduction(identity_of(layout), config.fleet.lease_ms))
        layout.store.rename(layout.store.with_name(f"bantou-copied-{now}.db"))
        return counts


def _adopt(tx: Transaction, introduction: membership.Introduction) -> None:
    """The files, sessions and processes that the store tells of are all on this host."""
    for table in ("agents", "turns", "processes"):
        tx.execute(f"UPDATE {table} SET host = ?", tx.host)
    for name in (budgets.CONFIGURED, "alive_at"):
        if (value := facts.get(tx, name)) is not None:
            facts.put(tx, facts.here(tx, name), value)
    troubles.forget_host(tx, "")
    membership.join(tx, introduction)


def _require_driver() -> None:
    if find_spec("psycopg") is None:
        raise StartupError(f'"store" is set, but {NO_PSYCOPG}')
