"""Which secrets there are, and which variables a child does not get for that reason."""

import re
from urllib.parse import unquote

from bantou_tx.config.of_runtimes import CREDENTIALS, PREFIXES
from bantou_tx.config.places import Environ
from bantou_tx.config.schema import Config
from bantou_tx.text.escaping import mask_credentials
from bantou_tx.text.masking import SECRET_NAME, Mask, passwords_in

GITHUB_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN")
ENTERPRISE_TOKENS = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")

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
_MAY_BE_SECRET = re.compile(
    r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL"
    f"|^({'|'.join(PREFIXES)}|AWS|AZURE|WANMAN|BANTOU|GIT_CONFIG_(COUNT|VALUE))"
    f"|{SECRET_NAME.pattern}",
    re.IGNORECASE,
)


def child_environment(config: Config, environ: Environ) -> dict[str, str]:
    """Secrets are found by value, since `${NAME}` can take them from any variable."""
    own = _own_secrets(config, environ)
    with_keys = [*own, *(agent.api_key for agent in config.agents)]

    def is_secret(name: str, value: str) -> bool:
        secrets = own if name in CREDENTIALS else with_keys
        return name in _WITHHELD or any(_holds(value, secret) for secret in secrets if secret)

    return {
        name: value
        for name, value in environ.items()
        if name in _ESSENTIAL or not is_secret(name, value)
    }


def without_secrets(config: Config, environ: Environ) -> dict[str, str]:
    """Without the model keys, and whatever looks like a secret."""
    sources = (environ, *(agent.env for agent in (config.session, *config.agents)))
    keys = {source.get(name) for source in sources for name in CREDENTIALS}
    return {
        name: value
        for name, value in environ.items()
        if not (_MAY_BE_SECRET.search(name) or value in keys or holds_password(value))
    }


def holds_password(text: str) -> bool:
    return mask_credentials(text) != text or bool(passwords_in(text))


def teach(mask: Mask, config: Config, environ: Environ) -> None:
    """Every secret of the environment and the config."""
    for secret in (*_own_secrets(config, environ), *(agent.api_key for agent in config.agents)):
        mask.add(secret)
    servers = [server for agent in config.agents for server in agent.mcp_servers.values()]
    sources = [environ, config.landing.env, *(e.env for e in (config.session, *config.agents))]
    for variables in (*sources, *(each.env | each.headers for each in servers)):
        mask.learn(variables)


def _own_secrets(config: Config, environ: Environ) -> list[str]:
    own = [config.broker.token, *(hook.secret for hook in config.hooks.values())]
    if config.notify:
        own += [config.notify.secret, *_with_login(config.notify.url)]
        own += _with_login(config.notify.answers_at.geturl()) if config.notify.answers else []
    if config.brain:
        own += [config.brain.token, *_with_passwords(config.brain.url)]
    if config.forge:
        own += [config.forge.token]
        own += [environ.get(name, "") for name in (*GITHUB_TOKENS, *ENTERPRISE_TOKENS)]
    if config.store:
        own += [*_with_passwords(config.store), environ.get("PGPASSWORD", "")]
    return own


def _with_passwords(database: str) -> list[str]:
    passwords = passwords_in(database)
    return [database, *passwords, *map(unquote, passwords)]


def _with_login(url: str) -> list[str]:
    """The URL, and the parts of its login, each of which may come from a variable."""
    found = re.search(r"://([^/]*)@", url)
    parts = [found[1], found[1].partition(":")[2]] if found else []
    return [url, *parts, *map(unquote, parts)]


def _holds(value: str, secret: str) -> bool:
    """The secret itself, a text around it, or the end of it, as in `https://host/${KEY}`."""
    if min(len(value), len(secret)) < _SHORTEST_TO_SEARCH_FOR:
        return value == secret
    return secret in value or secret.endswith(value)
