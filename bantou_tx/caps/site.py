"""What all caps share."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from bantou_tx.config.schema import Config
from bantou_tx.workspace.git import Git
from bantou_tx.workspace.layout import Layout


@dataclass
class Site:
    config: Config
    layout: Layout
    env: dict[str, str]
    git: Git
    fingerprint: Callable[[Path], Awaitable[str | None]]
    started_at: int
    mcp_url: str = ""
    """Known once the listener is bound."""
