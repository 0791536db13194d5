"""Findings and outputs that the whole team keeps."""

import json
from argparse import Namespace
from functools import partial

from bantou_tx.cli.board import BRAIN, newest
from bantou_tx.cli.declare import Argument, Failed, Switch, TextArgument, command, me
from bantou_tx.cli.output import as_json, note, show, show_table
from bantou_tx.client import Client
from bantou_tx.text.escaping import one_line

KINDS = (
    "competitor",
    "market_data",
    "customer_profile",
    "location_data",
    "budget_item",
    "revenue_forecast",
    "financial_summary",
    "brand_asset",
    "content_plan",
    "tech_spec",
)
MOST_BYTES = 8 * 1024 * 1024
ID = Argument("id", type=int, help="The artifact's number.")


@command(
    TextArgument("metadata", required=False, help="Its structured data, as a JSON object."),
    Argument("--kind", required=True, help=f"One of {', '.join(KINDS)}."),
    Argument("--path", required=True, help="Its name, as domain/category/item."),
    Argument("--source", required=True, help="Where it comes from."),
    Argument("--confidence", required=True, type=float, help="How sure it is, from 0 to 1."),
    Argument("--task", help="The task that produced it."),
    Argument("--file", type=str, help="A text file that holds its content."),
    Argument("--content", help="Its content."),
    Switch("--allow-nonstandard", help="Accept another kind, and mark it so."),
)
def put(client: Client, args: Namespace) -> None:
    """Keep a finding or an output."""
    metadata = _object_in(args.metadata or "{}")
    if not 0 <= args.confidence <= 1:
        raise Failed("--confidence must be a number from 0 to 1")
    if args.kind not in KINDS:
        if not args.allow_nonstandard:
            raise Failed(f"--kind must be one of {', '.join(KINDS)}, unless --allow-nonstandard")
        metadata["non_standard_kind"] = True
    stored = client.artifact_put(
        args.kind,
        args.source,
        args.confidence,
        path=args.path,
        content=_text_in(args.file) if args.file else args.content,
        metadata=metadata,
        task_id=args.task,
        agent=me(),
    )
    if "/" not in args.path:
        note("warning: a --path reads best as domain/category/item")
    facts = f"kind={args.kind} source={args.source} confidence={args.confidence:g}"
    show(args, stored, f"Artifact stored: {facts} id={stored[0]['id']}")


def _object_in(text: str) -> dict[str, object]:
    try:
        metadata = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Failed(f"the metadata is not JSON: {error}") from None
    if not isinstance(metadata, dict):
        raise Failed("""the metadata must be a JSON object, such as '{"amount": 3}'""")
    return metadata


def _text_in(path: str) -> str:
    with open(path, "rb") as file:
        data = file.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise Failed(f"{path} is too large: the limit is {MOST_BYTES >> 20} MiB")
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise Failed(f"{path} is not UTF-8 text") from None


@command(
    Argument("--agent", help="Only this author's."),
    Argument("--kind", help="Only those of this kind."),
    Switch("--unverified", help="Only those that nobody has verified."),
    Argument("-n", "--limit", type=int, help="How many. Default: 100."),
    BRAIN,
)
def listing(client: Client, args: Namespace) -> None:
    """List the newest artifacts."""
    verified = False if args.unverified else None
    read = client.brain_artifact_list if args.brain else client.artifact_list
    found = newest(partial(read, agent=args.agent, kind=args.kind, verified=verified), args.limit)
    rows = (
        {
            "id": each["id"],
            "verified": "yes" if each["metadata"].get("verified") else "no",
            "kind": each["kind"],
            "agent": each["agent"],
            "path": each["path"],
            "confidence": each["metadata"].get("confidence"),
            "length": each["content_length"],
            "source": each["metadata"].get("source"),
            "origin": each.get("origin"),
        }
        for each in found
    )
    show_table(args, found, rows, "No artifacts found.")


@command(ID, BRAIN)
def get(client: Client, args: Namespace) -> None:
    """Print an artifact with its content."""
    read = client.brain_artifact_get if args.brain else client.artifact_get
    if not (found := read(args.id)):
        raise Failed(f"Artifact #{args.id} not found")
    artifact = found[0]
    lines = [
        f"# Artifact #{artifact['id']}",
        *(
            one_line(f"{key}: {artifact.get(key)}")
            for key in ("kind", "agent", "path", "created_at", "origin")
            if key in artifact
        ),
        f"metadata: {as_json(artifact['metadata'], 2)}",
        "",
        artifact["content"] or "(no content stored)",
    ]
    show(args, found, "\n".join(lines))


@command(ID, Switch("--undo", help="Take the mark away."))
def verify(client: Client, args: Namespace) -> None:
    """Mark an artifact as checked by you."""
    marked = client.artifact_verify(args.id, verified=not args.undo, agent=me())
    show(args, marked, f"Artifact #{args.id} is {'no longer ' * args.undo}verified.")
