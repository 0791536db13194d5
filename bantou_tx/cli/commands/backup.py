"""A copy of the store."""

import os
from argparse import Namespace

from bantou_tx.cli.declare import Argument, command
from bantou_tx.cli.output import show
from bantou_tx.client import Client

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
