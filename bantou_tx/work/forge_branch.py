"""The base on the forge. With one, work starts from there and not from the user's checkout."""

from collections.abc import Awaitable, Callable

from twisted.internet.defer import DeferredLock, succeed

from bantou_tx import times
from bantou_tx.git.repository import Repository
from bantou_tx.work.users_branch import FETCHED

REF = f"{FETCHED}@forge"


class ForgeBranch:
    """Takes the place of `UsersBranch`."""

    name = "the base on the forge"

    def __init__(self, git: Repository) -> None:
        self.bring: Callable[[], Awaitable[bool]] = lambda: succeed(False)
        """Fetches it into `REF`, and says whether it could. `forge/service.py` sets this."""
        self._git = git
        self._clock = git.runner.clock
        self._fetching = DeferredLock()
        self._fetched_at: int | None = None

    async def ref(self) -> str:
        if self._fetched_at is None and not await self._git.has(REF):
            await self.fetch(unless_within=0)
        return REF

    async def fetch(self, unless_within: int) -> None:
        asked_at = times.now(self._clock)
        async with self._fetching:
            if self._fetched_at is None or asked_at - self._fetched_at >= unless_within:
                self._fetched_at = times.now(self._clock)
                await self.bring()

    async def is_at(self, commit: str) -> bool:
        """Whether the forge confirms that now."""
        async with self._fetching:
            return await self.bring() and await self._git.commit_at(REF) == commit
