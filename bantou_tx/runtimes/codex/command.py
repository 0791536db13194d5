"""How codex is started, and how its thread is set up."""

import json
import shlex
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bantou_tx.config.schema import McpServer
from bantou_tx.processes.families import MARK
from bantou_tx.runtimes.codex import login
from bantou_tx.runtimes.codex.settings import USUAL_SANDBOX, CodexSettings
from bantou_tx.runtimes.launch import Launch, Team
from bantou_tx.runtimes.runtime import Runtime
from bantou_tx.sandbox.untrusted import Untrusted

UNCONFINED = "danger-full-access"
PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")
# A goal starts turns that nobody asked for, a subagent works on after its turn, and a login
# shell's profile may reset PATH.
ALWAYS = ("features.goals=false", "agents.enabled=false", "allow_login_shell=false")
# Under `on-request`, a command that the sandbox stops at once is not reported at all.
ASKS_ABOUT = (
    "sandbox_approval",
    "rules",
    "skill_approval",
    "request_permissions",
    "mcp_elicitations",
)
# Each request would pay for the descriptions of these, which a team has no use for.
LEAN = (
    "skills.bundled.enabled=false",
    "features.sleep_tool=false",
)
WITHOUT_THE_USERS_EXTRAS = (
    "features.hooks=false",
    "features.plugins=false",
    "features.apps=false",
    "notify=[]",
)


def own_sandbox(launch: Launch) -> str:
    return _own(launch).codex_sandbox or (UNCONFINED if launch.sandbox else USUAL_SANDBOX)


def in_a_terminal(launch: Launch, session: str) -> tuple[list[str], dict[str, str]]:
    """It has no MCP servers of the team's: only argv could name them, with their credentials."""
    assert launch.team
    settings = ["check_for_update_on_startup=false"]
    settings.append(
        f"sandbox_workspace_write.network_access={json.dumps(_own(launch).codex_network)}"
    )
    words = ["resume", session, "--no-daemon", "-s", own_sandbox(launch), "-a", "on-request"]
    words += (word for setting in settings for word in ("-c", setting))
    words += [f"--model={launch.model}"] * (launch.model not in (None, *Runtime.tiers))
    words += (f"--add-dir={path}" for path in launch.team.writable)
    return command(launch, words)


def command(
    launch: Launch, mode: Iterable[str] = ("app-server",)
) -> tuple[list[str], dict[str, str]]:
    env, overrides = dict(launch.env), list(ALWAYS)
    if login.api_key(env):
        # The key is handed over as a login, which must not replace the user's on disk.
        overrides.append('cli_auth_credentials_store="ephemeral"')
    if team := launch.team:
        config_dir, overrides = team.home / login.DIRECTORY, [*overrides, *LEAN]
        if login.uses_users_directory(launch):
            config_dir = login.users_directory(env, team.user_home)
            overrides += WITHOUT_THE_USERS_EXTRAS
            config_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        else:
            login.copy_settings(launch, team)
            # It would fetch its catalogue, and the sandbox would report that.
            overrides += ["features.plugins=false"] * bool(launch.sandbox)
        env |= {"HOME": str(team.home), "CODEX_HOME": str(config_dir)}
        if not _is_unasked(launch):
            _write_rules(launch, team)
    # Left to itself, codex would record its trust in the user's config file.
    overrides.append(f'projects={{{_quoted(str(launch.cwd.resolve()))}={{trust_level="trusted"}}}}')
    words = [word for override in overrides for word in ("-c", override)]
    return [_own(launch).codex, *mode, *words, *_own(launch).codex_args], env


def thread(
    launch: Launch, model: str | None, mark: str, servers_off: Iterable[str]
) -> dict[str, Any]:
    """The parameters for starting or resuming its thread."""
    settings, team = _own(launch), launch.team
    servers: dict[str, Any] = {name: {"enabled": False} for name in servers_off}
    config: dict[str, Any] = {
        "sandbox_workspace_write.network_access": settings.codex_network,
        f"shell_environment_policy.set.{MARK}": mark,
        "mcp_servers": servers,
    }
    if team:
        config["sandbox_workspace_write.writable_roots"] = list(map(str, team.writable))
        servers |= {name: _server(each, launch.env) for name, each in team.mcp_servers.items()}
        servers["bantou"] = {
            "url": team.mcp_url,
            "enabled": True,
            "default_tools_approval_mode": "approve",
            # Codex describes all of a server's tools in each request, or none.
            "omit_tools_from": ["deferred"] if team.loaded_tools else [],
        }
    if settings.codex_effort:
        config["model_reasoning_effort"] = settings.codex_effort
    if settings.codex_fast:
        config |= {"service_tier": "fast", "features.fast_mode": True}
    return {
        "cwd": str(launch.cwd.resolve()),
        "model": model,
        "approvalPolicy": {"granular": dict.fromkeys(ASKS_ABOUT, True)},
        "sandbox": own_sandbox(launch),
        "developerInstructions": launch.instructions,
        "config": config,
    }


def _write_rules(launch: Launch, team: Team) -> None:
    """Lets the team's commands out of the sandbox.

    Rules are read only from codex's config directory, which may be the user's, and from the
    project's `.codex`, which the sandbox keeps read-only.
    """
    prefixes = [shlex.split(prefix) for prefix in team.commands]
    rules = [
        f'prefix_rule(pattern=[{", ".join(map(_quoted, words))}], decision="allow")'
        for words in prefixes
    ]
    for program in sorted({words[0] for words in prefixes if "/" not in words[0]}):
        # Otherwise any file of that name would do.
        path = shutil.which(program, path=launch.env.get("PATH"))
        paths = _quoted(str(Path(path).absolute())) if path else ""
        rules.append(f"host_executable(name={_quoted(program)}, paths=[{paths}])")
    files = Untrusted(launch.cwd)
    if files.read(".codex/rules/.gitignore") is None:
        files.write(".codex/rules/.gitignore", b"/.gitignore\n/bantou.rules\n")
    files.write(".codex/rules/bantou.rules", ("\n".join(rules) + "\n").encode())


def _own(launch: Launch) -> CodexSettings:
    return CodexSettings.of(launch.settings)


def _is_unasked(launch: Launch) -> bool:
    return bool(launch.sandbox) and own_sandbox(launch) == UNCONFINED


def _server(server: McpServer, env: Mapping[str, str]) -> dict[str, object]:
    unasked = {"enabled": True, "default_tools_approval_mode": "approve"}
    if server.url:
        return {"url": server.url, "http_headers": server.headers, **unasked}
    # Claude gives a server its whole environment, and codex only the variables that are named.
    inherited = sorted({*env, *PROXY_VARIABLES, MARK} - {*server.env})
    return {
        "command": server.command,
        "args": server.args,
        "env": server.env,
        "env_vars": inherited,
        **unasked,
    }


def _quoted(text: str) -> str:
    """A string in TOML and in Starlark alike."""
    return json.dumps(text, ensure_ascii=False)
