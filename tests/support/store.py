"""A real store in a scratch directory, on a clock that the test moves."""

import shutil
import tempfile
from functools import cache
from pathlib import Path

from twisted.internet import reactor
from twisted.internet.task import Clock
from twisted.trial.unittest import TestCase

from bantou_tx import times
from bantou_tx.store import Store
from bantou_tx.store.database import Database
from bantou_tx.store.postgres.database import PostgresDatabase
from bantou_tx.store.postgres.store import SharedStore
from tests.support import postgres

START = 1_800_000_000

_EMPTY_EVERY_TABLE = """
    SET enable_seqscan = on; SET session_replication_role = replica;
    DO $$ DECLARE name TEXT; BEGIN
        FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = current_schema() LOOP
            EXECUTE 'DELETE FROM ' || name;
        END LOOP;
        PERFORM setval(oid, 1, FALSE) FROM pg_class WHERE relkind = 'S';
    END $$
"""


def scratch(case):
    """A directory outside any repository, removed after the test."""
    path = Path(tempfile.mkdtemp(prefix="bantou-")).resolve()
    case.addCleanup(_remove, path)
    return path


def _remove(path):
    for directory in path.rglob("*/"):
        if not directory.is_symlink() and directory.is_dir():
            directory.chmod(0o700)
    shutil.rmtree(path, ignore_errors=True)


def new_clock():
    clock = Clock()
    clock.advance(START)
    return clock


def open_store(case, clock, path=None):
    """On PostgreSQL if the case says so. The same `path` opens the same store again."""
    path = path or scratch(case) / "bantou.db"
    if getattr(case, "on_postgres", False):
        urls = vars(case).setdefault("_databases", {})
        urls[path] = urls.get(path) or new_store_url(case)
        store = SharedStore(path, reactor, clock, urls[path], "", 60_000)
    else:
        store = Store(path, reactor, clock)
    case.addCleanup(store.close)
    return store


@cache
def _template():
    url = postgres.shared_cluster().new_database()
    PostgresDatabase(url).migrate().close()
    return url.rpartition("/")[2]


def new_store_url(case):
    """A database with an empty store in it."""
    return postgres.new_database(case, f"TEMPLATE {_template()} STRATEGY FILE_COPY")


@cache
def _reused():
    return postgres.shared_cluster().new_database(f"TEMPLATE {_template()}")


def _emptied_database():
    """Several times quicker than a new one."""
    database = PostgresDatabase(_reused())
    with database.new_connection() as connection:
        connection.execute(_EMPTY_EVERY_TABLE)
    return database


class RuleTestCase(TestCase):
    """For functions of a transaction: `self.do(rule, *args)` commits one and returns its result."""

    def setUp(self):
        self.clock = new_clock()
        if getattr(self, "on_postgres", False):
            self.database = _emptied_database()
        else:
            self.database = Database.open(scratch(self) / "bantou.db")
        self.addCleanup(self.database.close)

    def do(self, rule, /, *args, **kwargs):
        with self.database.writing(times.now(self.clock)) as tx:
            return rule(tx, *args, **kwargs)
