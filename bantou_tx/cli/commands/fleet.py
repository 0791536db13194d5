"""Setting up a fleet, and giving up one of its hosts."""

import time
from argparse import Namespace

from bantou_tx.cli.config import load_config
from bantou_tx.cli.declare import Argument, Failed, command
from bantou_tx.cli.output import show
from bantou_tx.client import Client


@command()
def copy(client: Client, args: Namespace) -> None:
    """Move the workspace's SQLite store to the PostgreSQL that the config's `store` names.

    Stop the daemon first. The SQLite file is kept, under another name.
    """
    import sqlite3

    from bantou_tx.errors import Refusal, StartupError
    from bantou_tx.fleet.opening import copy_store

    try:
        counts = copy_store(load_config(args.config).config, time.time_ns() // 1_000_000)
    except (Failed, StartupError, Refusal, sqlite3.Error) as error:
        raise Failed(f"nothing was copied: {error}") from None
    show(args, counts, f"Copied {sum(counts.values()):,} rows of {len(counts)} tables.")


@command(Argument("host", help="A lost host of the fleet."))
def forget(client: Client, args: Namespace) -> None:
    """Let a lost host's agents go on elsewhere, without the files that only it has."""
    result = client.host_forget(host=args.host)
    show(args, result, f"{args.host} is forgotten. Agents that no longer wait: {result['agents']}.")
