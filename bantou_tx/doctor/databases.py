"""Whether SQLite will do, and each PostgreSQL lets the daemon in. Nothing is created."""

import sqlite3
from importlib.util import find_spec
from typing import Any

from bantou_tx.brain.connection import BrainConnection
from bantou_tx.brain.problems import BrainUnavailable
from bantou_tx.config.schema import Config
from bantou_tx.doctor.findings import Finding, fail, ok, warn
from bantou_tx.errors import NO_PSYCOPG
from bantou_tx.store import sqlite_version


async def check(reactor: Any, config: Config) -> list[Finding]:
    urls = {"store": config.store} if config.store else {}
    urls |= {"brain": config.brain.url} if config.brain else {}
    local = [] if config.store else [_sqlite()]
    return local + [await _database(reactor, key, url) for key, url in urls.items()]


def _sqlite() -> Finding:
    if lack := sqlite_version.lack():
        return fail("store", lack, sqlite_version.ADVICE)
    return ok("store", f"SQLite {sqlite3.sqlite_version}")


async def _database(reactor: Any, key: str, url: str) -> Finding:
    if not find_spec("psycopg"):
        return fail(key, *NO_PSYCOPG.split("; "))
    if not url:
        return ok(key, "psycopg is installed; once the daemon runs, `bantou brain` tells of db9")
    connection = BrainConnection(reactor)
    try:
        await connection.open({"conninfo": url})
    except BrainUnavailable as error:
        # The daemon works without its brain.
        report = fail if key == "store" else warn
        return report(key, str(error), f'start that PostgreSQL, or correct "{key}" in the config')
    finally:
        connection.close()
    return ok(key, "its PostgreSQL lets the daemon in")
