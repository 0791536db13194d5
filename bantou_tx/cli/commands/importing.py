"""Moving from wanman."""

import os
from argparse import Namespace

from bantou_tx.cli.declare import Argument, command
from bantou_tx.cli.output import show
from bantou_tx.client import Client


@command(Argument("database", help="A `wanman.db`, which is only read."))
def import_database(client: Client, args: Namespace) -> None:
    """Copy a wanman database's board and mail into the daemon's store.

    Repeating it adds nothing.
    """
    client.timeout = 3600
    added = client.store_import(os.path.abspath(args.database))
    text = (
        "Imported {tasks} tasks, {initiatives} initiatives, {capsules} capsules, {context} context"
        " values and {messages} messages, of which {undelivered} wait in a mailbox."
    ).format_map(added)
    if dropped := added["droppedReferences"]:
        text += f" Left out {dropped} links that named no record, or several, or made a cycle."
    show(args, added, text)
