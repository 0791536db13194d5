"""A first team."""

import json
import os
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from bantou_tx.cli.declare import Argument, Failed, command
from bantou_tx.cli.output import show
from bantou_tx.client import Client
from bantou_tx.client.discovery import TEAM_CONFIG
from bantou_tx.config.places import TEAM_WORKSPACE

DAILY_USD = 20
DAILY_TOKENS = 5_000_000
"""For a runtime that gives no price."""

ROLES = {
    "ceo": (
        "You lead this team and write no code. Split what human asks for into small tasks for dev,"
        " each with a way to tell that it is done. When reviewer has passed them all, tell human"
        " what was done and where it is. Ask human when a decision is theirs."
    ),
    "dev": (
        "You carry out the tasks that are assigned to you. Test your work, and commit it if you are"
        " in a repository. Then mark the task done, and tell reviewer what to look at and where."
    ),
    "reviewer": (
        "You check dev's work against its task, and run its tests. If it falls short, give dev a"
        " task that says exactly what to mend. Otherwise tell ceo that it has passed."
    ),
}


@command(
    Argument("directory", nargs="?", type=str, default=".", help="Default: the current one."),
    Argument("--runtime", choices=("claude", "codex"), default="claude", help="Default: claude."),
)
def init(client: Client, args: Namespace) -> None:
    """Write an `agents.json` for a small team, with a daily budget."""
    project = Path(args.directory).resolve()
    path = project / TEAM_CONFIG
    config = _team(args.runtime, project)
    project.mkdir(parents=True, exist_ok=True)
    try:
        with open(path, "x", encoding="utf-8") as file:
            file.write(json.dumps(config, indent=2, ensure_ascii=False) + "\n")
    except FileExistsError:
        raise Failed(f"{path} exists, and is left as it is") from None
    # From now on, commands in and below this directory mean this team and no other daemon.
    (project / TEAM_WORKSPACE).mkdir(mode=0o700, exist_ok=True)
    where = "a worktree of this repository" if "gitRoot" in config else "a directory of its own"
    steps = [
        f"Wrote {path}: {', '.join(ROLES)}, each in {where}.",
        f"They stop for the day at ${DAILY_USD} or {DAILY_TOKENS:,} tokens. Next, in {project}:",
        "",
        "  bantou                           runs the daemon; leave it running",
        '  bantou send ceo "what you want"  sets the team to work',
        "  bantou status                    shows who does what",
        "  bantou inbox                     shows what they tell you",
    ]
    show(args, {"path": str(path), "config": config}, "\n".join(steps))


def _team(runtime: str, project: Path) -> dict[str, object]:
    agents = [
        {
            "name": name,
            "lifecycle": "idle_cached" if name == "ceo" else "on-demand",
            "runtime": runtime,
            "model": "standard",
            "systemPrompt": role,
        }
        for name, role in ROLES.items()
    ]
    return {
        **({"gitRoot": root} if (root := _repository_of(project)) else {}),
        "budget": {"perDay": {"usd": DAILY_USD, "tokens": DAILY_TOKENS}},
        "agents": agents,
    }


def _repository_of(project: Path) -> str | None:
    """A worktree needs a commit to start from."""
    from bantou_tx.concurrency.blocking import block_on
    from bantou_tx.git.repository import GitFailed, Repository
    from bantou_tx.processes.runner import blocking_runner

    with blocking_runner() as runner, suppress(GitFailed):
        git = Repository(runner, os.environ.copy, project)
        return block_on(git.head()) and str(block_on(git.place("--show-toplevel")))
    return None
