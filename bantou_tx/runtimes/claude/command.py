"""How claude is started."""

import json
import os
import shlex
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path

from bantou_tx.config import projects
from bantou_tx.config.schema import MB, McpServer
from bantou_tx.runtimes.claude import login
from bantou_tx.runtimes.claude.settings import USUAL_PERMISSION_MODE, ClaudeSettings
from bantou_tx.runtimes.events import QUESTION
from bantou_tx.runtimes.launch import Launch, Team
from bantou_tx.sandbox.mounts import shows
from bantou_tx.sandbox.untrusted import Untrusted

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
    # Only a person can let it out again.
    "EnterPlanMode",
)
# A team agent's work is looked for in the worktree that it was given.
TEAM_TOOLS_OFF: tuple[str, ...] = ("EnterWorktree", "ExitWorktree")
# These serve a person at a terminal, and each request would pay for their descriptions.
TEAM_TOOLS_OFF += ("ReportFindings", "Agent(statusline-setup)", "Agent(claude)", "Agent(Plan)")
# What these turn off differs between worktrees, commits or days, and so is never read from cache.
LEAN = {
    "CLAUDE_CODE_DISABLE_BUNDLED_SKILLS": "1",
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
}
ROLE_FILE = ".claude/rules/role.md"
HIDES_RULES = (
    "--bare",
    "--setting",
    "claudeMdExcludes",
    "DISABLE_CLAUDE_MDS",
    "CLAUDE_CODE_SIMPLE",
)
LONGEST_ROLE_IN_A_FILE = 4000
"""Each new session pays for that file in full. A longer role is cheaper in a cache of its own."""
# A daemon that was started from inside claude must not pass that session on.
INHERITED_SESSION = {
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
}
MCP_FILE = ".claude/bantou-mcp.json"
STATE_FILE = ".claude/.claude.json"
TRUSTED = "hasTrustDialogAccepted"


def permission_mode(launch: Launch) -> str:
    usual = "bypassPermissions" if launch.sandbox else USUAL_PERMISSION_MODE
    return ClaudeSettings.of(launch.settings).permission_mode or usual


def command(launch: Launch, session: str, is_new: bool) -> tuple[list[str], dict[str, str]]:
    headless = ["-p", "--verbose", "--include-partial-messages"]
    headless += ["--output-format", "stream-json", "--input-format", "stream-json"]
    return _command(launch, session, is_new, [*headless, "--permission-prompt-tool", "stdio"])


def in_a_terminal(launch: Launch, session: str) -> tuple[list[str], dict[str, str]]:
    assert launch.team
    argv, env = _command(launch, session, False, [])
    files = Untrusted(launch.team.home)
    _trust(files, launch, *launch.team.writable)
    _skip_first_questions(files, env)
    # The last of these flags counts, and this one has what `extraArgs` add.
    argv += ["--append-system-prompt", system_prompt(launch)]
    return argv, env | {"DISABLE_AUTOUPDATER": "1"}


def _skip_first_questions(files: Untrusted, env: dict[str, str]) -> None:
    """The config has answered them: which key, and whether to bypass permissions."""
    with suppress(ValueError, TypeError):
        state = json.loads(files.read(STATE_FILE, 64 * MB) or b"{}")
        keys = {"approved": [env.get("ANTHROPIC_API_KEY", "")[-20:]], "rejected": []}
        state |= dict.fromkeys(("hasCompletedOnboarding", "bypassPermissionsModeAccepted"), True)
        files.write(STATE_FILE, json.dumps(state | {"customApiKeyResponses": keys}).encode())


def _command(
    launch: Launch, session: str, is_new: bool, mode: list[str]
) -> tuple[list[str], dict[str, str]]:
    settings = ClaudeSettings.of(launch.settings)
    env = {name: value for name, value in launch.env.items() if name not in INHERITED_SESSION}
    env["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"] = "1"
    argv = [settings.claude, *mode, "--permission-mode", permission_mode(launch)]
    argv += ["--disallowedTools", *settings.disallowed_tools, *TOOLS_OFF]
    if launch.team:
        # It cannot be left to a search, and a message to `human` does the same.
        argv += TEAM_TOOLS_OFF + (QUESTION,) * (
            {QUESTION, "*"}.isdisjoint(launch.team.loaded_tools)
        )
    allowed = list(settings.allowed_tools)
    if permission_mode(launch) == "auto":
        # With an older model, `auto` silently becomes the mode that asks before each edit.
        places = (launch.cwd, *(launch.team.writable if launch.team else ()))
        allowed += [f"Edit(/{path}/**)" for path in places]
    if team := launch.team:
        allowed += _team_rules(launch, team)
        argv += _join_team(launch, team, env)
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
    extra, _ = parser.parse_known_args(ClaudeSettings.of(launch.settings).extra_args)
    from_file = ""
    if extra.file:
        file = (launch.cwd / extra.file).resolve()
        if (
            launch.sandbox
            and not os.path.isabs(extra.file)
            and not shows(launch.sandbox.mounts, file)
        ):
            raise PermissionError(f"{extra.file} leads to {file}: add that to sandbox.read")
        from_file = file.read_text("utf-8", "replace")
    own = launch.system_prompt if _has_role_in_a_file(launch) else launch.instructions
    return "\n\n".join(filter(None, (own, from_file, extra.text)))


