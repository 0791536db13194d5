"""The connection to the forge, and when it may be tried again after a failure."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

from twisted.internet.defer import DeferredLock
from twisted.internet.threads import deferToThread
from twisted.logger import Logger

from bantou_tx import times
from bantou_tx.concurrency import timers
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import ForgeConfig
from bantou_tx.forge.api.contract import Forge, Refused, Unavailable
from bantou_tx.git.repository import Repository
from bantou_tx.work import forge_branch

if TYPE_CHECKING:
    from bantou_tx.forge.api.connecting import Connection

LONGEST_PAUSE = 5 * times.MINUTE
TRIES_BEFORE_AN_ALERT = 3
"""A laptop's network is often away for a moment."""

log = Logger()


class Link:
    """`forge`, `repo` and `base` are there once `open` has returned."""

    def __init__(self, reactor: Any, config: LiveConfig, users_git: Repository) -> None:
        self.trouble: str | None = None
        self.retry_at = 0
        self.base = ""
        """The name of the branch that pull requests go to."""
        self.connection: Connection
        self._reactor = reactor
        self._config = config
        self._git = users_git
        self._clock = users_git.runner.clock
        self._opening = DeferredLock()
        self._opened_with: ForgeConfig | None = None
        """A reload replaces the settings, and may do so while `open` waits for the forge."""
        self._has_worked = False
        self._failures = self._pause = 0

    @property
    def settings(self) -> ForgeConfig:
        assert self._config.current.forge
        return self._config.current.forge

    @property
    def forge(self) -> Forge:
        return self.connection.forge

    @property
    def repo(self) -> str:
        return self.connection.repo.lower()

    @property
    def is_resting(self) -> bool:
        return times.is_ahead(self.retry_at, times.now(self._clock), self._pause)

    async def open(self) -> None:
        async with self._opening:
            if self._opened_with is (settings := self.settings):
                return
            connecting = await deferToThread(import_module, "bantou_tx.forge.api.connecting")
            self.connection = await connecting.connect(
                self._reactor, self._clock, self._config, self._git
            )
            with about_the_repository():
                default = await self.forge.default_branch()
            named = self._config.current.landing.base or ""
            remote, _, branch = named.partition("/")
            is_remotes = branch and remote in (await self._git.ask("remote")).split()
            self.base = branch if is_remotes else named or default
            self._opened_with = settings

    async def fetch_base(self) -> None:
        with about_the_repository():
            ref = f"refs/heads/{self.base}"
            if not await self.connection.remote.fetch(ref, forge_branch.REF):
                raise Refused(f"{self.repo} has no branch {self.base}: mend landing.base")

    async def require_the_repository(self) -> None:
        """A forge says "not found" of everything in a repository that the token may not see."""
        with about_the_repository():
            await self.forge.default_branch()

    def worked(self) -> None:
        if self.trouble:
            log.info("the forge answers again", event="forge.back")
        self._failures, self._has_worked, self.trouble = 0, True, None

    def failed(self, error: Unavailable) -> None:
        """The next `open` looks for the token again, unless the forge only wants us to wait."""
        poll = self.settings.poll_ms
        if error.wait <= 0:
            self._opened_with = None
        self._failures += 1
        self._pause = max(
            error.wait, timers.backoff(poll, self._failures, max(poll, LONGEST_PAUSE))
        )
        self.retry_at = times.now(self._clock) + self._pause
        is_lasting = self._failures >= TRIES_BEFORE_AN_ALERT or error.wait > LONGEST_PAUSE
        if is_lasting or not self._has_worked:
            self.trouble = f"Issues and pull requests wait for the forge: {error}"

    def start_afresh(self) -> None:
        """After a reload, which may have brought another token."""
        self._opened_with, self.retry_at = None, 0


@contextmanager
def about_the_repository() -> Iterator[None]:
    """If that is refused, nothing else can work either."""
    try:
        yield
    except Refused as refusal:
        raise Unavailable(str(refusal)) from None
