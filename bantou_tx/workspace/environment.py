"""The environment of a team agent's processes."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from bantou_tx.config import places
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.of_runtimes import DECLARED
from bantou_tx.config.schema import AgentConfig, Config
from bantou_tx.git.repository import REPOSITORY_VARIABLES
from bantou_tx.sandbox.network import without_proxy_on_loopback
from bantou_tx.workspace.layout import CHECK_TREE, Layout

QUIET = {
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_TELEMETRY": "1",
    "DISABLE_ERROR_REPORTING": "1",
}
NO_HOOK_INSTALLS = {"HUSKY": "0", "HUSKY_SKIP_INSTALL": "1", "SKIP_INSTALL_SIMPLE_GIT_HOOKS": "1"}
"""`npm install` in a worktree would otherwise replace the hooks of the user's checkout."""
PYTHON_BASE = ".python"
"""In a home, where `pip install --user` goes. From there, Python finds the user's packages too."""

_USERS_OWN = {
    *REPOSITORY_VARIABLES,
    *("GIT_CONFIG_GLOBAL", "NPM_CONFIG_USERCONFIG", "npm_config_userconfig", "PWD", "OLDPWD"),
    # Poetry and uv install into the virtualenv that these name.
    *("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"),
}


def for_agent(
    config: Config, layout: Layout, base: Mapping[str, str], name: str, definition: AgentConfig
) -> dict[str, str]:
    env = QUIET | _away_from_home(base) | definition.env
    for runtime in DECLARED.values():
        runtime.adapt(env, definition, config.session.env)
    home = layout.home(name)
    return _at_home(env, home) | {
        "SHELL": "/bin/bash",
        "WANMAN_AGENT_NAME": name,
        "GIT_CEILING_DIRECTORIES": _ceilings(layout),
    }


def for_checks(config: LiveConfig, layout: Layout, in_sandbox: bool) -> dict[str, str]:
    base, given = config.harmless_env(), config.current.landing.env
    if in_sandbox:
        # A proxy's password stays with the daemon, which passes the sandbox's requests on.
        base |= {k: v for k, v in config.child_env.items() if k.lower().endswith("_proxy")}
    above = f"{_ceilings(layout)}:{layout.check_tree(config).parent}"
    env = _away_from_home(base) | {"CI": "1", "GIT_CEILING_DIRECTORIES": above} | given
    return _at_home(env, layout.home(CHECK_TREE)) | {k: v for k, v in given.items() if k == "HOME"}


def _at_home(env: dict[str, str], home: Path) -> dict[str, str]:
    path = f"{home / 'bin'}:{env.get('PATH', os.defpath)}:{home / PYTHON_BASE / 'bin'}"
    # macOS lays that directory out in another way, and gets a link to the user's.
    python = {} if sys.platform == "darwin" else {"PYTHONUSERBASE": str(home / PYTHON_BASE)}
    # Caches record their own paths, and this one is the same with and without a sandbox.
    cache = {"XDG_CACHE_HOME": str(home / ".cache")}
    return cache | env | python | {"HOME": str(home), "PATH": path} | without_proxy_on_loopback(env)


def _ceilings(layout: Layout) -> str:
    """These may lie inside the user's checkout, which git must not climb into."""
    return f"{layout.agents}:{layout.worktrees}"


def _away_from_home(base: Mapping[str, str]) -> dict[str, str]:
    """Without the variables that would lead a program back to the user's own files."""
    user_home = places.home(base)
    env = NO_HOOK_INSTALLS | {name: value for name, value in base.items() if name not in _USERS_OWN}
    for name in [name for name in env if name.startswith("XDG_")]:
        entries = env.pop(name).split(":")
        outside = [entry for entry in entries if not Path(entry).is_relative_to(user_home)]
        if outside and not name.endswith("_HOME"):
            env[name] = ":".join(outside)
    return env
