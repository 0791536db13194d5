"""Setting up a fleet, and giving up one of its hosts."""

import os
import time
from argparse import Namespace
from pathlib import Path

from bantou_tx.cli.declare import Argument, Failed, command
from bantou_tx.cli.output import show
from bantou_tx.client import Client


@command()
def copy(client: Client, args: Namespace) -> None:
    """Move the workspace's SQLite store to the PostgreSQL that the config's `store` names.

    Stop the daemon first. The SQLite file is kept, under another name.
    """
    import sqlite3

    from bantou_tx.client.discovery import project_config
    from bantou_tx.config.load import load
    from bantou_tx.errors import Refusal, StartupError
    from bantou_tx.fleet.opening import copy_store

    path = args.config or project_config()
    try:
        config = load(Path(path) if path else None, os.environ).config
        counts = copy_store(config, time.time_ns() // 1_000_000)
    except (StartupError, Refusal, sqlite3.Error) as error:
        raise Failed(f"nothing was copied: {error}") from None
    show(args, counts, f"Copied {sum(counts.values()):,} rows of {len(counts)} tables.")


@command(Argument("host", help="A lost host of the fleet."))
def forget(client: Client, args: Namespace) -> None:
    """Let a lost host's agents go on elsewhere, without the files that only it has."""
    result = client.host_forget(host=args.host)
    show(args, result, f"{args.host} is forgotten. Agents that no longer wait: {result['agents']}.")
