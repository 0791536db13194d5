"""How claude is started."""

import json
import sys
from argparse import ArgumentParser
from collections.abc import Mapping
from pathlib import Path

from bantou_tx.runtimes import payers
from bantou_tx.runtimes.launch import Launch, Team
from bantou_tx.runtimes.payers import Payer

# In claude's own order of preference. Each wins over a login.
KEYS = (
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_API_KEY",
    "CLAUDE_CODE_OAUTH_TOKEN",
)
# These pass messages behind the daemon's back, or start turns that nobody asked for.
TOOLS_OFF = (
    "SendMessage",
    "ListAgents",
    "CronCreate",
    "CronDelete",
    "CronList",
    "ScheduleWakeup",
    "RemoteTrigger",
    "Monitor",
    "Workflow",
)
# A daemon that was started from inside claude must not pass that session on.
INHERITED_SESSION = {
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
}
MCP_URL = "BANTOU_MCP_URL"


def payer(env: Mapping[str, str], user_home: Path) -> Payer:
    keys = [name for name in KEYS if env.get(name, "").lower() not in ("0", "false")]
    login_dir = Path(env.get("CLAUDE_CONFIG_DIR") or user_home / ".claude")
    return payers.by_key(env, keys) or payers.by_login(login_dir)


def command(launch: Launch, session: str, is_new: bool) -> tuple[list[str], dict[str, str]]:
    settings = launch.settings
    env = {name: value for name, value in launch.env.items() if name not in INHERITED_SESSION}
    env["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"] = "1"
    argv = [settings.claude, "-p", "--verbose", "--include-partial-messages"]
    argv += ["--output-format", "stream-json", "--input-format", "stream-json"]
    argv += ["--permission-mode", settings.permission_mode, "--permission-prompt-tool", "stdio"]
    argv += ["--disallowedTools", *settings.disallowed_tools, *TOOLS_OFF]
    allowed = list(settings.allowed_tools)
    if team := launch.team:
        allowed += _team_rules(launch, team)
        argv += _join_team(team, env)
    elif not settings.cap_bash_sandbox:
        argv += ["--settings", '{"sandbox":{"enabled":false}}']
    if allowed:
        argv += ["--allowedTools", *allowed]
    if launch.model:
        argv.append(f"--model={launch.model}")
    argv += ["--system-prompt-snapshot", "off", "--session-id" if is_new else "--resume", session]
    return [*argv, *settings.extra_args], env


def system_prompt(launch: Launch) -> str:
    """Sent on standard input, it displaces what `extraArgs` would add, so it includes that."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--append-system-prompt", dest="text", nargs="?")
    parser.add_argument("--append-system-prompt-file", dest="file", nargs="?")
    extra, _ = parser.parse_known_args(launch.settings.extra_args)
    from_file = extra.file and (launch.cwd / extra.file).read_text("utf-8", "replace")
    return "\n\n".join(filter(None, (launch.system_prompt, from_file, extra.text)))


def _team_rules(launch: Launch, team: Team) -> list[str]:
    rules = ["mcp__bantou", f"Read(/{team.skills}/**)"]
    rules += [f"Bash({prefix}:*)" for prefix in team.commands]
    if launch.settings.permission_mode == "auto":
        # With an older model, `auto` silently becomes the mode that asks before each edit.
        rules += [f"Edit(/{path}/**)" for path in (launch.cwd, *team.writable)]
    return rules


def _join_team(team: Team, env: dict[str, str]) -> list[str]:
    """Sets its variables in `env` and returns its arguments."""
    # claude expands the variable, which keeps the credential out of argv.
    server = {"type": "http", "url": f"${{{MCP_URL}}}", "alwaysLoad": True}
    argv = ["--mcp-config", json.dumps({"mcpServers": {"bantou": server}})]
    argv += [f"--add-dir={path}" for path in team.writable]
    config_dir = payer(env, team.user_home).login_dir
    if config_dir is None:
        config_dir = team.home / ".claude"
        _link(config_dir / "skills", team.skills)
    else:
        shelf = team.home / ".bantou-skills"
        _link(shelf / ".claude" / "skills", team.skills)
        argv += [f"--add-dir={shelf}", "--setting-sources=project,local", "--strict-mcp-config"]
        if sys.platform == "darwin" and not env.get("CLAUDE_CONFIG_DIR"):
            # Naming a config directory would otherwise change the Keychain entry's name.
            env["CLAUDE_SECURESTORAGE_CONFIG_DIR"] = ""
    env |= {"HOME": str(team.home), "CLAUDE_CONFIG_DIR": str(config_dir), MCP_URL: team.mcp_url}
    return argv


def _link(link: Path, target: Path) -> None:
    # Reading never waits for a busy disk, and this runs on the reactor.
    if link.is_symlink() and link.readlink() == target:
        return
    link.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(target)
