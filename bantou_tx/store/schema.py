"""Brings a store up to date with the numbered files in migrations/."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from bantou_tx.errors import StartupError

APPLICATION_ID = int.from_bytes(b"bntx")
MIGRATIONS = Path(__file__).with_name("migrations")


def pending(version: int, where: object) -> tuple[int, str]:
    """The latest format, and the statements that lead there from `version`."""
    steps = {int(file.name.partition("_")[0]): file for file in MIGRATIONS.glob("*.sql")}
    if version > max(steps):
        raise StartupError(
            f"the store {where} has format {version} from a newer bantou-tx, and this one reads "
            f"up to {max(steps)}: upgrade bantou-tx"
        )
    return max(steps), "\n".join(steps[n].read_text("utf-8") for n in sorted(steps) if n > version)


def is_current(path: Path) -> bool:
    """Whether opening this SQLite store would leave it as it is."""
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True)) as db,
    ):
        return not pending(db.execute("PRAGMA user_version").fetchone()[0], path)[1]
    return False


def migrate(connection: sqlite3.Connection, path: Path) -> None:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    (application,) = connection.execute("PRAGMA application_id").fetchone()
    if (
        application != APPLICATION_ID
        and connection.execute("SELECT 1 FROM sqlite_master").fetchone()
    ):
        raise StartupError(f"{path} is another program's database: move it away")
    latest, statements = pending(version, path)
    connection.execute("PRAGMA journal_mode = WAL")
    if statements:
        connection.executescript(
            f"BEGIN IMMEDIATE;\n{statements}\nPRAGMA application_id = {APPLICATION_ID};"
            f"PRAGMA user_version = {latest}; COMMIT;"
        )
