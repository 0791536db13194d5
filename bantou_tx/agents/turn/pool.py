"""Keeps idle CLI processes warm, within bounds of count, idle time and free memory."""

from pathlib import Path
from typing import NamedTuple

import psutil
from twisted.internet.defer import Deferred, gatherResults

from bantou_tx import times
from bantou_tx.agents.turn.agent_process import AgentProcess
from bantou_tx.concurrency import timers
from bantou_tx.concurrency.background import Background
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import MB, AgentConfig, Warm
from bantou_tx.runtimes.launch import Launch
from bantou_tx.runtimes.registry import Runtimes
from bantou_tx.store import Store
from bantou_tx.times import Clock, Timer

MEMORY_CHECK = 30 * times.SECOND


class _Place(NamedTuple):
    """An agent may have one idle process where it last worked, and one in a spare worktree."""

    agent: str
    is_spare: bool = False


class Pool:
    """Every CLI process of the daemon, idle or not."""

    def __init__(self, clock: Clock, store: Store, runtimes: Runtimes, config: LiveConfig) -> None:
        self._clock = clock
        self._store = store
        self._runtimes = runtimes
        self._config = config
        self._processes: set[AgentProcess] = set()
        self._idle: dict[_Place, tuple[AgentProcess, int]] = {}
        """With the time since when each has been idle, oldest first."""
        self._timer: Timer | None = None
        self._background = Background()

    @property
    def _warm(self) -> Warm:
        return self._config.current.session.warm

    def take(self, agent: str, launch: Launch, resume: str | None) -> AgentProcess:
        """The agent's warm process if that fits, and otherwise one that is yet to start."""
        for place in _places_of(agent):
            if self._serves(place, launch, resume):
                return self._idle.pop(place)[0]
        self._evict(_Place(agent))
        self.trim()
        return self._new(agent, launch, resume)

    def keep(self, process: AgentProcess) -> None:
        self._keep(_Place(process.agent), process)

    def start_ahead(self, agent: str, launch: Launch) -> None:
        """Have a process on a new session waiting for the agent's next turn."""
        self._start_ahead(_Place(agent), launch, has_room=self._warm.max > 0)

    def start_in_spare(self, agent: str, launch: Launch) -> None:
        """The same for its next task, unless that would take another process's place."""
        place = _Place(agent, is_spare=True)
        self._start_ahead(place, launch, len(self._idle.keys() - {place}) < self._warm.max)

    def evict(self, agent: str) -> None:
        for place in _places_of(agent):
            self._evict(place)

    async def vacate(self, agent: str) -> bool:
        """Ends the agent's idle processes, and says whether it now has none at all."""
        for place in _places_of(agent):
            if place in self._idle:
                await self._stop(self._idle.pop(place)[0])
        return all(process.agent != agent for process in self._processes)

    async def vacate_worktree(self, path: Path) -> None:
        """For one that no turn runs in. Afterwards no process has it in its sandbox."""
        there = [p for p in self._processes if p.session.launch.cwd.is_relative_to(path)]
        self._idle = {place: idle for place, idle in self._idle.items() if idle[0] not in there}
        for process in there:
            self.dismiss(process)
        for process in there:
            await self._stop(process)

    async def vacate_session(self, id: str) -> None:
        """For one that no turn runs in."""
        self.evict_sessions([id])
        for process in [each for each in self._processes if each.session.id == id]:
            await self._stop(process)

    def evict_sessions(self, ids: list[str]) -> list[str]:
        """Returns the agents whose idle processes had them."""
        places = [place for place, (process, _) in self._idle.items() if process.resumes in ids]
        for place in places:
            self._evict(place)
        return [place.agent for place in places]

    def dismiss(self, process: AgentProcess) -> None:
        self._background.run(self._stop(process))

    async def close(self) -> None:
        self._idle.clear()
        self._arm()
        await gatherResults([Deferred.fromCoroutine(self._stop(c)) for c in list(self._processes)])
        await self._background.finished()

    def _serves(self, place: _Place, launch: Launch, resume: str | None) -> bool:
        return place in self._idle and self._idle[place][0].serves(launch, resume)

    def _start_ahead(self, place: _Place, launch: Launch, has_room: bool) -> None:
        if self._serves(place, launch, None):
            return
        self._evict(place)
        if has_room and not self._is_short_of_memory():
            process = self._new(place.agent, launch, None)
            self._keep(place, process)
            self._background.run(process.ready())

    def _keep(self, place: _Place, process: AgentProcess) -> None:
        self._evict(place)
        self._idle[place] = process, times.now(self._clock)
        self.trim()

    def _evict(self, place: _Place) -> None:
        if place in self._idle:
            self.dismiss(self._idle.pop(place)[0])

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

    def trim(self) -> None:
        stale = times.now(self._clock) - self._warm.idle_ms
        # One in a spare worktree is the least likely to be used.
        spares_first = sorted(self._idle.items(), key=lambda each: not each[0].is_spare)
        for place, (process, since) in spares_first:
            if since <= stale or len(self._idle) > self._warm.max or self._is_outdated(process):
                self._evict(place)
        # One at a time, since the memory of the last comes back only once it has gone.
        if self._idle and self._is_short_of_memory():
            self._evict(next(iter(self._idle)))
        self._arm()

    def _is_outdated(self, process: AgentProcess) -> bool:
        """It would serve no turn, and what it has started would keep the old sandbox's access."""
        settings = process.session.launch.settings
        return isinstance(settings, AgentConfig) and settings not in self._config.current.agents

    def _arm(self) -> None:
        timers.cancel(self._timer)
        if self._idle:
            _, since = next(iter(self._idle.values()))
            delay = min(since + self._warm.idle_ms - times.now(self._clock), MEMORY_CHECK)
            self._timer = self._clock.callLater(max(delay, 0) / times.SECOND, self.trim)

    def _is_short_of_memory(self) -> bool:
        return psutil.virtual_memory().available < self._warm.min_free_mb * MB


def _places_of(agent: str) -> tuple[_Place, _Place]:
    return _Place(agent), _Place(agent, is_spare=True)
