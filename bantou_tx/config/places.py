"""Where the config and the workspace are. Every CLI call loads this, so it imports little."""

import os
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


def default_workspace() -> Path:
    import platformdirs

    return platformdirs.user_data_path("bantou")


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


def workspace_of(path: Path, document: Document, environ: Environ) -> Path:
    if "workspace" not in document:
        if "agents" not in document:
            raise BadConfig(path, 'needs "workspace" (an absolute path) or "agents" (a team)')
        return path.absolute().parent.resolve() / TEAM_WORKSPACE
    named = document["workspace"]
    if isinstance(named, str) and (workspace := expand_home(named, environ)).is_absolute():
        return workspace
    raise BadConfig(path, 'workspace must be an absolute path, such as "~/bantou"')
