"""Asks each job's `when` once the job has fired, and has its task made."""

from collections.abc import Awaitable, Callable
from functools import partial

from twisted.logger import Logger

from bantou_tx.agents.guards.alarms import WatchedRoutine
from bantou_tx.agents.host import Host
from bantou_tx.board import jobs
from bantou_tx.board.jobs import Job
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import JobConfig
from bantou_tx.errors import Missing, Refusal, StoreUnavailable, did_you_mean
from bantou_tx.store import Change, Store
from bantou_tx.times import Clock
from bantou_tx.triggers import firings

AskWhen = Callable[[str, str], Awaitable[str | None]]
"""Runs a `when` for an agent. It gives the output, None if there is no work, or a Refusal."""

OUTCOMES = {
    "task": "has made a task",
    "nothing": "has nothing to do",
    "skipped": "is skipped, since its last task is open",
    "failed": "cannot tell whether there is work",
}

log = Logger()


class Jobs:
    """Those with a `when` have a routine of their own, so that a slow one delays no others."""

    def __init__(
        self, clock: Clock, store: Store, config: LiveConfig, host: Host, ask_when: AskWhen
    ) -> None:
        self._store = store
        self._config = config
        self._host = host
        self._ask_when = ask_when
        self._routines = [
            WatchedRoutine(clock, store, name, partial(self._step, has_when))
            for name, has_when in (("making jobs' tasks", False), ("asking jobs' `when`", True))
        ]

    async def start(self) -> None:
        self._store.watch(self._follow, "config.loaded", "job.", "task.updated")
        self._host.watch(self._wake)
        self._wake()

    async def stop(self) -> None:
        """A `when` that is cut off runs again after the next start."""
        for routine in self._routines:
            await routine.cancel()

    async def at_rest(self) -> None:
        for routine in (*self._routines, *self._routines):
            await routine.at_rest()

    async def run_now(self, name: str, is_forced: bool) -> None:
        config, job = self._config_of(name), await self._store.read(jobs.get, name)
        if not (config and job):
            hint = did_you_mean(name, [each.name for each in self._config.current.jobs])
            raise Missing(f'there is no job "{name}" under `jobs` in the config{hint}')
        is_open = await self._store.read(jobs.open_task, job)
        await self._run(job, config, "" if is_forced or is_open else config.when, is_by_hand=True)

    def _follow(self, changes: list[Change]) -> None:
        for each in (each for each in changes if each.kind == "job.decided"):
            said = OUTCOMES[each.detail["outcome"]]
            log.info("the job {job} {said}", job=each.detail["job"], said=said, event=each.kind)
        if self._config.current.jobs or any(each.kind == "config.loaded" for each in changes):
            self._wake()

    def _wake(self) -> None:
        for routine in self._routines:
            routine.wake()

    async def _step(self, has_when: bool) -> int | None:
        ready, later = await self._store.write(firings.review, self._host)
        # Jobs take turns, and what comes of each wakes this again.
        for job in sorted(ready, key=lambda job: job.outcome_at or 0):
            if (config := self._config_of(job.name)) and bool(config.when) == has_when:
                await self._run(job, config, config.when, is_by_hand=False)
                break
        return later

    async def _run(self, job: Job, config: JobConfig, when: str, is_by_hand: bool) -> None:
        agent = self._config.current.agent_of(config).name
        try:
            found = await self._ask_when(when, agent) if when else ""
        except StoreUnavailable:
            raise
        except (Refusal, OSError) as error:
            await self._store.write(firings.fail, job.name, str(error))
            return
        # After a reload that has changed the job, its firing is dealt with anew.
        if is_by_hand or self._config_of(job.name) == config:
            await self._store.write(firings.conclude, job, config, agent, found, is_by_hand)

    def _config_of(self, name: str) -> JobConfig | None:
        return next((each for each in self._config.current.jobs if each.name == name), None)
