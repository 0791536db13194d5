"""Whether codex's work is paid for by the token or by a subscription. All of it blocks."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from bantou_tx.runtimes.codex import login
from bantou_tx.runtimes.settings_files import read, table

LOCAL_PROVIDERS = ("ollama", "lmstudio", "oss")


def is_billed(env: Mapping[str, str], home: Path, arguments: Sequence[str]) -> bool:
    """All is, but a ChatGPT login and a model on this machine."""
    settings = read(login.users_directory(env, home) / "config.toml")
    profile = table(table(settings, "profiles"), str(settings.get("profile")))
    given = re.findall(r"""model_provider\s*=\s*["']?([\w-]+)""", " ".join(arguments))
    provider = given[-1] if given else (settings | profile).get("model_provider", "openai")
    if provider in LOCAL_PROVIDERS:
        return False
    uses_login = (
        provider == "openai"
        or table(table(settings, "model_providers"), str(provider)).get("requires_openai_auth")
        or re.search(r"requires_openai_auth\s*=\s*true", " ".join(arguments))
    )
    return bool(login.api_key(env)) or not (uses_login and has_subscription(env, home))


def has_subscription(env: Mapping[str, str], home: Path) -> bool:
    auth = read(login.users_directory(env, home) / login.CREDENTIALS)
    mode = auth.get("auth_mode") or ("apikey" if auth.get("OPENAI_API_KEY") else "chatgpt")
    return bool(auth.get("tokens")) and str(mode).startswith("chatgpt")
