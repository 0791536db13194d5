"""An agent's claim on one of the `maxConcurrent` running turns."""

from twisted.internet.defer import DeferredLock, DeferredSemaphore


class Slot:
    """A turn gives its slot up while it waits for the operator, so both calls may be repeated."""

    def __init__(self, slots: DeferredSemaphore) -> None:
        self._slots = slots
        self._queueing = DeferredLock()
        self._is_wanted = self._is_held = False

    async def acquire(self) -> None:
        self._is_wanted = True
        async with self._queueing:
            if self._is_wanted and not self._is_held:
                await self._slots.acquire()
                self._is_held = True
            if not self._is_wanted:
                self.release()

    def release(self) -> None:
        self._is_wanted = False
        if self._is_held:
            self._is_held = False
            self._slots.release()
