"""The board's tasks."""

from __future__ import annotations

from argparse import Namespace

from bantou_tx.cli.board import ID, INITIATIVE, PRIORITY, SCOPE_TYPE, SUBSYSTEM, short
from bantou_tx.cli.declare import Argument, Failed, TextArgument, command, commas, given, me
from bantou_tx.cli.output import show, show_listing
from bantou_tx.client import Client
from bantou_tx.text.escaping import one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from bantou_tx.client.shapes import GivenScope, Task

STATUSES = ("pending", "assigned", "in_progress", "review", "blocked", "done", "failed")

CAPSULE = Argument("--capsule", dest="capsule_id", help="Its capsule's id.")
FIELDS = (
    Argument("--assign", "--assignee", dest="assignee", metavar="AGENT", help="Who does it."),
    PRIORITY,
    Argument("--desc", dest="description", help="What to do, in full."),
    Argument(
        "--after", dest="depends_on", metavar="ID,…", type=commas, help="Tasks to be done first."
    ),
    INITIATIVE,
    CAPSULE,
    SUBSYSTEM,
    SCOPE_TYPE,
    Argument("--profile", dest="execution_profile", help="A label for how to work."),
    Argument("--check", help="A command that must pass first. Operator only."),
)
SCOPE = (
    Argument(
        "--path", metavar="FILE,…", type=commas, help="Files that no task beside it may have."
    ),
    Argument("--pattern", metavar="DIR,…", type=commas, help="Whole directories, likewise."),
)
FILTERS = (
    Argument("--status", choices=STATUSES, help="Only those with this status."),
    Argument("--assignee", help="Only this agent's."),
    INITIATIVE,
    CAPSULE,
)


def shown_status(task: Task) -> str:
    is_waiting = task.get("unmetDependencies") and task["status"] not in ("done", "failed")
    return "blocked" if is_waiting else task["status"]


def _scope(args: Namespace) -> GivenScope | None:
    if args.path is None and args.pattern is None:
        return None
    return {"paths": args.path or [], "patterns": args.pattern or []}


@command(
    TextArgument("title", help="What to do, in a line."),
    *FIELDS,
    *SCOPE,
    Argument("--parent", help="The task that it is a part of."),
)
def create(client: Client, args: Namespace) -> None:
    """Add a task, and tell its assignee."""
    task = client.task_create(
        args.title, scope=_scope(args), parent_id=args.parent, agent=me(), **given(args, FIELDS)
    )
    created = one_line(f'Task {task["id"]} created: "{task["title"]}" [{task["status"]}]')
    show(args, task, f"{created}\n{task.get('note', '')}".strip())


@command(Argument("issue", help="Its number or address."))
def take(client: Client, args: Namespace) -> None:
    """Make a task of an issue on the forge, as it reads now."""
    task = client.issue_take(args.issue)
    text = (
        f'Task {short(task["id"])} of {task.get("assignee")}: "{task["title"]}" [{task["status"]}]'
    )
    show(args, task, one_line(text))


@command(*FILTERS)
def listing(client: Client, args: Namespace) -> None:
    """List tasks, the most urgent first.

    One that waits for another shows as blocked.
    """
    found = client.iter_task_list(**given(args, FILTERS))
    show_listing(args, "tasks", found, _row, "No tasks found.")


def _row(task: Any) -> dict[str, object]:
    return {
        "task": short(task["id"]),
        "status": shown_status(task),
        "pri": task["priority"],
        "assignee": task.get("assignee"),
        "after": short(*task["dependsOn"]),
        "initiative": short(task.get("initiativeId")),
        "capsule": short(task.get("capsuleId")),
        "title": task["title"],
    }


@command(ID)
def get(client: Client, args: Namespace) -> None:
    """Print a task as JSON."""
    show(args, client.task_get(args.id))


CHANGES = (
    Argument("--status", choices=STATUSES, help="The new status."),
    Argument("--result", help="What came of it."),
    Argument("--title", help="What to do, in a line."),
    *FIELDS,
    Argument("--if-version", dest="expected_version", type=int, help="Refuse at another version."),
)


@command(ID, *CHANGES, *SCOPE)
def update(client: Client, args: Namespace) -> None:
    """Change a task."""
    task = client.task_update(args.id, scope=_scope(args), agent=me(), **given(args, CHANGES))
    show(
        args, task, f"Task {task['id']} updated [{task['status']}]\n{task.get('note', '')}".strip()
    )


@command(ID, TextArgument("result", required=False, help="What came of it."))
def done(client: Client, args: Namespace) -> None:
    """Finish a task, which wakes those that wait for it."""
    task = client.task_update(args.id, status="done", result=args.result, agent=me())
    outcome = "is done once its check has passed" if task.get("checking") else "marked done"
    show(args, task, f"Task {args.id} {outcome}.")


@command(
    Argument("id", nargs="?", help="Default: the most urgent free task that can start."),
    Argument("--agent", help="For whom. Default: `WANMAN_AGENT_NAME`."),
)
def claim(client: Client, args: Namespace) -> None:
    """Take and start a task that nobody holds."""
    task = client.task_claim(id=args.id, agent=args.agent or me())
    if task is None:
        raise Failed("no task is free")
    claimed = one_line(f'Task {task["id"]} claimed: "{task["title"]}"')
    show(args, task, f"{claimed}\n{task.get('note', '')}".strip())


@command(ID)
def release(client: Client, args: Namespace) -> None:
    """Take a task from its assignee, so that anyone can claim it."""
    task = client.task_release(args.id, agent=me())
    show(args, task, f"Task {task['id']} released [{task['status']}]")
