"""How codex is started, and how its thread is set up."""

import json
import shlex
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bantou_tx.processes.families import MARK
from bantou_tx.runtimes import payers
from bantou_tx.runtimes.launch import Launch, Team
from bantou_tx.runtimes.payers import Payer

KEYS = ("CODEX_API_KEY", "OPENAI_API_KEY")
# A goal starts turns that nobody asked for, and a login shell's profile may reset PATH.
ALWAYS = ("features.goals=false", "allow_login_shell=false")
# Under `on-request`, a command that the sandbox stops at once is not reported at all.
ASKS_ABOUT = (
    "sandbox_approval",
    "rules",
    "skill_approval",
    "request_permissions",
    "mcp_elicitations",
)
WITHOUT_THE_USERS_EXTRAS = (
    "features.hooks=false",
    "features.plugins=false",
    "features.apps=false",
    "notify=[]",
)


def payer(env: Mapping[str, str], user_home: Path) -> Payer:
    login_dir = Path(env.get("CODEX_HOME") or user_home / ".codex")
    return payers.by_key(env, KEYS) or payers.by_login(login_dir)


def api_key(env: Mapping[str, str]) -> str | None:
    return next(filter(None, map(env.get, KEYS)), None)


def command(launch: Launch) -> tuple[list[str], dict[str, str]]:
    env, overrides = dict(launch.env), list(ALWAYS)
    if api_key(env):
        # The key is handed over as a login, which must not replace the user's on disk.
        overrides.append('cli_auth_credentials_store="ephemeral"')
    if team := launch.team:
        config_dir = payer(env, team.user_home).login_dir
        if config_dir:
            overrides += WITHOUT_THE_USERS_EXTRAS
        config_dir = config_dir or team.home / ".codex"
        config_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        env |= {"HOME": str(team.home), "CODEX_HOME": str(config_dir)}
        _write_rules(launch, team)
    # Left to itself, codex would record its trust in the user's config file.
    overrides.append(f'projects={{{_quoted(str(launch.cwd.resolve()))}={{trust_level="trusted"}}}}')
    words = [word for override in overrides for word in ("-c", override)]
    return [launch.settings.codex, "app-server", *words, *launch.settings.codex_args], env


def thread(launch: Launch, mark: str, servers_off: Iterable[str]) -> dict[str, Any]:
    """The parameters for starting or resuming its thread."""
    settings, team = launch.settings, launch.team
    servers: dict[str, Any] = {name: {"enabled": False} for name in servers_off}
    config: dict[str, Any] = {
        "sandbox_workspace_write.network_access": settings.codex_network,
        f"shell_environment_policy.set.{MARK}": mark,
        "mcp_servers": servers,
    }
    if team:
        config["sandbox_workspace_write.writable_roots"] = list(map(str, team.writable))
        servers["bantou"] = {
            "url": team.mcp_url,
            "enabled": True,
            "default_tools_approval_mode": "approve",
            "omit_tools_from": ["deferred"],
        }
    if settings.codex_effort:
        config["model_reasoning_effort"] = settings.codex_effort
    if settings.codex_fast:
        config |= {"service_tier": "fast", "features.fast_mode": True}
    return {
        "cwd": str(launch.cwd.resolve()),
        "model": launch.model,
        "approvalPolicy": {"granular": dict.fromkeys(ASKS_ABOUT, True)},
        "sandbox": settings.codex_sandbox,
        "developerInstructions": launch.system_prompt,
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
    directory = launch.cwd / ".codex" / "rules"
    directory.parent.mkdir(exist_ok=True)
    directory.mkdir(exist_ok=True)
    if not (directory / ".gitignore").exists():
        (directory / ".gitignore").write_text("/.gitignore\n/bantou.rules\n")
    (directory / "bantou.rules").unlink(missing_ok=True)
    (directory / "bantou.rules").write_text("\n".join(rules) + "\n", encoding="utf-8")


def _quoted(text: str) -> str:
    """A string in TOML and in Starlark alike."""
    return json.dumps(text, ensure_ascii=False)
