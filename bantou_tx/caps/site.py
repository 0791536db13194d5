"""What all caps share."""

from dataclasses import dataclass
from typing import Any

from bantou_tx.config.schema import Config
from bantou_tx.workspace.git import Git
from bantou_tx.workspace.layout import Layout


@dataclass
class Site:
    reactor: Any
    config: Config
    layout: Layout
    env: dict[str, str]
    git: Git
    started_at: int
    mcp_url: str = ""
    """Known once the listener is bound."""
