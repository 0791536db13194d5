"""The store as a whole: backing it up, importing from wanman, and moving it to PostgreSQL."""

import os
import time
from argparse import Namespace

from bantou_tx.cli.config import load_config
from bantou_tx.cli.declare import Argument, Failed, command
from bantou_tx.cli.output import show
from bantou_tx.client import Client
from bantou_tx.errors import Refusal, StartupError

TIMEOUT_SECONDS = 3600


@command(
    Argument("path", nargs="?", help="A new file, or a directory. Default: `<workspace>/backups`.")
)
def backup(client: Client, args: Namespace) -> None:
    """Copy the store while the daemon runs.

    To restore a copy, put it into a new workspace as `bantou.db`.
    """
    client.timeout = TIMEOUT_SECONDS
    copy = client.store_backup(path=args.path and os.path.join(os.getcwd(), args.path))
    show(args, copy, f"Wrote {copy['path']} ({copy['bytes'] / 2**20:,.1f} MB).")


@command(Argument("database", help="A `wanman.db`, which is only read."))
def import_database(client: Client, args: Namespace) -> None:
    """Copy a wanman database's board and mail into the daemon's store.

    Repeating it adds nothing.
    """
    client.timeout = TIMEOUT_SECONDS
    added = client.store_import(os.path.abspath(args.database))
    text = (
        "Imported {tasks} tasks, {initiatives} initiatives, {capsules} capsules, {context} context"
        " values and {messages} messages, of which {undelivered} wait in a mailbox."
    ).format_map(added)
    if dropped := added["droppedReferences"]:
        text += f" Left out {dropped} links that named no record, or several, or made a cycle."
    show(args, added, text)


@command()
def copy(client: Client, args: Namespace) -> None:
    """Move the workspace's SQLite store to the PostgreSQL that the config's `store` names.

    Stop the daemon first. The SQLite file is kept, under another name.
    """
    import sqlite3

    from bantou_tx.fleet.opening import copy_store

    try:
        counts = copy_store(load_config(args.config).config, time.time_ns() // 1_000_000)
    except (Failed, StartupError, Refusal, sqlite3.Error) as error:
        raise Failed(f"nothing was copied: {error}") from None
    show(args, counts, f"Copied {sum(counts.values()):,} rows of {len(counts)} tables.")
