"""Trying a config without starting it."""

import os
from argparse import Namespace
from pathlib import Path

from bantou_tx.cli.declare import Argument, Failed, command
from bantou_tx.cli.output import note, show
from bantou_tx.client import Client


@command(Argument("path", nargs="?", type=str, help="Default: what a bare `bantou` would run."))
def check(client: Client, args: Namespace) -> None:
    """Check a config, and say what it sets up."""
    from bantou_tx.client.discovery import project_config
    from bantou_tx.config.load import load
    from bantou_tx.errors import StartupError

    path = args.path or args.config or project_config()
    try:
        loaded = load(Path(path) if path else None, os.environ)
    except StartupError as error:
        raise Failed(str(error)) from None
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
