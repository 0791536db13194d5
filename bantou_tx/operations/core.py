"""What an operation may use when the store is not enough."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from bantou_tx.agents.host import Host
from bantou_tx.agents.role import Role
from bantou_tx.agents.views.live import Live
from bantou_tx.config.schema import Config
from bantou_tx.runtimes.logins import Logins
from bantou_tx.store import Store
from bantou_tx.times import Clock
from bantou_tx.workspace.agent_directories import AgentDirectories
from bantou_tx.workspace.layout import Layout


@dataclass
class Core:
    reactor: Any
    clock: Clock
    config: Config
    layout: Layout
    store: Store
    live: Live
    quarters: AgentDirectories
    logins: Logins
    role_of: Callable[[str], Role]
    host: Host = field(default_factory=Host)
    mirror: Any = None
    """The brain's, for the operations of that door."""
