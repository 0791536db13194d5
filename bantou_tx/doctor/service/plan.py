"""What a service runs, whichever program keeps it running."""

import contextlib
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from bantou_tx.config import places, variables
from bantou_tx.config.load import Loaded, load
from bantou_tx.config.secrets import MODEL_CREDENTIALS
from bantou_tx.doctor.checkup import variables_in
from bantou_tx.errors import Invalid

CARRIED = ("LANG", "SHELL", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_DATA_HOME")
"""These hold no secret, and decide where the logins and the default workspace are."""
RELEVANT_NAMES = re.compile(
    r"ANTHROPIC_\w+|OPENAI_\w+|CLAUDE_CODE_USE_\w+|WANMAN_\w*(MODEL|RUNTIME|GOAL|NO_BRAIN)\w*"
    r"|(?i:https?_proxy|no_proxy)"
)


class ServicePlan(Struct, frozen=True):
    name: str
    home: Path
    settings: Path
    """The user's `~/.config`."""
    argv: list[str]
    cwd: Path
    env: dict[str, str]
    env_file: Path
    left_out: list[str]
    """Variables that are set here and matter, but may be secret. They belong in `env_file`."""


class Draft(Struct, frozen=True):
    path: Path
    text: str
    commands: dict[str, list[str]]
    """What to run next, by purpose."""
    log: Path | None = None


def plan(loaded: Loaded, environ: Mapping[str, str], name: str | None) -> ServicePlan:
    name = name or _name_for(loaded, environ)
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise Invalid(f"a service's name is 1 to 64 letters, digits, _ and -, not {name[:80]!r}")
    home = places.home(environ)
    settings = Path(environ.get("XDG_CONFIG_HOME") or home / ".config")
    searched = filter(os.path.isabs, environ.get("PATH", os.defpath).split(":"))
    env = {"PATH": ":".join(dict.fromkeys(searched))}
    env |= {key: environ[key] for key in CARRIED if environ.get(key)}
    argv = [sys.executable, "-P", "-m", "bantou_tx"]
    argv += ["--config", str(loaded.path)] if loaded.path else []
    cwd, env_file = _directory_for(loaded, environ), settings / "bantou" / f"{name}.env"
    for text in (*argv, *env.values(), str(cwd), str(env_file)):
        if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", text):
            raise Invalid(f"a service's file cannot hold the characters in {text!a}; rename it")
    named = {*MODEL_CREDENTIALS, *variables.KEYS, *variables_in(loaded.path)}
    relevant = [key for key in environ if key in named or RELEVANT_NAMES.fullmatch(key)]
    left_out = sorted(key for key in relevant if environ[key] and key not in (*env, "HOME", "USER"))
    return ServicePlan(name, home, settings, argv, cwd, env, env_file, left_out)


def _name_for(loaded: Loaded, environ: Mapping[str, str]) -> str:
    """A team is named after its directory, so that each can have a service."""
    if loaded.path in (None, places.default_config_path(environ)) or not loaded.is_team:
        return "bantou"
    assert loaded.path
    words = re.findall(r"[A-Za-z0-9_]+", loaded.path.parent.name) or ["team"]
    return "-".join(["bantou", *words])[:64]


def _directory_for(loaded: Loaded, environ: Mapping[str, str]) -> Path:
    """Home, unless the config has relative paths, which mean something else there."""
    home = places.home(environ)
    with contextlib.chdir(home):
        means_the_same = load(loaded.path, environ).config == loaded.config
    return home if means_the_same else Path.cwd()
