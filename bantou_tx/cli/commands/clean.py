"""Clearing away the worktrees and branches whose work has landed."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from bantou_tx.cli.declare import Failed, Switch, command
from bantou_tx.cli.output import show
from bantou_tx.client import Client, NoDaemon
from bantou_tx.errors import Refusal, StartupError
from bantou_tx.text.escaping import one_line

TIMEOUT_SECONDS = 3600


@command(Switch("--dry-run", help="Only say what would be done."))
def clean(client: Client, args: Namespace) -> None:
    """Remove the worktrees and branches whose work has landed, and list what stays.

    It needs no daemon, so it also works after a mission.
    """
    client.timeout = TIMEOUT_SECONDS
    try:
        cleaned: Any = client.worktree_clean(dry_run=args.dry_run)
    except NoDaemon:
        # A daemon that is named by its URL has neither, and its workspace may not be here.
        if (workspace := client.workspace or client.last_mission()) is None:
            raise
        cleaned = _without_a_daemon(workspace, args.dry_run)
    verb = "Would remove" if args.dry_run else "Removed"
    lines = [f"{verb} {what}" for what in cleaned["removed"]]
    lines += [f"Kept {each['what']}: {each['why']}" for each in cleaned["kept"]]
    show(args, cleaned, "\n".join(map(one_line, lines)) or "There is nothing to remove.")


def _without_a_daemon(workspace: Path, dry_run: bool) -> Any:
    import msgspec

    from bantou_tx.concurrency.blocking import block_on, global_reactor
    from bantou_tx.daemon import offline

    try:
        return msgspec.to_builtins(block_on(offline.clean(global_reactor(), workspace, dry_run)))
    except (StartupError, Refusal) as error:
        raise Failed(str(error)) from None
