"""Jobs and their firings. Cron lines and events reach a job at its address, as they do an agent.

A firing is kept until the commit that makes its task, or that finds nothing to do.
"""

from typing import Literal, NamedTuple

from msgspec import Struct, structs

from bantou_tx.board.tasks import ACTIVE, TASKS, Task
from bantou_tx.config.schema import Config
from bantou_tx.store import Transaction
from bantou_tx.text.quoting import clipped

PREFIX = "job:"
MOST_KEPT = 20
LONGEST_EVENT = 17_000
"""Enough for the message of a webhook's burst."""

Outcome = Literal["task", "nothing", "skipped", "failed"]


class Job(Struct, frozen=True):
    name: str
    cron: str | None
    timezone: str | None
    event: str | None
    fired: int
    """How many firings it has had. Those up to `handled` have been dealt with."""
    handled: int
    task: str | None
    """The last one that it made."""
    depth: int
    """The depth of the firing that made `task`."""
    outcome: Outcome | None
    why: str | None
    outcome_at: int | None
    failures: int
    """How often in a row its `when` has failed. It is asked again at `retry_at`."""
    retry_at: int | None


class Firing(NamedTuple):
    event: str | None
    """As JSON. None if the cron line has fired."""
    depth: int
    """How many jobs' tasks have led to it, each by pushing an event for the next."""


_COLUMNS = ", ".join(Job.__struct_fields__)


def configure(tx: Transaction, config: Config) -> None:
    """In a fleet a job lasts while any host's config has it, and the one loaded last times it."""
    tx.execute(
        "DELETE FROM job_offers WHERE host = ? OR host NOT IN (SELECT name FROM hosts)", tx.host
    )
    for job in config.jobs:
        sql = "INSERT INTO job_offers (job, host, can_run) VALUES (?, ?, ?)"
        tx.execute(sql, job.name, tx.host, int(not config.headless))
        # It may have been in the config before.
        last = tx.value("SELECT id FROM tasks WHERE job = ? ORDER BY seq DESC LIMIT 1", job.name)
        # The new config may have mended a `when`, so none waits for its retry.
        tx.execute(
            "INSERT INTO jobs (name, cron, timezone, event, task) VALUES (?, ?, ?, ?, ?)"
            " ON CONFLICT (name) DO UPDATE SET cron = excluded.cron, timezone = excluded.timezone,"
            " event = excluded.event, retry_at = NULL",
            *(job.name, job.cron, job.timezone or config.agent_of(job).timezone, job.event, last),
        )
    tx.execute("DELETE FROM jobs WHERE name NOT IN (SELECT job FROM job_offers)")
    tx.execute("DELETE FROM job_firings WHERE job NOT IN (SELECT job FROM job_offers)")


def every(tx: Transaction) -> list[Job]:
    return [Job(*row) for row in tx.rows(f"SELECT {_COLUMNS} FROM jobs")]


def get(tx: Transaction, name: str) -> Job | None:
    row = tx.row(f"SELECT {_COLUMNS} FROM jobs WHERE name = ?", name)
    return Job(*row) if row else None


def at(tx: Transaction, address: str) -> Job | None:
    return get(tx, address.removeprefix(PREFIX)) if address.startswith(PREFIX) else None


def subscribers(tx: Transaction, event: str) -> list[str]:
    return [PREFIX + name for name in tx.column("SELECT name FROM jobs WHERE event = ?", event)]


def able_hosts(tx: Transaction, name: str) -> list[str]:
    return tx.column("SELECT host FROM job_offers WHERE job = ? AND can_run = 1", name)


def open_task(tx: Transaction, job: Job) -> Task | None:
    task = TASKS.get(tx, job.task) if job.task else None
    return task if task and task.status in ACTIVE else None


def turned_down(tx: Transaction, name: str) -> Task | None:
    """Its latest task whose pull request has ended, if that change is not in the base."""
    where = "job = ? AND pull_request IS NOT NULL AND status IN ('done', 'failed')"
    found = TASKS.select(tx, f"{where} ORDER BY seq DESC LIMIT 1", name)
    return next((task for task in found if task.status == "failed"), None)


def waiting(tx: Transaction, job: Job) -> list[Firing]:
    """The newest first."""
    sql = "SELECT event, depth FROM job_firings WHERE job = ? ORDER BY number DESC"
    return [Firing(*row) for row in tx.rows(sql, job.name)]


def fire(tx: Transaction, job: Job, firing: Firing) -> None:
    """An event waits for the open task to end. A cron line will come again, so it does not."""
    if firing.event is None:
        if task := open_task(tx, job):
            skip(tx, job, task)
            return
        job = update(tx, job, retry_at=None)
        if any(each.event is None for each in waiting(tx, job)):
            tx.record("job.fired", None, job=job.name)
            return
    job = update(tx, job, fired=job.fired + 1)
    event = firing.event and clipped(firing.event, LONGEST_EVENT)
    sql = "INSERT INTO job_firings (job, number, event, depth) VALUES (?, ?, ?, ?)"
    tx.execute(sql, job.name, job.fired, event, firing.depth)
    sql = "DELETE FROM job_firings WHERE job = ? AND number <= ? AND event IS NOT NULL"
    tx.execute(sql, job.name, job.fired - MOST_KEPT)
    tx.record("job.fired", None, job=job.name)


def skip(tx: Transaction, job: Job, task: Task) -> Job:
    return note(tx, job, "skipped", f"its task {task.short_id} was still open ({task.status})")


def note(tx: Transaction, job: Job, outcome: Outcome, why: str | None = None) -> Job:
    tx.record("job.decided", None, job=job.name, outcome=outcome)
    return update(tx, job, outcome=outcome, why=why, outcome_at=tx.now)


def handle(tx: Transaction, job: Job, up_to: int) -> Job:
    tx.execute("DELETE FROM job_firings WHERE job = ? AND number <= ?", job.name, up_to)
    return update(tx, job, handled=max(job.handled, up_to), failures=0, retry_at=None)


def update(tx: Transaction, job: Job, **changes: object) -> Job:
    columns = ", ".join(f"{name} = ?" for name in changes)
    tx.execute(f"UPDATE jobs SET {columns} WHERE name = ?", *changes.values(), job.name)
    return structs.replace(job, **changes)
