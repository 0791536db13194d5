"""Whether claude's work is paid for by the token or by a subscription. All of it blocks."""

import sys
from collections.abc import Mapping
from pathlib import Path

from bantou_tx.runtimes.claude import login
from bantou_tx.runtimes.claude.settings import LASTING_TOKEN, NO_KEY
from bantou_tx.runtimes.settings_files import read, table

MANAGED_SETTINGS = Path(
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code",
    "managed-settings.json",
)


def key(env: Mapping[str, str], home: Path | None, cwd: Path | None = None) -> str | None:
    """Names the key or cloud that claude would bill. `home` is None if it has a home of its own."""
    if env.get("ANTHROPIC_AUTH_TOKEN") == NO_KEY:
        return None
    if name := _key_in(env):
        return name
    files = [MANAGED_SETTINGS]
    files += [cwd / ".claude" / f"settings{each}.json" for each in ("", ".local")] if cwd else []
    files += login.stored_in(env, home)[:1] if home else []
    for file in files:
        settings = read(file)
        if name := _key_in(table(settings, "env")):
            return f"{name} in {file}"
        if settings.get("apiKeyHelper"):
            return f"apiKeyHelper in {file}"
    if home and not has_subscription(env, home):
        state = read(login.stored_in(env, home)[1])
        # On macOS, the key of a Console login is in the Keychain.
        has_key = state.get("primaryApiKey") or (
            sys.platform == "darwin" and "oauthAccount" in state
        )
        return "a Console login" if has_key else None
    return None


def _key_in(env: Mapping[str, object]) -> str | None:
    is_set = {
        name for name in login.KEYS if str(env.get(name, "")).lower() not in ("", "0", "false")
    }
    return next((name for name in login.KEYS if name in is_set - {LASTING_TOKEN}), None)


def has_subscription(env: Mapping[str, str], home: Path) -> bool:
    credentials = read(login.users_directory(env, home) / login.CREDENTIALS)
    if env.get(LASTING_TOKEN) or credentials.get("claudeAiOauth"):
        return True
    # On macOS the login is in the Keychain, and only the account is in a file.
    account = table(read(login.stored_in(env, home)[1]), "oauthAccount")
    return sys.platform == "darwin" and "subscription" in str(account.get("billingType"))
