"""Following the journal."""

from argparse import Namespace
from collections import Counter

from bantou_tx.cli import changes
from bantou_tx.cli.changes import Change
from bantou_tx.cli.declare import Argument, Failed, Switch, command, commas
from bantou_tx.cli.output import as_json, note, say
from bantou_tx.client import Client, Missed

PAGE = 1000
FARTHEST_BACK = 100_000


@command(
    Argument("--agent", type=commas, help="Only what concerns these agents or caps."),
    Argument("--type", type=commas, help="Only these kinds: `task`, `turn.finished`, `*.created`."),
    Argument("--classification", choices=changes.CLASSES, help="Only changes of this class."),
    Argument("--tail", type=int, default=20, help="How many past changes. Default: 20."),
    Argument("--after", type=int, metavar="SEQ", help="Start after this change, not at the tail."),
    Switch("--history", help="Print the past changes and a summary, and exit."),
)
def watch(client: Client, args: Namespace) -> None:
    """Follow every change as it happens, across restarts.

    With `--json`, each line is one change. `--type` also takes wanman's event types.
    """
    if args.tail < 0:
        raise Failed("--tail must be 0 or more")
    if args.after is None:
        past, cursor = _latest(client, args)
    else:
        past, cursor = _since(client, args) if args.history else ([], args.after)
    for change in past:
        _print(args, change)
    if args.history:
        kinds = Counter(change["kind"] for change in past).most_common()
        note(", ".join(f"{count} {kind}" for kind, count in kinds) or "No change matches.")
        return
    # `bantou --help` loads every command, and asyncio takes longer to import than it does.
    import asyncio

    asyncio.run(_follow(client, args, cursor))


def _latest(client: Client, args: Namespace) -> tuple[list[Change], int]:
    """The last changes that match, and the cursor that follows them."""
    head = end = client.journal_read()["cursor"]
    found: list[Change] = []
    while len(found) < args.tail and end > max(head - FARTHEST_BACK, 0):
        start = max(end - PAGE, 0)
        page = client.journal_read(cursor=start)["changes"]
        found[:0] = [change for change in page if change["seq"] <= end and _matches(args, change)]
        end = start
    return found[max(len(found) - args.tail, 0) :], head


def _since(client: Client, args: Namespace) -> tuple[list[Change], int]:
    found: list[Change] = []
    cursor, has_more = args.after, True
    while has_more:
        page = client.journal_read(cursor=cursor)
        if page["missed"]:
            note(str(Missed(page["missed"], page["cursor"])))
        found += [change for change in page["changes"] if _matches(args, change)]
        cursor, has_more = page["cursor"], page["more"]
    return found, cursor


async def _follow(client: Client, args: Namespace, cursor: int) -> None:
    from bantou_tx.client.asyncio import connect

    async with await connect(client) as stream:
        stream.on_lost = lambda: note("The daemon has gone away; waiting for it to come back.")
        while True:
            try:
                async for change in stream.journal(cursor):
                    if _matches(args, change):
                        _print(args, change)
            except Missed as gap:
                note(str(gap))
                cursor = gap.cursor


def _matches(args: Namespace, change: Change) -> bool:
    detail = change["detail"]
    concerned = [change["agent"], *map(detail.get, ("sender", "by", "scope"))]
    return (
        (not args.agent or any(n in concerned or f"cap:{n}" in concerned for n in args.agent))
        and (not args.type or any(changes.has_type(change, each) for each in args.type))
        and args.classification in (None, changes.classification(change))
    )


def _print(args: Namespace, change: Change) -> None:
    if args.json:
        say(as_json({**change, "classification": changes.classification(change)}))
    else:
        say(changes.line(change))
