"""How the user's codex reaches its model, so that an agent with a home of its own does the same."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import tomli_w

from bantou_tx.runtimes import payers
from bantou_tx.runtimes.codex.settings import CodexSettings
from bantou_tx.runtimes.launch import Launch, Needs, Team, services_at
from bantou_tx.runtimes.payers import Payer
from bantou_tx.runtimes.settings_files import read
from bantou_tx.sandbox.mounts import Mount
from bantou_tx.sandbox.untrusted import Untrusted

KEYS = CodexSettings.credentials
DIRECTORY = ".codex"
CREDENTIALS = "auth.json"
SETTINGS = f"{DIRECTORY}/config.toml"
COPIED = b"# What the user's config.toml says of the model.\n"
_OF_THE_MODEL = re.compile(r"model\w*|\w+_base_url|profiles?|forced_\w+|oss_provider")
_URL = re.compile(r"""base_url\s*=\s*["']?(https?://[^"'\s,}]+)""")
_VARIABLE = re.compile(r"""(?:env_key\s*=\s*|["'=]\s*)["']?([A-Z][A-Z0-9_]+)""")


def payer(env: Mapping[str, str], user_home: Path) -> Payer:
    return payers.by_key(env, KEYS) or payers.by_login(users_directory(env, user_home))


def api_key(env: Mapping[str, str]) -> str | None:
    return next(filter(None, map(env.get, KEYS)), None)


def users_directory(env: Mapping[str, str], user_home: Path) -> Path:
    return Path(env.get("CODEX_HOME") or user_home / DIRECTORY)


def uses_users_directory(launch: Launch) -> bool:
    """Only a sandbox can show it the login alone, with no copy or link."""
    return not (launch.sandbox or api_key(launch.env))


def copy_settings(launch: Launch, team: Team) -> None:
    files, text = Untrusted(team.home), _users_settings(launch.env, team.user_home)
    files.make_directory(DIRECTORY)
    if (files.read(SETTINGS) or COPIED).startswith(COPIED):
        files.write(SETTINGS, COPIED + text.encode())


def needs(launch: Launch, team: Team) -> Needs:
    env = launch.env
    settings = "\n".join(
        [*CodexSettings.of(launch.settings).codex_args, _users_settings(launch.env, team.user_home)]
    )
    variables = {name for name in env if name.startswith(("OPENAI_", "CODEX_"))}
    urls = [*_URL.findall(settings), env.get("OPENAI_BASE_URL") or "https://api.openai.com"]
    mounts = []
    if login := payer(env, team.user_home).login_dir:
        at = team.home.resolve() / DIRECTORY / CREDENTIALS
        mounts.append(Mount(at, "write", login / CREDENTIALS))
        urls += ("https://chatgpt.com", "https://auth.openai.com")
    named = frozenset(variables.union(_VARIABLE.findall(settings)))
    return Needs(named, services_at(urls), tuple(mounts))


def users_files(env: Mapping[str, str], user_home: Path) -> list[Path]:
    """The user's providers go with their login, so with a key there are none."""
    return [] if api_key(env) else [users_directory(env, user_home) / "config.toml"]


def has_own_provider(env: Mapping[str, str], user_home: Path, arguments: Sequence[str]) -> bool:
    """Codex needs no login for one, and only a turn can show whether it works."""
    return "model_provider" in " ".join([*arguments, _users_settings(env, user_home)])


def _users_settings(env: Mapping[str, str], user_home: Path) -> str:
    pairs = (pair for file in users_files(env, user_home) for pair in read(file).items())
    return tomli_w.dumps({key: each for key, each in pairs if _OF_THE_MODEL.fullmatch(key)})
