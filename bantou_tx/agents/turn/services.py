"""What the supervisor shares with the loops and turns in this package, and with nothing else."""

from dataclasses import dataclass, field

from twisted.internet.defer import DeferredSemaphore

from bantou_tx.agents.guards.progress import Progress
from bantou_tx.agents.host import Host
from bantou_tx.agents.turn.pool import Pool
from bantou_tx.agents.views.live import Live
from bantou_tx.concurrency.background import Background
from bantou_tx.config.live import LiveConfig
from bantou_tx.store import Store
from bantou_tx.times import Clock


@dataclass
class Services:
    clock: Clock
    config: LiveConfig
    store: Store
    live: Live
    host: Host
    pool: Pool
    slots: DeferredSemaphore
    """One per running turn, handed out in the order asked."""
    running_time: Clock
    """For time limits. `clock` is for dates."""
    background: Background = field(default_factory=Background)
    progress: Progress = field(default_factory=Progress)
    is_stopping: bool = False
