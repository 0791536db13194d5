"""How the user's OpenCode reaches its model, so that an agent with a home of its own does the same.

All that reads a file blocks.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from bantou_tx.runtimes import payers
from bantou_tx.runtimes.launch import Launch, Needs, Team, services_at
from bantou_tx.runtimes.opencode.settings import DATA, PROVIDERS, OpenCodeSettings
from bantou_tx.runtimes.payers import Payer
from bantou_tx.runtimes.runtime import Setup
from bantou_tx.runtimes.settings_files import read, table
from bantou_tx.runtimes.wire import Json
from bantou_tx.sandbox.mounts import Mount, in_place

LOGINS = "auth.json"
OF_THE_MODEL = ("provider", "model", "small_model", "enabled_providers", "disabled_providers")
FREE_PROVIDER = "opencode"
_SECRET = re.compile("key|auth|token|secret", re.I)
_URL = re.compile(r""""baseURL"\s*:\s*"(https?://[^"]+)""")
_VARIABLE = re.compile(r"\{env:(\w+)\}")
_FILE = re.compile(r"\{file:([^}]+)\}")


def payer(env: Mapping[str, str], user_home: Path, model: str | None) -> Payer:
    """Which key pays depends on the model. Unless that is named, they stand together."""
    provider, is_named, _ = (model or "").partition("/")
    keys = [name for name in OpenCodeSettings.credentials if env.get(name)]
    if is_named:
        keys = [name for name in keys if provider in PROVIDERS and name in PROVIDERS[provider].keys]
    if keys:
        return Payer(f"{'+'.join(keys)} #{payers.digest(' '.join(env[name] for name in keys))}")
    login = payers.by_login(users_data(user_home))
    return Payer(f"{provider} {login.name}", login.login_dir) if is_named else login


def users_data(user_home: Path) -> Path:
    return _users("DATA", user_home / ".local/share")


def has_any(env: Mapping[str, str], user_home: Path) -> bool:
    """A login, or a provider that may need none."""
    is_set_up = users_settings(env, user_home) or env.get("OPENCODE_CONFIG_CONTENT")
    return bool(is_set_up or read(users_data(user_home) / LOGINS))


def users_files(env: Mapping[str, str], user_home: Path) -> list[Path]:
    directory = _users("CONFIG", user_home / ".config")
    files = [directory / name for name in ("config.json", "opencode.json", "opencode.jsonc")]
    return files + ([Path(env["OPENCODE_CONFIG"])] if env.get("OPENCODE_CONFIG") else [])


def users_settings(env: Mapping[str, str], user_home: Path) -> dict[str, Any]:
    """What their files say of providers and models, with each file that it names made absolute."""
    found: dict[str, Any] = {}
    # Over ACP, it would forget which model was last picked in its own interface.
    recent = read(_users("STATE", user_home / ".local/state") / "model.json").get("recent")
    match recent:
        case [{"providerID": str(provider), "modelID": str(model)}, *_]:
            found["model"] = f"{provider}/{model}"
    for file in users_files(env, user_home):
        text = json.dumps({key: each for key, each in read(file).items() if key in OF_THE_MODEL})
        more = json.loads(_with_absolute_files(text, file.parent, user_home))
        providers = table(found, "provider") | table(more, "provider")
        found |= more | ({"provider": providers} if providers else {})
    return found


def for_agent(launch: Launch) -> dict[str, Any]:
    """With no model named, OpenCode prefers its own free ones, whatever keys the user has.

    Code goes there only if the user has chosen that.
    """
    env, user_home = launch.env, Setup.of(launch).user_home
    settings = users_settings(env, user_home)
    chosen = f"{launch.model} {settings.get('model')} {env.get('OPENCODE_CONFIG_CONTENT')}"
    has_login = FREE_PROVIDER in read(users_data(user_home) / LOGINS)
    if (
        f"{FREE_PROVIDER}/" in chosen
        or has_login
        or any(map(env.get, PROVIDERS[FREE_PROVIDER].keys))
    ):
        return settings
    disabled = [each.raw for each in Json(settings)["disabled_providers"].items]
    return settings | {"disabled_providers": [*disabled, FREE_PROVIDER]}


def keys_in(settings: Mapping[str, Any]) -> Iterator[str]:
    """Those that are written there, or in a file that is named there."""
    for provider in table(settings, "provider").values():
        options = Json(provider)["options"]
        for name, value in (options.fields | options["headers"].fields).items():
            if isinstance(value, str) and _SECRET.search(name):
                with suppress(OSError):
                    text = _FILE.sub(
                        lambda file: Path(file[1]).read_text("utf-8", "replace"), value
                    )
                    # The last word leaves out a scheme, such as `Bearer`.
                    yield from () if _VARIABLE.search(text) else text.split()[-1:]


def needs(launch: Launch, team: Team) -> Needs:
    env, logins = launch.env, users_data(team.user_home) / LOGINS
    settings = users_settings(env, team.user_home)
    text = json.dumps(settings) + env.get("OPENCODE_CONFIG_CONTENT", "")
    # If its model names a provider, it has no use for the keys of the others.
    named = (launch.model or "").partition("/")[0]
    is_known = named in PROVIDERS or named in table(settings, "provider")
    usable = {name: each for name, each in PROVIDERS.items() if name == named or not is_known}
    variables = {name for name in env if name.startswith("OPENCODE_")}
    variables -= {*OpenCodeSettings.credentials}
    variables |= {*_VARIABLE.findall(text), *(key for each in usable.values() for key in each.keys)}
    filled = _VARIABLE.sub(lambda found: env.get(found[1], ""), text)
    in_use = (
        host
        for name, (host, keys) in usable.items()
        if any(map(env.get, keys)) or name in read(logins)
    )
    urls = [*_URL.findall(filled), *(f"https://{host}" for host in in_use)]
    files = map(Path, (*_FILE.findall(text), env.get("OPENCODE_MODELS_PATH", "")))
    mounts = in_place("read", *filter(Path.is_absolute, files))
    if logins.is_file():
        mounts += (Mount(team.home.resolve() / DATA / LOGINS, "write", logins),)
    return Needs(frozenset(variables), services_at(urls), mounts)


def _users(kind: str, default: Path) -> Path:
    """An agent's environment lacks these variables, so the daemon's is asked."""
    return Path(os.environ.get(f"XDG_{kind}_HOME") or default, "opencode")


def _with_absolute_files(text: str, directory: Path, user_home: Path) -> str:
    def absolute(found: re.Match[str]) -> str:
        path = user_home / found[1][2:] if found[1].startswith("~/") else directory / found[1]
        return f"{{file:{json.dumps(str(path))[1:-1]}}}"

    return _FILE.sub(absolute, text)
