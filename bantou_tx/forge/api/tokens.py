"""Finds the token for a forge, and takes none that is meant for another."""

import re
from pathlib import Path

from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import ForgeConfig
from bantou_tx.config.secrets import ENTERPRISE_TOKENS, GITHUB_TOKENS
from bantou_tx.forge.api.contract import Unavailable
from bantou_tx.forge.api.location import GITHUB, Location
from bantou_tx.processes.runner import Runner
from bantou_tx.times import SECOND

GH_TIMEOUT_MS = 20 * SECOND

_MADE_BY_GITHUB = re.compile(r"gh[a-z]_|github_pat_")


async def find(runner: Runner, config: LiveConfig, forge: ForgeConfig, place: Location) -> str:
    """Raises Unavailable."""
    if forge.token:
        token = forge.token.strip()
    elif forge.kind == "github":
        token = await _for_github(runner, config, place)
    else:
        token = _for_gitea(config, place)
    if not re.fullmatch("[!-~]+", token):
        raise Unavailable(
            f"the token for {place.host} has a space or a stray character; copy it again"
        )
    return token


async def _for_github(runner: Runner, config: LiveConfig, place: Location) -> str:
    """By the rules of `gh help environment`."""
    is_cloud = place.url == GITHUB or place.host.endswith(".ghe.com")
    names = GITHUB_TOKENS if is_cloud else ENTERPRISE_TOKENS
    for name in names:
        if token := config.environ.get(name, "").strip():
            return token
    argv = ("gh", "auth", "token", "--hostname", place.host)
    done = await runner.run(argv, Path("/"), config.child_env, GH_TIMEOUT_MS)
    if done.has_failed or not done.stdout.strip():
        raise Unavailable(
            f"there is no token for {place.host}; set forge.token or {names[0]},"
            f" or run `gh auth login --hostname {place.host}`"
        )
    return done.stdout.strip()


def _for_gitea(config: LiveConfig, place: Location) -> str:
    token = config.environ.get("GH_TOKEN", "").strip()
    if token and not _MADE_BY_GITHUB.match(token):
        return token
    why = ", since GH_TOKEN is one for GitHub" if token else ""
    raise Unavailable(
        f"there is no token for {place.host}{why};"
        f" make one at {place.url}/user/settings/applications that may write to issues and"
        " repositories, and set forge.token"
    )
