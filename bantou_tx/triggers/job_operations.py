"""Listing the jobs, and running one by hand."""

from typing import Annotated

from msgspec import Meta

from bantou_tx.board import jobs
from bantou_tx.board.tasks import TASKS
from bantou_tx.config.live import LiveConfig
from bantou_tx.config.schema import Config
from bantou_tx.errors import Missing
from bantou_tx.operations.declare import OPERATOR, Caller, Params, Result, operation
from bantou_tx.store import Store, Transaction
from bantou_tx.triggers import firings, schedule
from bantou_tx.triggers.jobs import Jobs


class JobsTask(Result):
    id: str
    status: str
    result: str | None = None


class JobState(Result):
    name: str
    agent: str
    cron: str | None = None
    event: str | None = None
    next_at: int | None = None
    """When its cron line next fires."""
    waiting: int = 0
    """Firings that have yet to be dealt with."""
    outcome: jobs.Outcome | None = None
    """What came of the last firing or run."""
    why: str | None = None
    outcome_at: int | None = None
    task: JobsTask | None = None
    """The last one that it made."""
    trouble: str | None = None


class JobStates(Result):
    jobs: list[JobState]


@operation("job.list", callers=OPERATOR, reads=True)
async def list_jobs(store: Store, config: LiveConfig, caller: Caller, params: Params) -> JobStates:
    """The config's jobs: when each fires next, what came of the last firing, and its task."""
    return JobStates(jobs=await store.read(_states, config.current))


class RunJob(Params):
    name: Annotated[str, Meta(max_length=64, description="Its name in the config.")]
    force: Annotated[bool, Meta(description="Make the task without asking `when`.")] = False


@operation("job.run", callers=OPERATOR)
async def run_job(
    store: Store, config: LiveConfig, runner: Jobs, caller: Caller, params: RunJob
) -> JobState:
    """Run a job now. It answers once `when` has, and `outcome` says what came of it."""
    await runner.run_now(params.name, params.force)
    for state in await store.read(_states, config.current):
        if state.name == params.name:
            return state
    raise Missing(f"the job {params.name} has just been taken out of the config")


def _states(tx: Transaction, config: Config) -> list[JobState]:
    return [
        _state(tx, job, config.agent_of(each).name, config.headless)
        for each in config.jobs
        if (job := jobs.get(tx, each.name))
    ]


def _state(tx: Transaction, job: jobs.Job, agent: str, is_headless: bool) -> JobState:
    task = TASKS.get(tx, job.task) if job.task else None
    return JobState(
        name=job.name,
        agent=agent,
        cron=job.cron,
        event=job.event,
        next_at=None if is_headless else schedule.next_of(tx, jobs.PREFIX + job.name),
        waiting=job.fired - job.handled,
        outcome=job.outcome,
        why=job.why,
        outcome_at=job.outcome_at,
        task=JobsTask(id=task.id, status=task.status, result=task.result) if task else None,
        trouble=firings.trouble_of(tx, job),
    )
