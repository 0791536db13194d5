"""Puts together the way to a forge. It loads treq, so import it only where there is one."""

from typing import Any

from msgspec import Struct

from bantou_tx import times
from bantou_tx.config.live import LiveConfig
from bantou_tx.forge.api import location, tokens
from bantou_tx.forge.api.contract import Forge
from bantou_tx.forge.api.gitea import Gitea
from bantou_tx.forge.api.github import GitHub
from bantou_tx.forge.api.remote import Remote, basic_login
from bantou_tx.git.repository import Repository
from bantou_tx.web.outgoing import HttpClient
from bantou_tx.web.routing import Route

ANSWER_SECONDS = 60


class Connection(Struct, frozen=True):
    forge: Forge
    remote: Remote
    repo: str
    url: str
    """The forge's front page."""


async def connect(
    reactor: Any, clock: times.Clock, config: LiveConfig, users_git: Repository
) -> Connection:
    """It makes no request. Raises Unavailable if the repository or a token cannot be found."""
    settings = config.current.forge
    assert settings
    place = await location.find(users_git, settings, config.current.landing.base)
    token = await tokens.find(users_git.runner, config, settings, place)
    config.mask.add(token)
    config.mask.add(basic_login(token))
    client = HttpClient(reactor, clock, ANSWER_SECONDS, Route(reactor, config.environ))
    kind = GitHub if settings.kind == "github" else Gitea
    forge = kind(client, clock, place.url, place.repo, token)
    return Connection(forge, Remote(users_git, place.url, place.repo, token), place.repo, place.url)
