"""One CLI process, from before its start to after its end."""

from contextlib import suppress

from twisted.internet.defer import DeferredLock

from bantou_tx.agents.turn import process_records
from bantou_tx.errors import StoreUnavailable
from bantou_tx.runtimes.events import Finished
from bantou_tx.runtimes.launch import Launch
from bantou_tx.runtimes.session import CliSession
from bantou_tx.store import Store


class AgentProcess:
    """A session, and its row in the store for as long as its process lives."""

    def __init__(
        self,
        store: Store,
        agent: str,
        session: CliSession,
        resume: str | None,
        after: list["AgentProcess"],
    ) -> None:
        self.agent = agent
        self.session = session
        self.resumes = resume
        """The session that its next turn continues; None until it has run one of a new session."""
        self._store = store
        self._predecessors = after
        self._starting, self._stopping = DeferredLock(), DeferredLock()
        self._is_started = self._is_remembered = self._is_stopped = self.is_dismissed = False
        self._failure: Finished | None = None

    def serves(self, launch: Launch, resume: str | None) -> bool:
        is_well = (self.session.alive and self.session.sees_current_files) or not self._is_started
        return is_well and self.resumes == resume and self.session.launch == launch

    async def ready(self) -> Finished | None:
        """Start it, unless that has been done. A result says why it cannot run a turn."""
        async with self._starting:
            if not self._is_started:
                # Two processes on one session would fork its history.
                while self._predecessors:
                    await self._predecessors.pop().stop()
                self._failure = await self._start()
                self._is_started = True
            # It gets no prompt until the next daemon would know of it.
            if self.session.process and not (self._is_remembered or self.is_dismissed):
                await self._store.write(process_records.remember, self.agent, self.session.process)
                self._is_remembered = True
        return self._failure

    async def _start(self) -> Finished | None:
        return Finished("interrupted") if self.is_dismissed else await self.session.start()

    async def stop(self) -> None:
        self.is_dismissed = True
        async with self._stopping:
            if self._is_stopped:
                return
            await self.session.stop()
            self._is_stopped = True
            if self.session.process:
                # A row that stays behind names a process that is gone, which is harmless.
                with suppress(StoreUnavailable):
                    await self._store.write(process_records.forget, self.session.process)
