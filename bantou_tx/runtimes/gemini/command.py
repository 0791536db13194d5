"""How Gemini CLI is started."""

import json
import re

import tomli_w

from bantou_tx.runtimes.gemini import login
from bantou_tx.runtimes.gemini.settings import DIRECTORY, GeminiSettings
from bantou_tx.runtimes.launch import Launch, Team
from bantou_tx.runtimes.settings_files import table
from bantou_tx.sandbox.untrusted import Untrusted

# Only a person can let it out of plan mode, and it does not report what a subagent spends.
TOOLS_OFF = ("enter_plan_mode", "invoke_agent")
_IMPORT = re.compile(r"(?<!\S)@[\w./~]")


def command(launch: Launch) -> tuple[list[str], dict[str, str]]:
    argv = [GeminiSettings.of(launch.settings).gemini, "--acp"]
    # It would start itself a second time, for more memory, and a login would open a browser.
    env = launch.env | {"GEMINI_CLI_NO_RELAUNCH": "true", "NO_BROWSER": "true"}
    if team := launch.team:
        _join_team(launch, team)
        env = login.environment(env, team.user_home)
        argv += (f"--include-directories={path}" for path in team.writable)
        env |= dict.fromkeys(("HOME", "GEMINI_CLI_HOME"), str(team.home))
        env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    return argv, env


def has_instructions_in_a_file(launch: Launch) -> bool:
    """There it would replace `@path` with that file."""
    return bool(launch.team) and not _IMPORT.search(launch.instructions)


def _join_team(launch: Launch, team: Team) -> None:
    files, env = Untrusted(team.home), launch.env
    instructions = launch.instructions * has_instructions_in_a_file(launch)
    files.write(f"{DIRECTORY}/GEMINI.md", instructions.encode(errors="replace"))
    files.link(f"{DIRECTORY}/skills", team.skills)
    model = table(login.users_settings(env, team.user_home), "model").get("name")
    method = login.method(env, team.user_home)
    settings = {
        "security": {"auth": {"selectedType": method} if method else {}},
        "model": {"name": model} if model else {},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    files.write(f"{DIRECTORY}/settings.json", json.dumps(settings).encode())
    rules = [
        {"toolName": TOOLS_OFF, "decision": "deny", "priority": 900},
        *(
            {"toolName": "*", "mcpName": name, "decision": "allow", "priority": 100}
            for name in ("bantou", *team.mcp_servers)
        ),
        {"toolName": "activate_skill", "decision": "allow", "priority": 100},
    ]
    files.write(f"{DIRECTORY}/policies/bantou.toml", tomli_w.dumps({"rule": rules}).encode())
    for name, source in login.borrowed(env, team.user_home).items():
        # A sandbox shows it the file itself, and cannot mount that on a link.
        if (team.home / name).is_symlink() == bool(launch.sandbox):
            files.remove(name)
        if not launch.sandbox:
            files.link(name, source)
