"""The config, for the commands that read it themselves and need no daemon."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from bantou_tx.cli.declare import Failed
from bantou_tx.client.discovery import project_config
from bantou_tx.errors import StartupError

if TYPE_CHECKING:
    from bantou_tx.config.load import Loaded


def load_config(path: str | None) -> Loaded:
    """With no path, the one that a bare `bantou` would run."""
    from bantou_tx.config.load import load

    try:
        return load(Path(path) if path else project_config(), os.environ)
    except StartupError as error:
        raise Failed(str(error)) from None
