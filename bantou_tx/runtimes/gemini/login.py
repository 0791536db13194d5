"""How the user's Gemini CLI logs in, so that an agent with a home of its own does the same."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from bantou_tx.runtimes import payers
from bantou_tx.runtimes.gemini.settings import DIRECTORY, VERTEX
from bantou_tx.runtimes.launch import Launch, Needs, Team, services_at
from bantou_tx.runtimes.payers import Payer
from bantou_tx.runtimes.settings_files import read, table
from bantou_tx.sandbox.mounts import Mount, in_place

GOOGLE_LOGIN = "oauth-personal"
KEYS = {VERTEX: "vertex-ai", "GEMINI_API_KEY": "gemini-api-key"}
"""Each wins over a login, and selects that way to log in."""
FILES = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json")
"""None of these logins rotates."""
REFRESHED = ("oauth_creds.json", "gemini-credentials.json")
DEFAULT_CREDENTIALS = ".config/gcloud/application_default_credentials.json"
_ASSIGNMENT = re.compile(r"""^\s*(?:export\s+)?((?:GEMINI|GOOGLE)_\w+) *= *["']?([^"'\s]+)""", re.M)
_HOSTS = ("generativelanguage", "cloudcode-pa", "oauth2", "www", "*aiplatform")


def payer(env: Mapping[str, str], user_home: Path) -> Payer:
    return payers.by_key(env, _keys(env)) or payers.by_login(users_directory(env, user_home))


def users_directory(env: Mapping[str, str], user_home: Path) -> Path:
    return Path(env.get("GEMINI_CLI_HOME") or user_home, DIRECTORY)


def users_file(env: Mapping[str, str], user_home: Path) -> Path:
    return users_directory(env, user_home) / "settings.json"


def users_settings(env: Mapping[str, str], user_home: Path) -> dict[str, Any]:
    return read(users_file(env, user_home))


def users_method(env: Mapping[str, str], user_home: Path) -> str | None:
    return table(table(users_settings(env, user_home), "security"), "auth").get("selectedType")


def method(env: Mapping[str, str], user_home: Path) -> str | None:
    """A key in the user's `.env` counts only if they have chosen no other way."""
    given, stored = (
        next(map(KEYS.get, _keys(each)), None) for each in (env, environment(env, user_home))
    )
    return given or users_method(env, user_home) or stored


def environment(env: Mapping[str, str], user_home: Path) -> dict[str, str]:
    """With what the user's `.env` says of the model. A project's own would hide that file."""
    with suppress(OSError):
        text = (users_directory(env, user_home) / ".env").read_text("utf-8-sig", "replace")
        return dict(_ASSIGNMENT.findall(text)) | dict(env)
    return dict(env)


def borrowed(env: Mapping[str, str], user_home: Path) -> dict[str, Path]:
    """By their names in the agent's home."""
    files = {f"{DIRECTORY}/{name}": users_directory(env, user_home) / name for name in FILES}
    if (way := method(env, user_home)) == KEYS[VERTEX]:
        files = {DEFAULT_CREDENTIALS: user_home / DEFAULT_CREDENTIALS}
    elif way != GOOGLE_LOGIN and _keys(environment(env, user_home)):
        return {}
    return {name: file for name, file in files.items() if file.is_file()}


def needs(launch: Launch, team: Team) -> Needs:
    env = environment(launch.env, team.user_home)
    variables = {name for name in env if name.startswith(("GEMINI_", "GOOGLE_"))}
    urls = [env[name] for name in sorted(variables) if name.endswith("BASE_URL")]
    urls = urls or [f"https://{each}.googleapis.com" for each in _HOSTS]
    files = borrowed(launch.env, team.user_home).items()
    mounts = tuple(
        Mount(home / name, "write" if file.name in REFRESHED else "read", file)
        for name, file in files
        for home in [team.home.resolve() if name.startswith(DIRECTORY) else team.user_home]
    )
    if named := env.get("GOOGLE_APPLICATION_CREDENTIALS"):
        mounts += in_place("read", Path(named))
    return Needs(frozenset(variables), services_at(urls), mounts)


def _keys(env: Mapping[str, str]) -> list[str]:
    return [name for name in KEYS if env.get(name, "").lower() not in ("", "0", "false")]
