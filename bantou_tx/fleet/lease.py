"""Keeps this host's lease, and has its turns stopped well before the others may take them over."""

from collections.abc import Awaitable, Callable
from typing import Any

from twisted.logger import Logger

from bantou_tx import times
from bantou_tx.agents.guards.alarms import WatchedRoutine
from bantou_tx.concurrency import timers
from bantou_tx.concurrency.routine import Failed, Routine
from bantou_tx.errors import Conflict, StartupError, StoreUnavailable
from bantou_tx.fleet import membership
from bantou_tx.fleet.membership import Introduction, Renewal
from bantou_tx.store import Store

RENEWALS_PER_LEASE = 6
TRUSTED_PART = 2 / 3
"""The rest of the lease is for the turns to end in."""

log = Logger()


class HostLease:
    """The time until which this host may run turns, and its renewal."""

    def __init__(
        self,
        reactor: Any,
        store: Store,
        introduction: Callable[[], Introduction],
        halt: Callable[[], Awaitable[None]],
        renewed: Callable[[Renewal, bool], None],
    ) -> None:
        """`halt` ends every process of an agent. `renewed` hears whether that had been done.

        All times here are the reactor's, which `clocks.make_steady` parts from the wall clock.
        """
        self.routine = WatchedRoutine(reactor, store, "renewing the lease", self._step)
        self._halting = Routine(reactor, "stopping the turns", halt)
        self._reactor = reactor
        self._store = store
        self._introduction = introduction
        self._renewed = renewed
        self._trusted_until = 0
        self._has_lapsed = False
        self._deadline: times.Timer | None = None
        self._trouble = ""

    @property
    def holds(self) -> bool:
        # After a freeze, other work can run before the deadline's timer does.
        return not self._has_lapsed and times.now(self._reactor) < self._trusted_until

    async def start(self) -> None:
        try:
            await self._ask(membership.join)
        except Conflict as conflict:
            raise StartupError(str(conflict)) from None
        self.routine.wake()

    async def stop(self) -> None:
        """The lease is left to run out, so that a restart keeps the host's agents."""
        await self.routine.stop()
        await self._halting.stop()
        timers.cancel(self._deadline)

    def lapse(self) -> None:
        if not self._has_lapsed:
            log.warn("stopping the turns: this host's lease was not renewed in time")
            self._has_lapsed = True
            self._halting.wake()
            self.routine.wake()

    async def _step(self) -> int:
        due = times.now(self._reactor) + self._introduction().lease_ms // RENEWALS_PER_LEASE
        try:
            if self.holds:
                await self._ask(membership.renew)
            else:
                self.lapse()
                await self._halting.at_rest()
                await self._ask(membership.join)
        except (StoreUnavailable, Conflict) as error:
            if str(error) != self._trouble:
                log.error("cannot renew the lease: {error}", error=error)
            self._trouble = str(error)
            raise Failed(self._trouble, due) from None
        return due

    async def _ask(self, rule: Callable[..., Renewal | None]) -> None:
        introduction, had_lapsed = self._introduction(), self._has_lapsed
        # Counted from the request: the database starts the lease no earlier than this.
        trusted_until = times.now(self._reactor) + round(introduction.lease_ms * TRUSTED_PART)
        renewal = await self._store.write(rule, introduction)
        if renewal is None or self._has_lapsed != had_lapsed:
            return self.lapse()
        self._trusted_until, self._has_lapsed, self._trouble = trusted_until, False, ""
        timers.cancel(self._deadline)
        left = max(trusted_until - times.now(self._reactor), 0)
        self._deadline = self._reactor.callLater(left / times.SECOND, self.lapse)
        return self._renewed(renewal, had_lapsed)
