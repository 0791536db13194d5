"""A first team."""

import json
import os
import shlex
from argparse import Namespace
from pathlib import Path

from bantou_tx.cli.declare import Argument, Failed, command
from bantou_tx.cli.output import show
from bantou_tx.client import Client
from bantou_tx.client.discovery import TEAM_CONFIG
from bantou_tx.config.places import TEAM_WORKSPACE
from bantou_tx.errors import Refusal
from bantou_tx.runtimes import NAMES


@command(
    Argument("directory", nargs="?", type=str, default=".", help="Default: the current one."),
    Argument(
        "--runtime", choices=NAMES, default=NAMES[0], help=f"The agents' CLI. Default: {NAMES[0]}."
    ),
    Argument(
        "--acp",
        type=shlex.split,
        metavar="COMMAND",
        help="Starts an ACP agent, which runs every agent.",
    ),
    Argument(
        "--forge",
        nargs="?",
        const=True,
        choices=("github", "gitea", "forgejo"),
        help="Take labelled issues and open pull requests. Default kind: by the remote's host.",
    ),
)
def init(client: Client, args: Namespace) -> None:
    """Write an `agents.json` for a small team, with the project's check and a daily budget."""
    from bantou_tx.missions import starter, starter_forge

    project = Path(args.directory).resolve()
    path = project / TEAM_CONFIG
    if args.runtime == "acp" and not args.acp:
        raise Failed('--runtime acp needs its command, as in --acp "goose acp"')
    config = starter.document(project, "acp" if args.acp else args.runtime, os.environ)
    if args.acp:
        config.setdefault("session", {})["acp"] = args.acp
    try:
        forge, about_forge = starter_forge.offer(config.get("gitRoot"), args.forge, os.environ)
    except Refusal as error:
        raise Failed(f"--forge: {error}") from None
    config |= forge
    project.mkdir(parents=True, exist_ok=True)
    try:
        with open(path, "x", encoding="utf-8") as file:
            file.write(json.dumps(config, indent=2, ensure_ascii=False) + "\n")
    except FileExistsError:
        # That team may have no agent of this name.
        forge.get("forge", {}).pop("assignee", None)
        advice = f"; add to it: {starter_forge.as_line(forge)}" if forge else ""
        raise Failed(f"{path} exists, and is left as it is{advice}") from None
    # From now on, commands in and below this directory mean this team and no other daemon.
    (project / TEAM_WORKSPACE).mkdir(mode=0o700, exist_ok=True)
    where = "a worktree of this repository" if "gitRoot" in config else "a directory of its own"
    names = ", ".join(agent["name"] for agent in config["agents"])
    steps = [f"Wrote {path}: {names}, each in {where}."]
    if check := config["landing"].get("check"):
        steps.append(f"A change lands once it is reviewed and `{check}` passes.")
    elif "gitRoot" in config:
        steps.append("No tests were found. Set landing.check, or changes land on review alone.")
    steps += [
        *about_forge,
        f"They stop for the day at ${starter.DAILY_USD}. Next, in {project}:",
        "",
        "  bantou                           runs the daemon; leave it running",
        '  bantou send ceo "what you want"  sets the team to work',
        "  bantou status                    shows who does what",
        "  bantou inbox                     shows what they tell you",
    ]
    show(args, {"path": str(path), "config": config}, "\n".join(steps))
