"""Keeps the daemon's secrets out of its children's environment."""

import re
from urllib.parse import unquote

from bantou_tx.config.places import Environ
from bantou_tx.config.schema import Config

ANTHROPIC_CREDENTIALS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
MODEL_CREDENTIALS = (*ANTHROPIC_CREDENTIALS, "OPENAI_API_KEY", "CODEX_API_KEY")

_WITHHELD = {
    "AGENT_MESSENGER_TOKEN",
    "BANTOU_TOKEN",
    "CLAUDE_CREDENTIALS",
    "DB9_TOKEN",
    "WANMAN_AGENT_NAME",
    "WANMAN_SYNC_SECRET",
    "WANMAN_URL",
}
# A weak secret may happen to be a user's name or part of a path.
_ESSENTIAL = {"HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TMPDIR", "USER"}
_SHORTEST_TO_SEARCH_FOR = 16


def child_environment(config: Config, environ: Environ) -> dict[str, str]:
    """Secrets are found by value, since `${NAME}` can take them from any variable."""
    own = [config.broker.token, *(hook.secret for hook in config.hooks.values())]
    if config.notify:
        own += [config.notify.secret, config.notify.url]
    if config.brain:
        own += [config.brain.token, config.brain.url, *_passwords_in(config.brain.url)]
    if config.store:
        password = config.store.rpartition("@")[0].partition("//")[2].partition(":")[2]
        own += [config.store, password, unquote(password), environ.get("PGPASSWORD", "")]
    with_keys = [*own, *(agent.api_key for agent in config.agents)]

    def is_secret(name: str, value: str) -> bool:
        secrets = own if name in MODEL_CREDENTIALS else with_keys
        return name in _WITHHELD or any(_holds(value, secret) for secret in secrets if secret)

    return {
        name: value
        for name, value in environ.items()
        if name in _ESSENTIAL or not is_secret(name, value)
    }


def _passwords_in(url: str) -> list[str]:
    return re.findall(r"://[^/:@]*:([^/@]+)@", url) + re.findall(r"[?&]password=([^&]+)", url)


def _holds(value: str, secret: str) -> bool:
    """The secret itself, a text around it, or the end of it, as in `https://host/${KEY}`."""
    if min(len(value), len(secret)) < _SHORTEST_TO_SEARCH_FOR:
        return value == secret
    return secret in value or secret.endswith(value)
