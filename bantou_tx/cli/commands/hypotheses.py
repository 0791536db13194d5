"""Ideas to try, and how they turned out."""

from argparse import Namespace
from functools import partial

from bantou_tx.cli.board import newest
from bantou_tx.cli.declare import Argument, Failed, TextArgument, command, commas, given, me
from bantou_tx.cli.output import gist, show, show_table
from bantou_tx.client import Client

STATUSES = ("proposed", "active", "validated", "rejected", "abandoned")
FIELDS = (
    Argument("--rationale", help="Why it may hold."),
    Argument("--expected-value", dest="expected_value", help="What it would gain."),
    Argument("--estimated-cost", dest="estimated_cost", help="What trying it takes."),
    Argument("--parent", dest="parent_id", type=int, help="The hypothesis that led to it."),
)


def numbers(text: str) -> list[int]:
    return [int(part) for part in commas(text)]


@command(TextArgument("title", help="The idea, in a line."), *FIELDS)
def create(client: Client, args: Namespace) -> None:
    """Propose an idea to try."""
    made = client.hypothesis_create(args.title, agent=me("ceo"), **given(args, FIELDS))
    show(args, made, f"Hypothesis #{made[0]['id']} created: {args.title}")


@command(
    Argument("--status", choices=STATUSES, help="Only those with this status."),
    Argument("--tree", metavar="ID", type=int, help="Instead: this one and all beneath it."),
    Argument("-n", "--limit", type=int, help="How many. Default: 100."),
)
def listing(client: Client, args: Namespace) -> None:
    """List the newest hypotheses, or one tree of them."""
    read = partial(client.hypothesis_list, status=args.status, tree_root=args.tree)
    is_whole_tree = args.tree is not None and args.limit is None
    found = read() if is_whole_tree else newest(read, args.limit)
    rows = (
        {
            "id": each["id"],
            "status": each["status"],
            "parent": each["parent_id"],
            "title": each["title"],
            "outcome": gist(each["outcome"] or ""),
        }
        for each in found
    )
    show_table(args, found, rows, "No hypotheses found.")


@command(
    Argument("id", type=int, help="The hypothesis's number."),
    Argument("--status", required=True, choices=STATUSES, help="The new status."),
    Argument("--outcome", help="What was found."),
    Argument("--evidence", metavar="ID,…", type=numbers, help="Artifacts that show it."),
)
def update(client: Client, args: Namespace) -> None:
    """Record how a hypothesis stands."""
    changed = client.hypothesis_update(
        args.id, args.status, outcome=args.outcome, evidence=args.evidence, agent=me("ceo")
    )
    if not changed:
        raise Failed(f"Hypothesis #{args.id} not found")
    show(args, changed, f"Hypothesis #{args.id} updated: status={args.status}")
