"""Which repository on which forge is meant, by the config and the git remote."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from bantou_tx.config.schema import ForgeConfig
from bantou_tx.forge.api.contract import Unavailable
from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.text.masking import without_login

GITHUB = "https://github.com"

_KINDS = {
    "github": r"\bgithub\b|\.ghe\.com\Z",
    "forgejo": r"\bforgejo\b|\Acodeberg\.org\Z",
    "gitea": r"\bgitea\b",
}
_WEB = ("http://", "https://")
_HOST = r"(?:[^/]*@)?(?P<host>[\w.-]+|\[[\da-f:]+\])"
_PATH = r"(?P<above>(?:[^/]+/)*?)(?P<repo>[\w.-]+/[\w.-]+?)(?:\.git)?/*"
_FORMS = (
    rf"(?P<scheme>https?|git|(?:git\+)?ssh)://{_HOST}(?P<port>(?::\d+)?)/{_PATH}",
    rf"(?!\w+://){_HOST}:/?{_PATH}",
)


class Location(NamedTuple):
    url: str
    """The forge's front page."""
    repo: str

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def likely_kind(self) -> str | None:
        """As far as the host's name tells."""
        return next((kind for kind, name in _KINDS.items() if re.search(name, self.host)), None)


async def find(git: Repository, forge: ForgeConfig, base: str | None) -> Location:
    """Raises Unavailable. `base` is `landing.base`."""
    if forge.url and forge.repo:
        return Location(_front_page(forge.url), forge.repo)
    found = await of_remote(git, base)
    return Location(_front_page(forge.url or found.url), forge.repo or found.repo)


async def of_remote(git: Repository, base: str | None) -> Location:
    """Raises Unavailable."""
    advice = "set forge.url and forge.repo"
    try:
        remotes = (await git.ask("remote")).split()
        if not (name := _chosen(remotes, base or "")):
            lack = "several remotes, and none is origin" if remotes else "no remote"
            raise Unavailable(f"{git.path} has {lack}; add origin, or {advice}")
        written = await git.ask("config", "--default=", "--get", f"remote.{name}.url")
        # `insteadOf` may spell out a short name, but it may also turn a web address into ssh.
        address = written if written.startswith(_WEB) else await git.ask("remote", "get-url", name)
    except GitFailed as error:
        raise Unavailable(f"the remotes of {git.path} cannot be read: {error}") from None
    if not (found := parsed(address)):
        raise Unavailable(
            f"the remote {name} is not the address of a repository on a forge; {advice}"
        )
    return found


def parsed(address: str) -> Location | None:
    for form in _FORMS:
        if found := re.fullmatch(form, address, re.IGNORECASE):
            # The port and the directories of ssh say nothing of the web's.
            is_web = address.lower().startswith(_WEB)
            url = "{scheme}://{host}{port}/{above}" if is_web else "https://{host}"
            return Location(_front_page(url.format(**found.groupdict())), found["repo"])
    return None


def _chosen(remotes: list[str], base: str) -> str | None:
    wanted = [each for each in remotes if base.startswith(f"{each}/")]
    wanted += [each for each in remotes if each == "origin" or len(remotes) == 1]
    return wanted[0] if wanted else None


def _front_page(url: str) -> str:
    scheme, host, path = re.split("://|/", without_login(url) + "/", maxsplit=2)
    if re.fullmatch(r"((www|ssh|api)\.)?github\.com(:443)?", host.lower()):
        return GITHUB
    return f"{scheme.lower()}://{host.lower()}/{path}".rstrip("/")
