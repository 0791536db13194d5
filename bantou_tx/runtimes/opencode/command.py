"""How OpenCode is started."""

import json
import secrets
from pathlib import Path
from typing import Any

from bantou_tx.runtimes.launch import Launch, Team
from bantou_tx.runtimes.opencode import login, project
from bantou_tx.runtimes.opencode.settings import CONFIG, DATA, OpenCodeSettings
from bantou_tx.sandbox.untrusted import Untrusted

OURS = Path(__file__).with_name("opencode.json")
"""It makes no request for a title, and has no subagents, whose requests for permission are lost."""
INSTRUCTIONS = f"{CONFIG}/bantou.md"
SESSIONS = f"{DATA}/sessions"
DATABASE = "opencode.db"
NO_SUBAGENTS = "You have no Task tool: do that work yourself."
"""Its own prompt insists on one."""
OWN_READING = "OPENCODE_DISABLE_PROJECT_CONFIG"
_LOCK = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}


def command(
    launch: Launch, session: str, settings: dict[str, Any]
) -> tuple[list[str], dict[str, str]]:
    """`session` is for a team agent."""
    env = launch.env | {
        "OPENCODE_CONFIG": str(OURS),
        # It serves its whole API on a port of this machine, to anyone unless this is set.
        "OPENCODE_SERVER_PASSWORD": secrets.token_hex(16),
    }
    if launch.team:
        env |= _join_team(launch, launch.team, session, settings)
    elif disabled := settings.get("disabled_providers"):
        # A cap reads the rest from the user's own files.
        env.setdefault("OPENCODE_CONFIG_CONTENT", json.dumps({"disabled_providers": disabled}))
    return [OpenCodeSettings.of(launch.settings).opencode, "acp"], env


def _join_team(
    launch: Launch, team: Team, session: str, settings: dict[str, Any]
) -> dict[str, str]:
    files = Untrusted(team.home)
    files.write(INSTRUCTIONS, f"{launch.instructions}\n\n{NO_SUBAGENTS}".encode(errors="replace"))
    own = {
        "$schema": "https://opencode.ai/config.json",
        "instructions": [str(team.home / INSTRUCTIONS)],
        "skills": {"paths": [str(team.skills)]},
    }
    files.write(f"{CONFIG}/opencode.json", json.dumps(settings | own).encode())
    # Otherwise it waits for npm to install a library that our plugin does not use.
    files.make_directory(f"{CONFIG}/node_modules")
    files.write(f"{CONFIG}/package-lock.json", json.dumps(_LOCK).encode())
    # With a database of its own, a session can pass to another agent, and be pruned.
    files.make_directory(f"{SESSIONS}/{session}")
    env = {"HOME": str(team.home), "OPENCODE_DB": str(team.home / SESSIONS / session / DATABASE)}
    if OWN_READING not in launch.env:
        env |= {OWN_READING: "true", "BANTOU_PROJECT": json.dumps(project.of(launch.cwd))}
    users = login.users_data(team.user_home)
    env["XDG_DATA_HOME"] = str((team.home / DATA).parent)
    if not launch.sandbox and (users / login.LOGINS).is_file():
        # Only a sandbox can show it the login alone, with no copy or link.
        env["BANTOU_DATA_HOME"], env["XDG_DATA_HOME"] = env["XDG_DATA_HOME"], str(users.parent)
    return env
