"""The values that every agent can read."""

from __future__ import annotations

from argparse import Namespace

from bantou_tx.cli.board import BRAIN
from bantou_tx.cli.declare import Argument, TextArgument, command, me
from bantou_tx.cli.output import gist, show, show_listing
from bantou_tx.client import Client

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

KEY = Argument("key", help="The value's name.")


@command(KEY, BRAIN)
def get(client: Client, args: Namespace) -> None:
    """Print a shared value."""
    entry = client.brain_context_get(args.key) if args.brain else client.context_get(args.key)
    show(args, entry, entry["value"] if entry else f'Key "{args.key}" not found.')


@command(
    KEY,
    TextArgument("value", help="The text; `-` reads it from standard input."),
    Argument("--if-version", metavar="N", type=int, help="Refuse at another version; 0 is unset."),
)
def put(client: Client, args: Namespace) -> None:
    """Store a value that every agent can read."""
    stored = client.context_set(args.key, args.value, expected_version=args.if_version, agent=me())
    show(args, stored, f'Set "{args.key}" = "{gist(args.value, 200)}"')


@command(BRAIN)
def listing(client: Client, args: Namespace) -> None:
    """List the shared values."""
    found = client.iter_brain_context_list() if args.brain else client.iter_context_list()
    show_listing(args, "entries", found, _row, "No values are set.")


def _row(entry: Any) -> dict[str, object]:
    return {
        "key": entry["key"],
        "version": entry["version"],
        "by": entry["updatedBy"],
        "origin": entry.get("origin"),
        "value": gist(entry["value"]),
    }