def _has_role_in_a_file(launch: Launch) -> bool:
    """Claude reads its rules after the system prompt, which the whole team then shares."""
    # In such a file, it would replace `@path` with that file and drop a comment.
    is_plain = "@" not in launch.role and "<!--" not in launch.role
    is_short = 0 < len(launch.role) <= LONGEST_ROLE_IN_A_FILE
    return is_plain and is_short and bool(launch.team and _reads_rules(launch, launch.team))


def _reads_rules(launch: Launch, team: Team) -> bool:
    """False if a flag, a variable or a settings file might keep it from that."""
    settings = (
        Untrusted(place).read(f".claude/{name}") or b""
        for place in (launch.cwd, team.home, *team.writable)
        for name in ("settings.json", "settings.local.json")
    )
    names = [*ClaudeSettings.of(launch.settings).extra_args, *launch.env]
    told = " ".join([*names, *(each.decode(errors="replace") for each in settings)])
    return not any(word in told for word in HIDES_RULES)


def _team_rules(launch: Launch, team: Team) -> list[str]:
    rules = [
        *(f"mcp__{name}" for name in ("bantou", *team.mcp_servers)),
        f"Read(/{team.skills}/**)",
    ]
    return rules + [f"Bash({prefix}:*)" for prefix in team.commands]


def _join_team(launch: Launch, team: Team, env: dict[str, str]) -> list[str]:
    """Sets its variables in `env` and returns its arguments."""
    files = Untrusted(team.home)
    files.link(".claude/skills", team.skills)
    _trust(files, launch)
    if _has_role_in_a_file(launch):
        files.write(ROLE_FILE, launch.role.encode(errors="replace"))
    else:
        files.remove(ROLE_FILE)
    servers = {name: _server(each) for name, each in team.mcp_servers.items()}
    servers["bantou"] = {"type": "http", "url": team.tools_url("load"), "alwaysLoad": True}
    # In a file, their credentials stay out of argv.
    files.write(MCP_FILE, json.dumps({"mcpServers": servers}).encode())
    argv = ["--mcp-config", str(team.home / MCP_FILE)]
    argv += [f"--add-dir={path}" for path in team.writable]
    login.share(launch, team, env)
    # That skill is listed even with the bundled ones off.
    settings: dict[str, object] = {"skillOverrides": {"plugin-authoring": "off"}}
    if login.HELPER in env:
        settings["apiKeyHelper"] = shlex.join(["cat", str(team.home / login.KEY_FILE)])
    argv += ["--settings", json.dumps(settings)]
    env |= LEAN | env
    env |= {"HOME": str(team.home), "CLAUDE_CONFIG_DIR": str(team.home / ".claude")}
    if launch.sandbox:
        # Otherwise root may not bypass the permission checks.
        env["IS_SANDBOX"] = "1"
    return argv


def _server(server: McpServer) -> dict[str, object]:
    if server.url:
        return {"type": server.type or "http", "url": server.url, "headers": server.headers}
    return {"command": server.command, "args": server.args, "env": server.env}


def _trust(files: Untrusted, launch: Launch, *more: Path) -> None:
    """Until then claude ignores what the repository's own `.claude/settings.json` allows."""
    cwd = launch.cwd
    top = projects.checkout_of(cwd)
    places = {str(each.resolve()) for each in (cwd, top, *more)}
    if (top / ".git").is_file() and not launch.sandbox:
        # It takes a worktree for a part of the user's checkout.
        shared = projects.git_directory(top).resolve().parent.parent
        places.add(str(shared.parent if shared.name == ".git" else shared))
    try:
        state = json.loads(files.read(STATE_FILE, 64 * MB) or b"{}")
        known = state.setdefault("projects", {})
        untrusted = [each for each in places if not known.setdefault(each, {}).get(TRUSTED)]
    except (ValueError, AttributeError):
        # Claude restores a file that is damaged, and the next start finds it whole.
        return
    for each in untrusted:
        known[each][TRUSTED] = True
    if untrusted:
        files.write(STATE_FILE, json.dumps(state).encode())
