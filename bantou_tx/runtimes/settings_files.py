"""Reads the CLIs' own settings, whatever is in them. It blocks."""

import json
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from bantou_tx.config import syntax

MOST_SETTINGS = 64 * 1024 * 1024


def table(document: Mapping[str, Any], key: str) -> dict[str, Any]:
    return found if isinstance(found := document.get(key), dict) else {}


def read(file: Path) -> dict[str, Any]:
    """Empty if it is missing or malformed. The result is shared, so leave it as it is."""
    return found if isinstance(found := _load(file), dict) else {}


def damage(file: Path) -> str | None:
    """What is wrong with it, if it is there."""
    return f"{file} is malformed: {found}" if isinstance(found := _load(file), str) else None


def _load(file: Path) -> dict[str, Any] | str:
    with suppress(OSError):
        # An agent can write in its directory, and opening a pipe would never return.
        if file.is_file() and (status := file.stat()).st_size <= MOST_SETTINGS:
            return _parse(file, (status.st_ino, status.st_size, status.st_ctime_ns))
    return {}


@lru_cache(maxsize=32)
def _parse(file: Path, version: object) -> dict[str, Any] | str:
    parse = tomllib.loads if file.suffix == ".toml" else _json
    try:
        found = parse(file.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        return str(error)
    return found if isinstance(found, dict) else "it holds no object"


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return json.loads(syntax.without_comments(text).rstrip() or "{}")
