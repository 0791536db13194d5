"""The history of turns."""

from argparse import Namespace

from bantou_tx.cli import transcript
from bantou_tx.cli.declare import Argument, command
from bantou_tx.cli.output import gist, indented, prose, show, show_table, when
from bantou_tx.client import Client
from bantou_tx.text.amounts import dollars
from bantou_tx.text.escaping import one_line


@command(
    Argument("agent", nargs="?", help="A cap or a team agent. Default: all."),
    Argument("-n", "--limit", type=int, default=20, help="How many. Default: 20."),
)
def turns(client: Client, args: Namespace) -> None:
    """List the latest turns."""
    found = client.turn_list(agent=args.agent, limit=args.limit)
    rows = (
        {
            "turn": each["id"],
            "agent": each["agent"],
            "started": when(each["startedAt"]),
            "took": _took(each["startedAt"], each.get("finishedAt")),
            "outcome": each.get("outcome") or "running",
            "tokens": f"{each['tokens']:,}",
            "cost": dollars(each.get("usd")),
            "denied": len(each.get("denied", ())) or None,
            "result": gist(each["result"] or each["story"], 60),
        }
        for each in found["turns"]
    )
    show_table(args, found, rows, "No turns yet.")


@command(Argument("id", type=int, help="Its number in `bantou turns`."))
def turn(client: Client, args: Namespace) -> None:
    """Show one turn: its mail, cost, denied calls and result."""
    found = client.turn_get(args.id)
    facts = [
        ("started", when(found["startedAt"])),
        ("took", _took(found["startedAt"], found.get("finishedAt"))),
        ("runtime", f"{found['runtime']} {found.get('model') or ''}"),
        ("account", found["account"]),
        ("tokens", f"{found['tokens']:,}"),
        ("cost", dollars(found.get("usd"))),
        ("task", found.get("task")),
        ("session", found.get("sessionId")),
        ("skills", found.get("snapshot")),
        ("log", found.get("log")),
        *(("got", f"{m['from']}: {gist(prose(m['payload']), 200)}") for m in found["messages"]),
        *(("sent", f"{m['to']}: {gist(prose(m['payload']), 200)}") for m in found["sent"]),
        *(("denied", transcript.call(c["tool"], c["input"])) for c in found.get("denied", ())),
    ]
    lines = [f"Turn {found['id']} of {found['agent']} {found['story']}."]
    lines += [f"{name:8} {value}" for name, value in facts if value]
    result = f"\n\n    {indented(found['result'])}" if found["result"] else ""
    show(args, found, "\n".join(map(one_line, lines)) + result)


def _took(started: int, finished: int | None) -> str:
    if finished is None:
        return ""
    seconds = (finished - started) / 1000
    return f"{seconds:.1f}s" if seconds < 60 else f"{seconds // 60:.0f}m{int(seconds % 60):02}s"
