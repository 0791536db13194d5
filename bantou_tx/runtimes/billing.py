"""Whether work is paid for by the token or by a subscription. All of it reads files, and blocks."""

import json
import re
import sys
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from bantou_tx.config.secrets import NO_KEY
from bantou_tx.runtimes.claude import login as claude
from bantou_tx.runtimes.codex import login as codex
from bantou_tx.runtimes.launch import Launch

SUBSCRIPTION_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
MANAGED_SETTINGS = Path(
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code",
    "managed-settings.json",
)
LOCAL_PROVIDERS = ("ollama", "lmstudio", "oss")
MOST_SETTINGS = 64 * 1024 * 1024


def is_billed(launch: Launch) -> bool:
    home = launch.team.user_home if launch.team else Path(launch.env.get("HOME", "~"))
    if launch.runtime == "codex":
        return is_codex_billed(launch.env, home, launch.settings.codex_args)
    # A team agent has a home of its own, and what it borrows is in its environment by now.
    return claude_key(launch.env, None if launch.team else home, launch.cwd) is not None


def claude_key(env: Mapping[str, str], home: Path | None, cwd: Path | None = None) -> str | None:
    """Names the key or cloud that claude would bill. `home` is None if it has a home of its own."""
    if env.get("ANTHROPIC_AUTH_TOKEN") == NO_KEY:
        return None
    if key := _key_in(env):
        return key
    files = [MANAGED_SETTINGS]
    files += [cwd / ".claude" / f"settings{each}.json" for each in ("", ".local")] if cwd else []
    files += claude.stored_in(env, home)[:1] if home else []
    for file in files:
        settings = _read(file)
        if key := _key_in(_table(settings, "env")):
            return f"{key} in {file}"
        if settings.get("apiKeyHelper"):
            return f"apiKeyHelper in {file}"
    if home and not _has_claude_login(env, home):
        state = _read(claude.stored_in(env, home)[1])
        # On macOS, the key of a Console login is in the Keychain.
        has_key = state.get("primaryApiKey") or (
            sys.platform == "darwin" and "oauthAccount" in state
        )
        return "a Console login" if has_key else None
    return None


def _key_in(env: Mapping[str, object]) -> str | None:
    is_set = {
        name for name in claude.KEYS if str(env.get(name, "")).lower() not in ("", "0", "false")
    }
    return next((name for name in claude.KEYS if name in is_set - {SUBSCRIPTION_TOKEN}), None)


def _has_claude_login(env: Mapping[str, str], home: Path) -> bool:
    credentials = _read(claude.users_directory(env, home) / claude.CREDENTIALS)
    if env.get(SUBSCRIPTION_TOKEN) or credentials.get("claudeAiOauth"):
        return True
    # On macOS the login is in the Keychain, and only the account is in a file.
    account = _table(_read(claude.stored_in(env, home)[1]), "oauthAccount")
    return sys.platform == "darwin" and "subscription" in str(account.get("billingType"))


def is_codex_billed(env: Mapping[str, str], home: Path, arguments: Sequence[str]) -> bool:
    """All is, but a ChatGPT login and a model on this machine."""
    settings = _read(codex.users_directory(env, home) / "config.toml")
    profile = _table(_table(settings, "profiles"), str(settings.get("profile")))
    given = re.findall(r"""model_provider\s*=\s*["']?([\w-]+)""", " ".join(arguments))
    provider = given[-1] if given else (settings | profile).get("model_provider", "openai")
    if provider in LOCAL_PROVIDERS:
        return False
    uses_login = (
        provider == "openai"
        or _table(_table(settings, "model_providers"), str(provider)).get("requires_openai_auth")
        or re.search(r"requires_openai_auth\s*=\s*true", " ".join(arguments))
    )
    return bool(codex.api_key(env)) or not (uses_login and _has_codex_login(env, home))


def _has_codex_login(env: Mapping[str, str], home: Path) -> bool:
    auth = _read(codex.users_directory(env, home) / codex.CREDENTIALS)
    mode = auth.get("auth_mode") or ("apikey" if auth.get("OPENAI_API_KEY") else "chatgpt")
    return bool(auth.get("tokens")) and str(mode).startswith("chatgpt")


def displacement(runtime: str, env: Mapping[str, str], home: Path, is_cap: bool) -> str | None:
    """What to tell the operator, if there is a subscription login and a key wins over it."""
    if runtime == "codex":
        key = next(filter(env.get, codex.KEYS), None) if _has_codex_login(env, home) else None
    else:
        # A team agent that has a token borrows nothing from the user's settings.
        settings_in = home if is_cap or not env.get(SUBSCRIPTION_TOKEN) else None
        key = claude_key(env, settings_in) if _has_claude_login(env, home) else None
    return key and (
        f"{key} wins over your {runtime} login, so each turn is paid for by the token."
        " To use the subscription, take it away and restart the daemon."
    )


def _table(document: Mapping[str, Any], key: str) -> dict[str, Any]:
    return found if isinstance(found := document.get(key), dict) else {}


def _read(file: Path) -> dict[str, Any]:
    with suppress(OSError):
        # An agent can write in its directory, and opening a pipe would never return.
        if file.is_file() and (status := file.stat()).st_size <= MOST_SETTINGS:
            return _parse(file, (status.st_ino, status.st_size, status.st_ctime_ns))
    return {}


@lru_cache(maxsize=32)
def _parse(file: Path, version: object) -> dict[str, Any]:
    parse = tomllib.loads if file.suffix == ".toml" else json.loads
    with suppress(ValueError, RecursionError):
        if isinstance(found := parse(file.read_text("utf-8-sig")), dict):
            return found
    return {}
