"""What a service runs, whichever program keeps it running."""

import contextlib
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from bantou_tx.config import places
from bantou_tx.config.load import Loaded, load
from bantou_tx.config.of_runtimes import HARMLESS
from bantou_tx.doctor.checkup import variables_in
from bantou_tx.errors import Invalid

CARRIED = re.compile(
    r"LANG|LC_(ALL|CTYPE)|TZ|SHELL|XDG_(DATA|CONFIG|CACHE)_HOME"
    r"|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL|AWS)_CA_BUNDLE|GIT_SSL_CAINFO"
    f"|{'|'.join(HARMLESS)}"
    r"|AWS_(PROFILE|(DEFAULT_)?REGION|CONFIG_FILE|SHARED_CREDENTIALS_FILE)"
    r"|(?i:(https?|all|no)_proxy)"
)
"""These decide where the logins are and how the model is reached, and hold no secret."""
OF_THE_SESSION = re.compile(
    r"_|HOME|USER|LOGNAME|MAIL|HOSTNAME|(OLD)?PWD|SHLVL|PS[1-4]|PROMPT\w*|HIST\w+|LINES|COLUMNS"
    r"|\w*TERM(INAL|INFO)?(_\w+)?|(TMUX|VTE|VSCODE|XDG_(SESSION|SEAT)|XPC|__CF)\w*|STY|WINDOWID"
    r"|LS_?COLORS|COLORFGBG|LESS\w*|PAGER|EDITOR|VISUAL|(WAYLAND_)?DISPLAY|TMPDIR|MOTD_SHOWN"
    r"|SSH_(CLIENT|CONNECTION|TTY)|XDG_RUNTIME_DIR|DBUS_\w+_BUS_ADDRESS|BASH_FUNC_.*"
)
"""A service has its own of these, or no use for them. Any other may matter to an agent's tools."""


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
    """Variables that are set here, and may be secret. Those that matter belong in `env_file`."""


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
    # A proxy's URL may hold a login.
    env |= {
        key: value
        for key, value in sorted(environ.items())
        if value and CARRIED.fullmatch(key) and not ("@" in value and "PROXY" in key.upper())
    }
    argv = [sys.executable, "-P", "-m", "bantou_tx"]
    argv += ["--config", str(loaded.path)] if loaded.path else []
    cwd, env_file = _directory_for(loaded, environ), settings / "bantou" / f"{name}.env"
    for text in (*argv, *env.values(), str(cwd), str(env_file)):
        if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", text):
            raise Invalid(f"a service's file cannot hold the characters in {text!a}; rename it")
    used = set(variables_in(loaded.path)) - {"HOME", "USER"}
    relevant = (key for key in environ if key in used or not OF_THE_SESSION.fullmatch(key))
    left_out = sorted(key for key in relevant if environ[key] and key not in env)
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
