"""Git's settings as they hold for the user, written out so that they hold in another home too."""

import os
import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bantou_tx.config import places
from bantou_tx.git.repository import GitFailed, Repository
from bantou_tx.text.masking import without_login

_INCLUDE = re.compile(r"include(if\..*)?\.path")
_FILES = re.compile(
    r"core\.(excludesfile|attributesfile|hookspath)|commit\.template|blame\.ignorerevsfile"
    r"|http\.(.*\.)?sslca(info|path)"
)
_PROGRAMS = re.compile(r"filter\..*\.(clean|smudge|process)|merge\..*\.driver")
_NOT_FOR_A_SANDBOX = re.compile(
    r".*\.(extraheader|proxy|[\w-]*(token|secret|pass|password|apikey))|core\.fsmonitor|.*://[^/]*:.*@.*"
    r"|url\.https?://[^/]*@.*"
)


class Setting(NamedTuple):
    scope: str
    key: str
    value: str


class Settings(NamedTuple):
    """With every include followed, and `~` spelled out."""

    all: list[Setting]
    origins: list[Path]
    """The files that they come from, or would."""

    def of(self, *scopes: str, in_sandbox: bool) -> list[Setting]:
        """A sandbox gets none that holds a credential."""
        found = [each for each in self.all if each.scope in scopes]
        if not in_sandbox:
            return found
        return [
            each._replace(value=without_login(each.value))
            for each in found
            if not (_NOT_FOR_A_SANDBOX.fullmatch(each.key) or "password=" in each.value)
        ]

    @property
    def files(self) -> list[Path]:
        """Those that git reads because a setting names them."""
        return [Path(v) for _, key, v in self.all if _FILES.fullmatch(key) and os.path.isabs(v)]

    @property
    def programs(self) -> list[str]:
        found: list[str] = []
        for _, key, value in self.all:
            with suppress(ValueError):
                found += shlex.split(value)[:1] if _PROGRAMS.fullmatch(key) else ()
        return found


async def read(git: Repository) -> Settings:
    """None of them if git is missing or cannot read them, which its other commands will say."""
    env = git.environment()
    home = places.home(env)
    usual = Path(env.get("XDG_CONFIG_HOME") or home / ".config", "git")
    origins = [Path(env.get("GIT_CONFIG_GLOBAL") or home / ".gitconfig"), usual / "config"]
    defaults = {"core.excludesfile": usual / "ignore", "core.attributesfile": usual / "attributes"}
    found = []
    with suppress(GitFailed):
        listing = await git.run("config", "--list", "--show-scope", "--show-origin", "-z")
        fields = iter(os.fsdecode(listing).split("\0"))
        for scope, origin, entry in zip(fields, fields, fields, strict=False):
            key, has_value, value = entry.partition("\n")
            value = f"{home}{value[1:]}" if value.startswith("~/") else value
            file = git.path / origin.removeprefix("file:")
            origins += [file] if origin.startswith("file:") else []
            if scope == "system":
                defaults.pop(key, None)
            if _INCLUDE.fullmatch(key):
                origins.append(file.parent / value)
            else:
                found.append(Setting(scope, key, value if has_value else "true"))
    unless_set = [Setting("global", key, str(path)) for key, path in defaults.items()]
    return Settings([*unless_set, *found], list(dict.fromkeys(origins)))


def as_file(settings: Iterable[tuple[str, str]]) -> bytes:
    lines = []
    for key, value in settings:
        section, _, rest = key.partition(".")
        subsection, has_one, name = rest.rpartition(".")
        heading = f"{section} {_quoted(subsection)}" if has_one else section
        lines.append(f"[{heading}]\n\t{name} = {_quoted(value)}\n")
    return os.fsencode("".join(lines))


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
