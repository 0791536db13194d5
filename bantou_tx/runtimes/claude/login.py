"""How the user's claude logs in, so that an agent with a home of its own does the same."""

import hashlib
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from bantou_tx.runtimes import payers
from bantou_tx.runtimes.launch import Launch, Needs, Team, services_at
from bantou_tx.runtimes.payers import Payer
from bantou_tx.runtimes.settings_files import read
from bantou_tx.sandbox.mounts import Mount, in_place
from bantou_tx.sandbox.untrusted import Untrusted

HELPER = "BANTOU_KEY_HELPER"
"""Is set, to a digest of the user's `apiKeyHelper`, if `KEY_FILE` has what that printed."""
KEY_FILE = ".bantou-key"
CREDENTIALS = ".credentials.json"
# In claude's own order of preference. Each wins over a login.
KEYS = (
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_API_KEY",
    HELPER,
    "CLAUDE_CODE_OAUTH_TOKEN",
)
OF_THE_MODEL = re.compile(
    r"ANTHROPIC_\w+|CLAUDE_CODE_(USE_\w+|SKIP_\w+_AUTH|OAUTH_TOKEN|API_KEY_HELPER_TTL_MS|CLIENT_\w+)"
    r"|AWS_\w+|CLOUD_ML_REGION|VERTEX_\w+|GOOGLE_\w+"
)


class Cloud(NamedTuple):
    variables: str
    files: tuple[str, ...]
    """In the user's home."""
    urls: tuple[str, ...]


CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": Cloud(
        "AWS_",
        (".aws",),
        tuple(
            f"https://{each}.amazonaws.com"
            for each in ("bedrock.*", "bedrock-runtime.*", "sts.*", "portal.sso.*")
        ),
    ),
    "CLAUDE_CODE_USE_VERTEX": Cloud(
        "GOOGLE_",
        (".config/gcloud/application_default_credentials.json",),
        ("https://*aiplatform.googleapis.com", "https://oauth2.googleapis.com"),
    ),
    "CLAUDE_CODE_USE_FOUNDRY": Cloud("AZURE_", (), ("https://*.services.ai.azure.com",)),
}
_NAMING_FILES = (
    *("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE"),
    *("GOOGLE_APPLICATION_CREDENTIALS", "CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY"),
)
_KEYCHAIN = ("Library/Keychains", "Library/Preferences/com.apple.security.plist")


class Stored(NamedTuple):
    """What the user's own claude would add to the environment from its files."""

    variables: dict[str, str]
    helper: str = ""

    def completing(self, env: Mapping[str, str], user_home: Path) -> dict[str, str]:
        """A key in the agent's own environment wins."""
        if not payer(env, user_home).login_dir:
            return dict(env)
        digest = {HELPER: hashlib.sha256(os.fsencode(self.helper)).hexdigest()}
        with_helper = self.variables | dict(env) | digest
        is_used = self.helper and payer(with_helper, user_home).name.startswith(HELPER)
        return with_helper if is_used else self.variables | dict(env)


def payer(env: Mapping[str, str], user_home: Path) -> Payer:
    keys = [name for name in KEYS if _is_set(env, name)]
    return payers.by_key(env, keys) or payers.by_login(users_directory(env, user_home))


def users_directory(env: Mapping[str, str], user_home: Path) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or user_home / ".claude")


def stored_in(env: Mapping[str, str], user_home: Path) -> tuple[Path, Path]:
    state = Path(env.get("CLAUDE_CONFIG_DIR") or user_home, ".claude.json")
    return users_directory(env, user_home) / "settings.json", state


def stored(settings_file: Path, state_file: Path) -> Stored:
    """It blocks."""
    settings = read(settings_file)
    given = settings.get("env") if isinstance(settings.get("env"), dict) else None
    variables = {k: str(v) for k, v in (given or {}).items() if OF_THE_MODEL.fullmatch(k)}
    helper = str(settings.get("apiKeyHelper") or "")
    # A login by Console is a key, which does not rotate.
    key = read(state_file).get("primaryApiKey")
    has_other = helper or any(_is_set(variables, name) for name in KEYS)
    if key and not (has_other or read(settings_file.with_name(CREDENTIALS)).get("claudeAiOauth")):
        variables["ANTHROPIC_API_KEY"] = str(key)
    return Stored(variables, helper)


def share(launch: Launch, team: Team, env: dict[str, str]) -> None:
    """Leads the agent's claude to the user's login, by a variable in `env` or a link."""
    login = payer(env, team.user_home).login_dir
    entries = [name for cloud in _clouds(env) for name in cloud.files]
    if login and launch.sandbox and team.shared:
        env["CLAUDE_SECURESTORAGE_CONFIG_DIR"] = str(team.shared / "claude")
    elif login and sys.platform == "darwin":
        # The Keychain is found through HOME, and its entry is named after this variable.
        env["CLAUDE_SECURESTORAGE_CONFIG_DIR"] = env.get("CLAUDE_CONFIG_DIR", "")
        entries += _KEYCHAIN
    elif login:
        env["CLAUDE_SECURESTORAGE_CONFIG_DIR"] = str(login)
    for entry in () if launch.sandbox else entries:
        if (team.user_home / entry).exists() and not _has_content(team.home / entry):
            Untrusted(team.home).remove(entry)
            Untrusted(team.home).link(entry, team.user_home / entry)


def needs(launch: Launch, team: Team) -> Needs:
    env, clouds = launch.env, _clouds(launch.env)
    prefixes = ("ANTHROPIC_", "CLAUDE_", *(cloud.variables for cloud in clouds))
    variables = {name for name in env if name.startswith(prefixes)}
    urls = [env[name] for name in sorted(variables) if re.search(r"BASE_URL|ENDPOINT_URL", name)]
    urls += (url for cloud in clouds for url in cloud.urls)
    urls = urls or ["https://api.anthropic.com"]
    files = [team.user_home / name for cloud in clouds for name in cloud.files]
    files += (Path(env[name]) for name in _NAMING_FILES if name in variables)
    mounts = in_place("read", *files)
    if (login := payer(env, team.user_home).login_dir) and team.shared:
        # Of the user's directory it gets this one file, which claude then rewrites in place.
        team.shared.mkdir(mode=0o700, exist_ok=True)
        at = team.shared.resolve() / "claude" / CREDENTIALS
        mounts += (*in_place("own", team.shared), Mount(at, "write", login / CREDENTIALS))
        urls.append("https://platform.claude.com")
    return Needs(frozenset(variables), services_at(urls), mounts)


def _clouds(env: Mapping[str, str]) -> list[Cloud]:
    return [cloud for name, cloud in CLOUDS.items() if _is_set(env, name)]


def _is_set(env: Mapping[str, str], name: str) -> bool:
    return env.get(name, "").lower() not in ("", "0", "false")


def _has_content(path: Path) -> bool:
    """A sandbox leaves an empty mount point there."""
    return os.path.lexists(path) and bool(
        any(path.iterdir()) if path.is_dir() else path.lstat().st_size
    )
