"""Tasks, and what an agent has to do. `assignments` adds the mail that goes with a change."""

from typing import Literal

from msgspec import field, structs

from bantou_tx.board import dependencies, reservations, scopes, steps
from bantou_tx.board.records import Record, ScopeType, Table, transition
from bantou_tx.board.scopes import Scope
from bantou_tx.mail.mailbox import SYSTEM, Message
from bantou_tx.store.transaction import Transaction, placeholders

Status = Literal["pending", "assigned", "in_progress", "review", "blocked", "done", "failed"]

ACTIVE = ("in_progress", "assigned", "review", "blocked", "pending")
"""In the order that a prompt shows them."""
WORKABLE = ("assigned", "in_progress", "review")

ASSIGNED, READY, REMINDER = "task_assigned", "task_ready", "task_reminder"
"""The kinds of message that tell an agent of a task."""
ISSUE_CHANGED, ROUND = "issue_changed", "pull_request_round"
LEFT_OPEN = "issue_left_open"
_MORE_TO_DO = (REMINDER, "capsule_returned", "check_failed", ISSUE_CHANGED, ROUND)

_HALTS: dict[str, steps.Kind] = {"blocked": "blocked", "failed": "failed", "done": "done"}
_REQUEST = {"title": "title", "description": "description", "check_command": "check"}
"""The fields that say what is asked for, each with its name in a step."""


class Task(Record, frozen=True):
    title: str
    description: str
    scope: Scope
    priority: int
    depends_on: list[str]
    created_by: str
    unmet_dependencies: int = 0
    """How many of `depends_on` are not done."""
    assignee: str | None = None
    parent_id: str | None = None
    result: str | None = None
    initiative_id: str | None = None
    capsule_id: str | None = None
    subsystem: str | None = None
    scope_type: ScopeType | None = None
    execution_profile: str | None = None
    job: str | None = None
    """The job that made it."""
    check_command: str | None = field(name="check", default=None)
    """The operator's shell command, which must pass before the task is done."""
    checking: int | None = None
    """Set while the check is due: the version at which the task was said to be done."""
    issue: str | None = None
    """The address of the issue that it was made from."""
    pull_request: str | None = None
    """The address of its latest pull request."""


TASKS = Table("tasks", "task", Task, key="place")


def add(tx: Transaction, task: Task) -> Task:
    dependencies.relink(tx, task.id, [], task.depends_on)
    reservations.move(tx, task.id, set(), _reserved(task))
    task = _recounted(tx, task)
    TASKS.insert(tx, task)
    tx.record(
        "task.created",
        task.assignee or task.created_by,
        task=task.id,
        status=task.status,
        assignee=task.assignee,
        by=task.created_by,
    )
    if task.status == "done":
        _count_in_dependants(tx, task, -1)
    return task


def save(tx: Transaction, old: Task, new: Task, by: str, why: str = "") -> tuple[Task, list[Task]]:
    """Returns the task, and the tasks whose last unmet dependency this change has removed.

    `why` is the reason that it is blocked, where its result does not give that.
    """
    if new == old:
        return old, []
    if new.depends_on != old.depends_on:
        dependencies.relink(tx, old.id, old.depends_on, new.depends_on)
        new = _recounted(tx, new)
    reservations.move(tx, old.id, _reserved(old), _reserved(new))
    detail = transition(old, new)
    _add_steps(tx, old, new, by, why)
    new = TASKS.update(tx, old, new)
    tx.record(
        "task.updated",
        new.assignee or old.assignee or by,
        task=new.id,
        assignee=new.assignee,
        by=by,
        **detail,
    )
    ready = [new] if old.unmet_dependencies and not new.unmet_dependencies else []
    if step := (old.status == "done") - (new.status == "done"):
        ready += _count_in_dependants(tx, new, step)
    for task in ready:
        tx.record("task.unblocked", task.assignee, task=task.id)
    return new, ready


def _add_steps(tx: Transaction, old: Task, new: Task, by: str, why: str) -> None:
    if edits := [
        word for name, word in _REQUEST.items() if getattr(old, name) != getattr(new, name)
    ]:
        steps.add(tx, new.id, "edited", ", ".join(edits), by=by)
    if new.assignee != old.assignee:
        steps.add(tx, new.id, "assigned" if new.assignee else "released", new.assignee or "", by=by)
    if new.status == old.status:
        return
    if halt := _HALTS.get(new.status):
        steps.add(tx, new.id, halt, (new.result != old.result and new.result) or why, by=by)
    elif old.status in _HALTS:
        steps.add(tx, new.id, "reopened", by=by)


def _reserved(task: Task) -> set[reservations.Key]:
    return scopes.keys(task.scope) if task.status in ACTIVE else set()


def _recounted(tx: Transaction, task: Task) -> Task:
    statuses = (tx.value("SELECT status FROM tasks WHERE id = ?", one) for one in task.depends_on)
    return structs.replace(task, unmet_dependencies=sum(status != "done" for status in statuses))


