"""What `worktree.virtualenv` stands for: a first setup command, and a change to `PATH`."""

import os
import shlex
from pathlib import Path

from msgspec import structs

from bantou_tx.config import schema
from bantou_tx.config.places import Environ

NAMES = (".venv", "venv", ".env", "env", ".virtualenv", "virtualenv")
SCRIPT = Path(__file__).parent.with_name("workspace") / "virtualenv_main.py"


def name_in_worktrees(virtualenv: Path) -> str:
    """The user's own name for it, which the project's scripts may rely on."""
    return virtualenv.name if virtualenv.name in NAMES else NAMES[0]


def applied(config: schema.Config, environ: Environ) -> schema.Config:
    """Applying it again changes nothing."""
    if not (config.worktree.virtualenv and config.git_root):
        return config
    users = Path(config.worktree.virtualenv)
    name, setup = name_in_worktrees(users), config.worktree.setup
    lines = (setup,) if isinstance(setup, str) else setup
    make = shlex.join([str(users / "bin/python"), "-I", str(SCRIPT), config.git_root, name])

    def activated(env: dict[str, str]) -> dict[str, str]:
        entries = env.get("PATH", environ.get("PATH", os.defpath)).split(":")
        others = [entry for entry in entries if Path(entry).resolve() != (users / "bin").resolve()]
        # It is relative because one environment serves every worktree.
        return env | {"PATH": ":".join(dict.fromkeys([f"{name}/bin", *others]))}

    return structs.replace(
        config,
        worktree=structs.replace(
            config.worktree, setup=(make, *(line for line in lines if str(SCRIPT) not in line))
        ),
        landing=structs.replace(config.landing, env=activated(config.landing.env)),
        agents=tuple(structs.replace(agent, env=activated(agent.env)) for agent in config.agents),
    )
