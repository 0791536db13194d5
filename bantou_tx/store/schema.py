"""Brings a store up to date with the numbered files in migrations/."""

import sqlite3
from pathlib import Path

from bantou_tx.errors import StartupError

APPLICATION_ID = int.from_bytes(b"bntx")
MIGRATIONS = Path(__file__).with_name("migrations")


def migrate(connection: sqlite3.Connection, path: Path) -> None:
    steps = {int(file.name.partition("_")[0]): file for file in MIGRATIONS.glob("*.sql")}
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    (application,) = connection.execute("PRAGMA application_id").fetchone()
    if (
        application != APPLICATION_ID
        and connection.execute("SELECT 1 FROM sqlite_master").fetchone()
    ):
        raise StartupError(f"{path} is another program's database: move it away")
    if version > max(steps):
        raise StartupError(
            f"the store {path} has format {version} from a newer bantou-tx, and this one reads "
            f"up to {max(steps)}: upgrade bantou-tx"
        )
    connection.execute("PRAGMA journal_mode = WAL")
    if pending := [
        steps[number].read_text("utf-8") for number in sorted(steps) if number > version
    ]:
        connection.executescript(
            "BEGIN IMMEDIATE;\n"
            + "\n".join(pending)
            + f"PRAGMA application_id = {APPLICATION_ID};"
            + f"PRAGMA user_version = {max(steps)}; COMMIT;"
        )
