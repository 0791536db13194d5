"""Handing tasks out: who may take one, and the mail that tells an agent of its work."""

from collections.abc import Callable

from bantou_tx.board import scopes, tasks
from bantou_tx.board.records import edited
from bantou_tx.board.tasks import ACTIVE, ASSIGNED, READY, Task
from bantou_tx.errors import Conflict
from bantou_tx.mail import mailbox
from bantou_tx.store import Transaction

InTeam = Callable[[Transaction, str], bool]
"""An assignee may be any name, but only the team and the operator get mail."""


def create(tx: Transaction, task: Task, sender: str, in_team: InTeam) -> Task:
    scopes.require_free(tx, task.id, task.scope)
    task = tasks.add(tx, task)
    _tell(tx, task, ASSIGNED, sender, in_team)
    return task


def update(tx: Transaction, old: Task, new: Task, by: str, sender: str, in_team: InTeam) -> Task:
    """`by` made the change, and `sender` signs the message to a new assignee."""
    if new.scope != old.scope and new.status in ACTIVE:
        scopes.require_free(tx, new.id, new.scope)
    new, ready = tasks.save(tx, old, new, by)
    has_started_it = new.assignee == by and new.status == "in_progress"
    if new.assignee != old.assignee and not has_started_it:
        _tell(tx, new, ASSIGNED, sender, in_team)
    for task in ready:
        _tell(tx, task, READY, mailbox.SYSTEM, in_team)
    return new


def as_agent(old: Task, new: Task, agent: str, asked_status: str | None) -> Task:
    """An agent's update. It may hand any task on, but not take or start one that another holds."""
    if new.assignee not in (old.assignee, agent):
        return new
    # Sending work back from review to its assignee is not starting it.
    starts = asked_status == "in_progress" and old.status != "review"
    if starts or new.assignee != old.assignee:
        require_not_held(old, agent)
        return edited(new, assignee=new.assignee or agent)
    return new


def require_not_held(task: Task, agent: str) -> None:
    if task.assignee not in (None, agent) and task.status in ACTIVE:
        raise Conflict(
            f'Task {task.short_id} is held by "{task.assignee}": take another,'
            " or have this one released or reassigned"
        )


def claim(tx: Transaction, task: Task, agent: str) -> Task:
    """Make a task the agent's, and start it unless it still waits for another."""
    require_not_held(task, agent)
    if task.status not in ("pending", "assigned", "in_progress", "blocked"):
        raise Conflict(f'Task {task.short_id} is "{task.status}", so it cannot be claimed')
    is_early = task.unmet_dependencies and task.status != "in_progress"
    claimed = edited(task, assignee=agent, status="assigned" if is_early else "in_progress")
    return tasks.save(tx, task, claimed, agent)[0]


def notify(tx: Transaction, to: str, kind: str, text: str, in_team: InTeam) -> None:
    """What is for someone outside the team goes to the operator."""
    mailbox.post(tx, to if in_team(tx, to) else mailbox.HUMAN, mailbox.SYSTEM, kind, text)


def _tell(tx: Transaction, task: Task, kind: str, sender: str, in_team: InTeam) -> None:
    to = task.assignee
    if not to or task.status not in ACTIVE or not (to == mailbox.HUMAN or in_team(tx, to)):
        return
    payload = {
        "taskId": task.id,
        "title": task.title,
        "priority": task.priority,
        "description": task.description,
    }
    if task.execution_profile:
        payload["executionProfile"] = task.execution_profile
    mailbox.post(tx, to, sender, kind, payload)
