"""Decides what becomes of a job's firings, and tells the operator of a job that is stuck."""

from bantou_tx.agents.directory import in_team
from bantou_tx.agents.guards import troubles
from bantou_tx.agents.host import Host
from bantou_tx.board import assignments, jobs
from bantou_tx.board.jobs import Job
from bantou_tx.config.schema import JobConfig
from bantou_tx.mail.mailbox import SYSTEM
from bantou_tx.store import Transaction
from bantou_tx.times import DAY, MINUTE
from bantou_tx.triggers import job_tasks

TROUBLE = "job_stuck"
DEEPEST = 5
"""So many tasks in a row may come of events that jobs' own tasks have pushed."""
FIRST_RETRY = 5 * MINUTE
STALE_DAYS = 7


def review(tx: Transaction, host: Host) -> tuple[list[Job], int | None]:
    """The jobs for which this host has a firing to deal with, and when to look again."""
    ready, later, ours = [], [], set()
    for job in jobs.every(tx):
        if not host.is_chosen_from(tx, jobs.able_hosts(tx, job.name)):
            # The host that has it may leave.
            later += [] if host.is_alone else [tx.now + MINUTE]
            continue
        ours.add(job.name)
        troubles.report(tx, TROUBLE, trouble_of(tx, job), job.name)
        if job.fired == job.handled or _is_in_a_loop(tx, job):
            continue
        if jobs.open_task(tx, job):
            # By then it may have stood still for too long.
            later.append(tx.now + DAY)
        elif job.retry_at and tx.now < job.retry_at <= tx.now + DAY:
            later.append(job.retry_at)
        else:
            ready.append(job)
    troubles.keep_only(tx, TROUBLE, ours)
    return ready, min(later, default=None)


def trouble_of(tx: Transaction, job: Job) -> str | None:
    again = f"`bantou jobs run {job.name}`"
    if task := jobs.open_task(tx, job):
        if job.outcome != "skipped" and job.fired == job.handled:
            return None
        if task.status == "blocked":
            state = "is blocked"
        elif not in_team(tx, task.assignee or ""):
            state = "has no agent"
        elif tx.now - task.updated_at >= STALE_DAYS * DAY:
            state = f"has not moved for {STALE_DAYS} days"
        else:
            return None
        return (
            f"The job {job.name} makes no task while its last one, {task.short_id}, is open, and"
            f" that {state}. Put it back to work, or give it up with"
            f" `bantou task update {task.short_id} --status failed`."
        )
    if job.failures:
        return f"The job {job.name} cannot tell whether there is work. {again} tries now. {job.why}"
    if _is_in_a_loop(tx, job):
        return (
            f"The job {job.name} is held, since {DEEPEST} tasks in a row came of events that jobs'"
            f" own tasks had pushed. {again}, or a firing from outside, lets it go on."
        )
    return None


def _is_in_a_loop(tx: Transaction, job: Job) -> bool:
    return min((each.depth for each in jobs.waiting(tx, job)), default=0) > DEEPEST


def conclude(
    tx: Transaction,
    seen: Job,
    config: JobConfig,
    agent: str,
    found: str | None,
    is_by_hand: bool,
) -> None:
    """`found` is what `when` printed, or None if there is no work. It ran on the job as `seen`."""
    job = jobs.get(tx, seen.name)
    if job is None or (job.handled != seen.handled and not is_by_hand):
        return
    if task := jobs.open_task(tx, job):
        jobs.skip(tx, job, task)
    elif found is None:
        # What has fired meanwhile may be news to `when`.
        jobs.note(tx, jobs.handle(tx, job, seen.fired), "nothing")
    else:
        firings = jobs.waiting(tx, job)
        task = job_tasks.write(tx, config, agent, found, firings, job.fired - job.handled)
        assignments.create(tx, task, SYSTEM, in_team)
        depth = 0 if is_by_hand else min((each.depth for each in firings), default=0)
        job = jobs.update(tx, jobs.handle(tx, job, job.fired), task=task.id, depth=depth)
        jobs.note(tx, job, "task")


def fail(tx: Transaction, name: str, why: str) -> None:
    """Its firings are kept for another try. A run by hand has none, and gets the answer itself."""
    if job := jobs.get(tx, name):
        if job.fired > job.handled:
            pause = min(FIRST_RETRY * 2 ** min(job.failures, 10), DAY)
            job = jobs.update(tx, job, failures=job.failures + 1, retry_at=tx.now + pause)
        jobs.note(tx, job, "failed", why)
