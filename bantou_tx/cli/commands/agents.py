"""Listing, cloning, stopping, pausing and resuming agents."""

from argparse import Namespace

from bantou_tx.cli.declare import Argument, Failed, Switch, command
from bantou_tx.cli.output import show, show_table
from bantou_tx.client import Client, Refused
from bantou_tx.text.escaping import one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bantou_tx.client.shapes import Agent

NAME = Argument("name", help="A cap or a team agent.")
ONE_OR_ALL = Argument("name", nargs="?", help="A cap or a team agent. Default: all.")


def agent_row(agent: "Agent") -> dict[str, object]:
    return {
        "agent": agent["name"],
        "state": agent["state"],
        "lifecycle": agent["lifecycle"],
        "model": agent["model"],
        "runtime": agent.get("runtime"),
        "queued": agent.get("queued") or None,
        "now": agent.get("why", "").removeprefix(f"{agent['name']} ").removesuffix("."),
    }


@command()
def agents(client: Client, args: Namespace) -> None:
    """List the team."""
    team = client.agent_list()
    show_table(args, team, map(agent_row, team["agents"]), "No agents configured.")


@command(
    Argument("template", help="The configured agent to copy."),
    Argument("name", nargs="?", help="Default: `<template>-2` and so on."),
)
def spawn(client: Client, args: Namespace) -> None:
    """Add an on-demand clone of an agent."""
    clone = client.agent_spawn(args.template, name=args.name)
    show(args, clone, f"Spawned: {clone['name']} (clone of {args.template})")


@command(Argument("name", help="The clone."))
def destroy(client: Client, args: Namespace) -> None:
    """Remove a clone, and free its tasks."""
    result = client.agent_destroy(args.name)
    if not result["destroyed"]:
        raise Failed(f'"{args.name}" is no clone: only what `agents spawn` made can be destroyed')
    show(args, result, f"Destroyed: {args.name}")


@command(NAME)
def why(client: Client, args: Namespace) -> None:
    """Say what an agent is doing, or what it waits for."""
    agent = client.agent_why(args.name)
    show(args, agent, one_line(agent["why"]))


@command(NAME, Switch("--workers", help="End the workers that a cap has detached, too."))
def stop(client: Client, args: Namespace) -> None:
    """Stop the turn of a cap or an agent, and end a team agent's processes.

    A team agent's messages become dead letters, which `bantou retry` brings back.
    """
    agent = client.agent_why(args.name)
    if agent["kind"] == "cap":
        result = client.cap_stop(agent["name"].removeprefix("cap:"), workers=args.workers)
    else:
        result = {"stopped": True, "workers": 0}
        try:
            client.agent_stop(agent["name"])
        except Refused as refusal:
            if refusal.reason != "not_running":
                raise
            result["stopped"] = False
    text = f"Stopped {args.name}." if result["stopped"] else f"{args.name} is not running a turn."
    ended = f" Detached processes ended: {result['workers']}." if args.workers else ""
    show(args, result, text + ended)


@command(NAME)
def reset(client: Client, args: Namespace) -> None:
    """Have a cap or an agent go on in a new session.

    Its mail, tasks and files stay. A turn that is running starts again in the new session.
    """
    show(args, client.agent_reset(args.name), f"{args.name} goes on in a new session.")


@command(ONE_OR_ALL)
def pause(client: Client, args: Namespace) -> None:
    """Interrupt turns and start no others, until `resume`."""
    result = client.agent_pause(args.name) if args.name else client.supervisor_pause()
    show(args, result, f"Paused {args.name or 'every agent and cap'}.")


@command(ONE_OR_ALL)
def resume(client: Client, args: Namespace) -> None:
    """Let agents go on after a pause, a failure or a lost login."""
    if not args.name:
        resumed = client.supervisor_resume()
        text = "Resumed every agent and cap."
        if still := resumed.get("stillPaused"):
            text = f"Resumed all but those paused singly: {', '.join(still)}. Repeat it for them."
        show(args, resumed, one_line(text))
        return
    result = client.agent_resume(args.name)
    # Another hold may remain, such as a budget.
    show(args, result, one_line(f"Resumed. {client.agent_why(args.name)['why']}"))
