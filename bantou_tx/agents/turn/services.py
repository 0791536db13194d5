"""What every agent shares."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Concatenate, ParamSpec, TypeVar

from twisted.internet.defer import DeferredSemaphore
from twisted.logger import Logger

from bantou_tx.agents.host import Host
from bantou_tx.agents.turn.pool import Pool
from bantou_tx.agents.views.live import Live
from bantou_tx.concurrency import timers
from bantou_tx.concurrency.background import Background
from bantou_tx.config.schema import Config
from bantou_tx.errors import StoreUnavailable
from bantou_tx.store import Store, Transaction
from bantou_tx.times import Clock

P = ParamSpec("P")
T = TypeVar("T")

LONGEST_PAUSE_SECONDS = 30

log = Logger()


@dataclass
class Services:
    clock: Clock
    config: Config
    store: Store
    pool: Pool
    live: Live
    slots: DeferredSemaphore
    """One per running turn, handed out in the order asked."""
    background: Background
    host: Host = field(default_factory=Host)
    is_stopping: bool = False

    async def insist(
        self, rule: Callable[Concatenate[Transaction, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Write what must not be lost, however long the disk stays full."""
        failures = 0
        while True:
            try:
                return await self.store.write(rule, *args, **kwargs)
            except StoreUnavailable as error:
                if self.is_stopping:
                    raise
                failures += 1
                pause = timers.backoff(1, failures, LONGEST_PAUSE_SECONDS)
                log.error("{error}; trying again in {pause} s", error=error, pause=pause)
            await timers.sleep(self.clock, pause)
