"""Finding text in the store."""

from argparse import Namespace

from bantou_tx.cli.declare import Argument, TextArgument, command
from bantou_tx.cli.output import gist, show_table, when
from bantou_tx.client import Client


@command(
    TextArgument("query", help="""Words and '"phrases"', all to be found."""),
    Argument(
        "--kind",
        action="append",
        choices=("artifact", "message", "turn"),
        help="Where to look; may be repeated. Default: all.",
    ),
    Argument("--agent", help="Only what is by, from or to it."),
    Argument("-n", "--limit", type=int, help="How many. Default: 20."),
)
def search(client: Client, args: Namespace) -> None:
    """Find text in artifacts, messages and turns."""
    found = client.search(args.query, kinds=args.kind, agent=args.agent, limit=args.limit)
    rows = (
        {
            "kind": hit["kind"],
            "id": hit["id"],
            "when": when(hit["at"]),
            "agent": hit["agent"],
            "from": hit.get("sender"),
            "label": hit["label"],
            "text": gist(hit.get("snippet", ""), 200),
        }
        for hit in found["hits"]
    )
    show_table(args, found, rows, "Nothing found.")
