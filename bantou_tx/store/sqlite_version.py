"""Whether the SQLite that Python has loaded can keep a store."""

import sqlite3
from contextlib import closing

LEAST = (3, 35)
"""The first with RETURNING, which pruning uses."""
ADVICE = "upgrade the system's SQLite, or install bantou with a Python that brings its own"


def lack() -> str | None:
    if sqlite3.sqlite_version_info < LEAST:
        least = ".".join(map(str, LEAST))
        return f"the store needs SQLite {least} or later, and Python has {sqlite3.sqlite_version}"
    with closing(sqlite3.connect(":memory:")) as probe:
        try:
            probe.execute("CREATE VIRTUAL TABLE probe USING fts5 (text, tokenize = 'trigram')")
        except sqlite3.OperationalError:
            return "the store needs FTS5, and Python's SQLite was built without it"
    return None
