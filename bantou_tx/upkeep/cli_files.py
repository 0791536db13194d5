"""What the CLIs leave in the agents' homes. All here blocks, and follows no link.

A home may link to the user's own directories, and whatever is behind a link is not ours.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from bantou_tx.runtimes.registry import RUNTIMES
from bantou_tx.sandbox.untrusted import Untrusted
from bantou_tx.upkeep.session_logs import LogFile
from bantou_tx.workspace.layout import Layout

_SESSION = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")

LEFTOVERS = tuple(pattern for each in RUNTIMES.values() for pattern in each.leftovers)
DATABASES = tuple(pattern for each in RUNTIMES.values() for pattern in each.databases)


def find(layout: Layout, patterns: tuple[str, ...]) -> list[LogFile]:
    """Oldest first. A directory counts as one, and is as young as its youngest file."""
    found = []
    for home in _matching(layout.home(""), ["*"]):
        for pattern in patterns:
            for path in _matching(home, pattern.split("/")):
                with suppress(FileNotFoundError):
                    found.append(_measure(path, home.name))
    return sorted(found)


def session_of(file: LogFile) -> str | None:
    found = _SESSION.search(file.path.name)
    return found[0] if found else None


def in_its_home(layout: Layout, file: LogFile) -> tuple[Untrusted, Path]:
    home = layout.home(file.agent)
    return Untrusted(home), file.path.relative_to(home)


def remove(layout: Layout, files: list[LogFile]) -> None:
    """Raises the last failure, once it has tried them all."""
    failure = None
    for file in files:
        home, name = in_its_home(layout, file)
        try:
            home.remove(name)
        except OSError as error:
            failure = OSError(error.errno, error.strerror, str(file.path))
    if failure:
        raise failure


def _matching(folder: Path, parts: list[str]) -> Iterator[Path]:
    first, *rest = parts
    with suppress(FileNotFoundError, NotADirectoryError):
        names = os.listdir(folder) if {"*", "?"} & set(first) else [first]
        for path in (folder / name for name in names if fnmatchcase(name, first)):
            if not path.is_symlink():
                yield from _matching(path, rest) if rest else [path]


def _measure(path: Path, agent: str) -> LogFile:
    within = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    statuses = [each.lstat() for each in (path, *within)]
    written_at = max(status.st_mtime_ns for status in statuses) // 1_000_000
    return LogFile(written_at, sum(status.st_size for status in statuses), path, agent)
