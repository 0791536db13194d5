"""Long-lived goals."""

from __future__ import annotations

from argparse import Namespace

from bantou_tx.cli.board import ID, PRIORITY, short
from bantou_tx.cli.declare import Argument, TextArgument, command, commas, given, me
from bantou_tx.cli.output import gist, show, show_listing
from bantou_tx.client import Client
from bantou_tx.text.escaping import one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

STATUSES = ("active", "paused", "completed", "abandoned")
GOAL = "What it is to achieve."

FIELDS = (
    Argument("--summary", help="Where it stands."),
    PRIORITY,
    Argument("--source", dest="sources", metavar="FILE,…", type=commas, help="What it comes from."),
    Argument("--status", choices=STATUSES, help="At first, active."),
)


@command(
    TextArgument("title", help="Its name."), Argument("--goal", required=True, help=GOAL), *FIELDS
)
def create(client: Client, args: Namespace) -> None:
    """Add a goal that tasks and capsules can belong to."""
    made = client.initiative_create(args.title, args.goal, agent=me(), **given(args, FIELDS))
    line = f'Initiative {made["id"]} created: "{made["title"]}" [{made["status"]}]'
    show(args, made, one_line(line))


@command(Argument("--status", choices=STATUSES, help="Only those with this status."))
def listing(client: Client, args: Namespace) -> None:
    """List initiatives."""
    found = client.iter_initiative_list(status=args.status)
    show_listing(args, "initiatives", found, _row, "No initiatives found.")


def _row(each: Any) -> dict[str, object]:
    return {
        "initiative": short(each["id"]),
        "status": each["status"],
        "pri": each["priority"],
        "title": each["title"],
        "summary": gist(each["summary"]),
    }


@command(ID)
def get(client: Client, args: Namespace) -> None:
    """Print an initiative as JSON."""
    show(args, client.initiative_get(args.id))


@command(ID, Argument("--title", help="Its name."), Argument("--goal", help=GOAL), *FIELDS)
def update(client: Client, args: Namespace) -> None:
    """Change an initiative."""
    changed = client.initiative_update(
        args.id, title=args.title, goal=args.goal, agent=me(), **given(args, FIELDS)
    )
    show(args, changed, f"Initiative {changed['id']} updated [{changed['status']}]")
