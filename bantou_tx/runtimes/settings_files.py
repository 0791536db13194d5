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
    with suppress(OSError):
        # An agent can write in its directory, and opening a pipe would never return.
        if file.is_file() and (status := file.stat()).st_size <= MOST_SETTINGS:
            return _parse(file, (status.st_ino, status.st_size, status.st_ctime_ns))
    return {}


@lru_cache(maxsize=32)
def _parse(file: Path, version: object) -> dict[str, Any]:
    parse = tomllib.loads if file.suffix == ".toml" else _json
    with suppress(ValueError, RecursionError):
        if isinstance(found := parse(file.read_text("utf-8-sig")), dict):
            return found
    return {}


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return json.loads(syntax.without_comments(text))