def _count_in_dependants(tx: Transaction, task: Task, step: int) -> list[Task]:
    """Returns the dependants that wait for nothing now."""
    waiting = dependencies.dependants(tx, task.id)
    tx.execute_many(
        "UPDATE tasks SET unmet_dependencies = unmet_dependencies + ? WHERE id = ?",
        [(step, dependant) for dependant in waiting],
    )
    ready = (TASKS.select(tx, "id = ? AND unmet_dependencies = 0", one) for one in waiting)
    return [dependant for found in ready for dependant in found]


def without_assignee(task: Task) -> Task:
    status = "pending" if task.status in ("assigned", "in_progress") else task.status
    return structs.replace(task, assignee=None, status=status)


def unassign(tx: Transaction, task: Task, by: str) -> Task:
    return save(tx, task, without_assignee(task), by)[0]


def release(tx: Transaction, agent: str) -> list[Task]:
    """Free the work of an agent that is gone. What it handed in for review stays in its name."""
    return [
        unassign(tx, task, SYSTEM)
        for status in ACTIVE
        if status != "review"
        for task in TASKS.select(tx, "assignee = ? AND status = ?", agent, status)
    ]


def next_free(tx: Transaction) -> Task | None:
    """The most urgent task that nobody holds and that can be started."""
    found = TASKS.select(
        tx,
        "assignee IS NULL AND status = 'pending' AND unmet_dependencies = 0 ORDER BY place LIMIT 1",
    )
    return found[0] if found else None


def overview(tx: Transaction, agent: str, limit: int) -> tuple[list[Task], bool]:
    """The agent's own active tasks and then the free ones, and whether there are more."""
    found: list[Task] = []
    for status in ACTIVE:
        where = "assignee = ? AND status = ? ORDER BY place LIMIT ?"
        found += TASKS.select(tx, where, agent, status, limit + 1 - len(found))
    where = "assignee IS NULL AND status = 'pending' ORDER BY place LIMIT ?"
    found += TASKS.select(tx, where, limit + 1 - len(found))
    return found[:limit], len(found) > limit


def ordered_with(tx: Transaction, task: Task) -> set[str]:
    """The tasks that it waits for, and those that wait for it, however indirectly."""
    earlier, unread = set(), list(task.depends_on)
    while unread:
        if (id := unread.pop()) not in earlier:
            earlier.add(id)
            unread += [need for each in TASKS.select(tx, "id = ?", id) for need in each.depends_on]
    return earlier.union(dependencies.all_dependants(tx, task.id))


def has_open_parts(tx: Transaction, task: Task) -> bool:
    sql = f"SELECT 1 FROM tasks WHERE parent_id = ? AND status IN ({placeholders(ACTIVE)}) LIMIT 1"
    return bool(tx.row(sql, task.id, *ACTIVE))


def begin_in_place(tx: Transaction, task: str, agent: str) -> None:
    """Its work is in the agent's own worktree and session, so its turns go on there."""
    tx.execute("DELETE FROM begun_in_place WHERE task = ?", task)
    tx.execute("INSERT INTO begun_in_place (task, agent) VALUES (?, ?)", task, agent)


def is_begun_in_place(tx: Transaction, task: Task) -> bool:
    sql = "SELECT 1 FROM begun_in_place WHERE task = ? AND agent = ?"
    return bool(tx.row(sql, task.id, task.assignee))


def current(tx: Transaction, agent: str) -> str | None:
    """The id of the task that the agent's turn is about, if only one can be meant."""
    for statuses in (("in_progress",), WORKABLE):
        ids: list[str] = tx.column(
            f"SELECT id FROM tasks WHERE assignee = ? AND status IN ({placeholders(statuses)})"
            " LIMIT 2",
            *(agent, *statuses),
        )
        if len(ids) == 1:
            return ids[0]
    return None


def is_stale(tx: Transaction, message: Message) -> bool:
    """Whether it tells an agent to do a task that is over, or is not that agent's."""
    if not (prefix := named_in(message)):
        return False
    task = TASKS.find(tx, prefix)
    return task is None or task.assignee != message.mailbox or task.status not in ACTIVE


def is_waiting(tx: Transaction, message: Message) -> bool:
    """Whether it tells of a task that cannot start yet. A `task_ready` follows when it can."""
    task = TASKS.find(tx, prefix) if (prefix := named_in(message)) else None
    return task is not None and task.unmet_dependencies > 0 and task.status != "in_progress"


def named_in(message: Message) -> str | None:
    """The task that a message tells its assignee to work on."""
    if message.sender == SYSTEM and message.kind in _MORE_TO_DO:
        return message.about
    if message.kind not in (ASSIGNED, READY):
        return None
    # Anyone may send a message of these kinds, with any payload.
    payload = message.payload
    named = payload.get("taskId") if isinstance(payload, dict) else None
    return named if isinstance(named, str) else None
