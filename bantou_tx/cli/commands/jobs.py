"""The config's jobs."""

from argparse import Namespace
from typing import Any

from bantou_tx.cli.declare import Argument, Switch, command
from bantou_tx.cli.output import gist, indented, say, show, show_table, when
from bantou_tx.client import Client

TIMEOUT_SECONDS = 24 * 3600
"""The daemon limits `when`, which may first wait for a check."""


@command()
def listing(client: Client, args: Namespace) -> None:
    """List the jobs, with their next firing, their last result and their task."""
    found = client.job_list()
    show_table(args, found, map(_row, found["jobs"]), "The config has no `jobs`.")
    for job in found["jobs"]:
        if (trouble := job.get("trouble")) and not args.json:
            say(f"\n{indented(trouble)}")


def _row(job: Any) -> dict[str, object]:
    task = job.get("task")
    return {
        "job": job["name"],
        "agent": job["agent"],
        "fires": ", ".join(filter(None, (job.get("cron"), job.get("event")))) or "by hand",
        "next": job.get("nextAt") and when(job["nextAt"]),
        "waiting": job.get("waiting"),
        "last": job.get("outcomeAt") and when(job["outcomeAt"]),
        "task": task and f"{task['id'][:8]} {task['status']}",
        "result": gist(_result(job)),
    }


def _result(job: Any) -> str:
    match job.get("outcome"):
        case "task":
            return job["task"].get("result") or "made a task"
        case "nothing":
            return "`when` found nothing to do"
        case "skipped" | "failed":
            return f"{job['outcome']}: {job['why']}"
    return ""


@command(
    Argument("name", help="Its name in `bantou jobs`."),
    Switch("--force", help="Make the task without asking `when`."),
)
def run(client: Client, args: Namespace) -> int:
    """Run a job now, and say what came of it.

    It exits with 1 if `when` fails, or if the job's last task is still open.
    """
    client.timeout = TIMEOUT_SECONDS
    job: Any = client.job_run(args.name, force=args.force)
    if job["outcome"] == "task":
        show(args, job, f"Task {job['task']['id']} created for {job['agent']}.")
    else:
        show(args, job, f"No task: {indented(job.get('why') or _result(job))}")
    return int(job["outcome"] in ("skipped", "failed"))
