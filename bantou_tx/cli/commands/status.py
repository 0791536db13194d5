"""Who is there: caps, their workers, the team, the messenger's peers, and other hosts."""

from argparse import Namespace

from bantou_tx.cli.commands.agents import agent_row
from bantou_tx.cli.declare import Argument, command
from bantou_tx.cli.output import gist, print_table, say, show, show_table, when
from bantou_tx.client import Client


@command()
def status(client: Client, args: Namespace) -> None:
    """Show the caps, their detached workers, the team, and what is wrong."""
    found, team = client.cap_status(), client.agent_list()["agents"]
    problems = client.health_check()["problems"]
    if args.json:
        show(args, {**found, "agents": team, "problems": problems})
        return
    folders = [
        [
            {
                kind: each["id"],
                "state": each["state"],
                "queued": each["queued"] or None,
                "now": each.get("why"),
                "last error": gist(each.get("last_error") or ""),
                "path": each["path"],
            }
            for each in listed
        ]
        for kind, listed in (("cap", found["caps"]), ("worker", found["workers"]))
    ]
    detached = [
        {"detached by": each["cap"], "pid": each["pid"], "command": each["command"]}
        for each in found["detached"]
    ]
    tables = [rows for rows in (*folders, detached, list(map(agent_row, team))) if rows]
    for number, rows in enumerate(tables):
        if number:
            say("")
        print_table(rows)
    if not (tables or problems):
        say("The daemon is running, with no caps yet: `bantou kick CAP PROMPT` makes one.")
    if problems:
        say("\n" * bool(tables) + "\n".join(f"Problem: {gist(each, 500)}" for each in problems))


@command()
def peers(client: Client, args: Namespace) -> None:
    """List the programs that are registered with the broker."""
    found = client.peer_list()
    rows = (
        {
            "id": peer["id"],
            "name": peer["name"],
            "host": peer["hostname"],
            "waiting": peer["waiting"],
            "last seen": peer["last_seen"],
            "summary": gist(peer["summary"]),
        }
        for peer in found["peers"]
    )
    show_table(args, found, rows, "No peers.")


@command()
def hosts(client: Client, args: Namespace) -> None:
    """List this machine and the others of its mesh or fleet."""
    found = client.host_list()
    rows = (
        {
            "host": host["id"],
            "kind": host["kind"],
            "state": host["state"],
            "url": host["url"],
            "peers": host["peers"],
            "waiting": host["waiting"] or None,
            "last seen": when(host["lastSeen"]) if host["lastSeen"] else "never",
            "agents": gist(" ".join(host["agents"]), 60),
            "problem": host.get("problem"),
        }
        for host in found["hosts"]
    )
    show_table(args, found, rows, "No hosts.")


@command(Argument("host", help="A lost host of the fleet."))
def forget(client: Client, args: Namespace) -> None:
    """Let a lost host's agents go on elsewhere, without the files that only it has."""
    result = client.host_forget(host=args.host)
    show(args, result, f"{args.host} is forgotten. Agents that no longer wait: {result['agents']}.")
