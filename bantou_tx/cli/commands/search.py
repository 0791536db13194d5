"""Finding text in the store."""

from argparse import Namespace

from bantou_tx.cli.board import short
from bantou_tx.cli.declare import Argument, TextArgument, command
from bantou_tx.cli.output import gist, note, show_table, when
from bantou_tx.client import Client


@command(
    TextArgument("query", help="""Words and '"phrases"', all to be found."""),
    Argument(
        "--kind",
        action="append",
        choices=("artifact", "message", "turn", "task"),
        help="Where to look; may be repeated. Default: all.",
    ),
    Argument("--agent", help="Only what is by, from or to it."),
    Argument("-n", "--limit", type=int, help="How many, up to 200. Default: 20."),
    Argument("--cursor", help="Go on from where a search has stopped."),
)
def search(client: Client, args: Namespace) -> None:
    """Find text in tasks, artifacts, messages and turns.

    Of a turn, only its closing text and its error are searched: not its tool calls or their output.
    """
    found = client.search(
        args.query, kinds=args.kind, agent=args.agent, limit=args.limit, cursor=args.cursor
    )
    rows = (
        {
            "kind": hit["kind"],
            "id": short(str(hit["id"])) if hit["kind"] == "task" else hit["id"],
            "when": when(hit["at"]),
            "agent": hit["agent"],
            "from": hit.get("sender"),
            "label": hit["label"],
            "text": gist(hit.get("snippet", ""), 200),
        }
        for hit in found["hits"]
    )
    show_table(args, found, rows, "Nothing found.")
    if args.json:
        return
    if cursor := found.get("nextCursor"):
        note(f"There are more. For the next, add: --cursor {cursor}")
    elif "turn" in (args.kind or ["turn"]):
        note("Tool calls and their output are not searched.")
