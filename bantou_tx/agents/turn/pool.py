"""Keeps idle CLI processes warm, within bounds of count, idle time and free memory."""

import psutil
from twisted.internet.defer import Deferred, gatherResults

from bantou_tx import times
from bantou_tx.agents.turn.agent_process import AgentProcess
from bantou_tx.concurrency import timers
from bantou_tx.concurrency.background import Background
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import MB, Warm
from bantou_tx.runtimes.launch import Launch
from bantou_tx.runtimes.registry import Runtimes
from bantou_tx.store import Store
from bantou_tx.times import Clock, Timer

MEMORY_CHECK = 30 * times.SECOND


class Pool:
    """Every CLI process of the daemon, idle or not."""

    def __init__(self, clock: Clock, store: Store, runtimes: Runtimes, config: LiveConfig) -> None:
        self._clock = clock
        self._store = store
        self._runtimes = runtimes
        self._config = config
        self._processes: set[AgentProcess] = set()
        self._idle: dict[str, tuple[AgentProcess, int]] = {}
        """By agent, with the time since when it has been idle, oldest first."""
        self._timer: Timer | None = None
        self._background = Background()

    @property
    def _warm(self) -> Warm:
        return self._config.current.session.warm

    def take(self, agent: str, launch: Launch, resume: str | None) -> AgentProcess:
        """The agent's warm process if that fits, and otherwise one that is yet to start."""
        if agent in self._idle:
            process, _ = self._idle.pop(agent)
            if process.serves(launch, resume):
                return process
            self.dismiss(process)
        self._trim()
        return self._new(agent, launch, resume)

    def keep(self, process: AgentProcess) -> None:
        self._idle[process.agent] = process, times.now(self._clock)
        self._trim()

    def start_ahead(self, agent: str, launch: Launch) -> None:
        """Have a process on a new session waiting for the agent's next turn."""
        if agent in self._idle and self._idle[agent][0].serves(launch, None):
            return
        self.evict(agent)
        if self._warm.max and not self._is_short_of_memory():
            process = self._new(agent, launch, None)
            self.keep(process)
            self._background.run(process.ready())

    def evict(self, agent: str) -> None:
        if agent in self._idle:
            self.dismiss(self._idle.pop(agent)[0])

    async def vacate(self, agent: str) -> bool:
        """Ends the agent's idle process, and says whether it now has none at all."""
        if agent in self._idle:
            await self._stop(self._idle.pop(agent)[0])
        return all(process.agent != agent for process in self._processes)

    def evict_sessions(self, ids: list[str]) -> list[str]:
        """Returns the agents whose idle processes had them."""
        agents = [agent for agent, (process, _) in self._idle.items() if process.resumes in ids]
        for agent in agents:
            self.evict(agent)
        return agents

    def dismiss(self, process: AgentProcess) -> None:
        self._background.run(self._stop(process))

    async def close(self) -> None:
        self._idle.clear()
        self._arm()
        await gatherResults([Deferred.fromCoroutine(self._stop(c)) for c in list(self._processes)])
        await self._background.finished()

    def _new(self, agent: str, launch: Launch, resume: str | None) -> AgentProcess:
        after = [c for c in self._processes if resume and c.session.id == resume]
        process = AgentProcess(
            self._store, agent, self._runtimes.session(launch, resume), resume, after
        )
        self._processes.add(process)
        return process

    async def _stop(self, process: AgentProcess) -> None:
        await process.stop()
        self._processes.discard(process)

    def _trim(self) -> None:
        stale = times.now(self._clock) - self._warm.idle_ms
        for agent, (_, since) in list(self._idle.items()):
            if since <= stale or len(self._idle) > self._warm.max:
                self.evict(agent)
        # One at a time, since the memory of the last comes back only once it has gone.
        if self._idle and self._is_short_of_memory():
            self.evict(next(iter(self._idle)))
        self._arm()

    def _arm(self) -> None:
        timers.cancel(self._timer)
        if self._idle:
            _, since = next(iter(self._idle.values()))
            delay = min(since + self._warm.idle_ms - times.now(self._clock), MEMORY_CHECK)
            self._timer = self._clock.callLater(max(delay, 0) / times.SECOND, self._trim)

    def _is_short_of_memory(self) -> bool:
        return psutil.virtual_memory().available < self._warm.min_free_mb * MB
