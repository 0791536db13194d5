"""An agent's claim on one of the `maxConcurrent` running turns."""

from collections.abc import Callable

from twisted.internet.defer import CancelledError, Deferred, DeferredLock, DeferredSemaphore


class Slot:
    """A turn gives its slot up while it waits for the operator, so both calls may be repeated."""

    def __init__(self, slots: DeferredSemaphore, is_waived: Callable[[], bool]) -> None:
        """While it `is_waived`, `acquire` returns without one."""
        self._slots = slots
        self._is_waived = is_waived
        self._claim: Deferred[DeferredSemaphore] | None = None
        self._queueing = DeferredLock()
        self._is_wanted = self.is_held = False

    async def acquire(self) -> None:
        self._is_wanted = True
        async with self._queueing:
            if self._is_wanted and not (self.is_held or self._is_waived()):
                self._claim = self._slots.acquire()
                try:
                    await self._claim
                    self.is_held = True
                except CancelledError:
                    if not self._is_waived():
                        raise
                finally:
                    self._claim = None
            if not self._is_wanted:
                self.release()

    def leave_queue(self) -> None:
        """Call this when it has come to be waived."""
        if self._claim:
            self._claim.cancel()

    def release(self) -> None:
        self._is_wanted = False
        if self.is_held:
            self.is_held = False
            self._slots.release()
