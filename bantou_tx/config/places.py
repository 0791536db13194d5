"""Where the config and the user's data are. Every CLI call loads this, so it imports little."""

import os
import re
import sys
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bantou_tx.config import syntax
from bantou_tx.errors import StartupError
from bantou_tx.text.escaping import one_line

TEAM_WORKSPACE = ".wanman"
ADDRESSES_FILE = "daemon.json"
TOKEN_FILE = "token"
LOCK_FILE = "daemon.lock"
HOLDER_FILE = "daemon.lock.pid"
STORE_FILE = "bantou.db"
LOG_FILE = "daemon.log"
REPORTS = "deliverables"
MOST_BYTES = 4 * 1024 * 1024

Document = dict[str, Any]
Environ = Mapping[str, str]


class BadConfig(StartupError):
    def __init__(self, source: Path | str, problem: object) -> None:
        super().__init__(one_line(f"{source}: {problem}"))


def home(environ: Environ) -> Path:
    return Path(environ.get("HOME") or Path.home())


def expand_home(path: str, environ: Environ) -> Path:
    if path == "~" or path.startswith("~/"):
        return home(environ) / path[1:].lstrip("/")
    return Path(path)


def default_config_path(environ: Environ = os.environ) -> Path:
    return expand_home(environ.get("WANMAN_CONFIG") or "~/.config/bantou/config.json", environ)


def data_directory(environ: Environ) -> Path:
    """It is also the workspace of a daemon that has no config."""
    # platformdirs gives the same, but only for `os.environ`.
    if os.path.isabs(named := environ.get("XDG_DATA_HOME", "")):
        return Path(named, "bantou")
    usual = "Library/Application Support" if sys.platform == "darwin" else ".local/share"
    return home(environ) / usual / "bantou"


def place_of(directory: Path, environ: Environ) -> Path:
    """Where in the data directory the files go that must not lie in `directory`."""
    directory = directory.resolve()
    name = "-".join(re.findall(r"\w+", directory.name, re.ASCII))[:40] or "project"
    return data_directory(environ) / "projects" / f"{name}-{zlib.crc32(bytes(directory)):08x}"


def read_document(path: Path, environ: Environ) -> Document:
    """The file's JSON object, with `${NAME}` filled in and no key checked yet."""
    try:
        with open(path, "rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise BadConfig(path, f"cannot read the config: {error.strerror}") from None
    if len(data) > MOST_BYTES:
        raise BadConfig(path, f"a config may be {MOST_BYTES >> 20} MiB at most")
    try:
        return syntax.parse(data, environ)
    except ValueError as error:
        raise BadConfig(path, error) from None


def named_workspace(path: Path, document: Document, environ: Environ) -> Path | None:
    """None for a team that leaves the choice to us."""
    if "workspace" not in document:
        if "agents" not in document:
            raise BadConfig(path, 'needs "workspace" (an absolute path) or "agents" (a team)')
        return None
    named = document["workspace"]
    if isinstance(named, str) and (workspace := expand_home(named, environ)).is_absolute():
        return workspace
    raise BadConfig(path, 'workspace must be an absolute path, such as "~/bantou"')
