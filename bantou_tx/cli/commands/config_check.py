"""Trying a config without starting it."""

from argparse import Namespace

from bantou_tx.cli.config import load_config
from bantou_tx.cli.declare import Argument, command
from bantou_tx.cli.output import note, show
from bantou_tx.client import Client


@command(Argument("path", nargs="?", type=str, help="Default: what a bare `bantou` would run."))
def check(client: Client, args: Namespace) -> None:
    """Check a config, and say what it sets up."""
    loaded = load_config(args.path or args.config)
    for warning in loaded.warnings:
        note(f"warning: {warning}")
    team = [agent.name for agent in loaded.config.agents]
    found = {
        "path": loaded.path and str(loaded.path),
        "workspace": loaded.config.workspace,
        "agents": team,
        "warnings": loaded.warnings,
    }
    lines = [
        f"{loaded.path} is valid." if loaded.path else "There is no config, so the defaults apply.",
        f"workspace: {loaded.config.workspace}",
        f"agents: {', '.join(team) or 'none'}",
    ]
    show(args, found, "\n".join(lines))
