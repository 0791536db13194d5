"""A task is done only once the operator's check has passed and its capsules have landed."""

from msgspec import structs

from bantou_tx.board import assignments, returns, steps
from bantou_tx.board.assignments import InTeam
from bantou_tx.board.capsules import ACTIVE, CAPSULES, Capsule
from bantou_tx.board.records import short
from bantou_tx.board.returns import Return
from bantou_tx.board.tasks import TASKS, Task
from bantou_tx.errors import Conflict
from bantou_tx.mail.mailbox import HUMAN, SYSTEM
from bantou_tx.store import Transaction


def gated(old: Task, new: Task) -> Task:
    """A task with a check goes to `review` in place of `done`, and the check is run."""
    if new.status == "done" and old.status != "done" and new.check_command:
        return structs.replace(new, status="review", checking=old.version + 1)
    if (new.status, new.check_command) != (old.status, old.check_command):
        return structs.replace(new, checking=None)
    return new


def capsules_of(tx: Transaction, task: Task) -> list[Capsule]:
    linked = CAPSULES.select(tx, "id = ?", task.capsule_id) if task.capsule_id else []
    return [*CAPSULES.select(tx, "task_id = ?", task.id), *(c for c in linked if not c.task_id)]


def unlanded(tx: Transaction, task: Task) -> list[str]:
    return [each.id for each in capsules_of(tx, task) if each.stage and each.status in ACTIVE]


def is_queued(tx: Transaction, task: Task) -> bool:
    return any(each.stage and each.status == "in_review" for each in capsules_of(tx, task))


def require_landed(tx: Transaction, task: Task) -> None:
    if waiting := unlanded(tx, task):
        raise Conflict(
            f"Task {task.short_id} is not done until capsule {short(waiting)} has landed."
            " Run `bantou submit` if you have not, and end your turn"
        )


def due(tx: Transaction) -> list[Task]:
    return TASKS.select(tx, "checking IS NOT NULL ORDER BY checking")


def conclude(tx: Transaction, checked: Task, failure: str | None, in_team: InTeam) -> None:
    task = TASKS.get(tx, checked.id)
    if task.checking != checked.checking:
        return
    tx.record("check.failed" if failure else "check.passed", task.assignee, task=task.id)
    if failure:
        steps.add(tx, task.id, "check_failed", failure)
    else:
        steps.add(tx, task.id, "check_passed", task.check_command or "")
    if failure and returns.add(tx, Return(task.id, "task check", failure)):
        assignments.hand_up(tx, task, returns.summary(tx, task.id), in_team)
        return
    status = "done" if failure is None else "in_progress" if task.assignee else "pending"
    concluded = structs.replace(task, status=status, checking=None)
    assignments.update(tx, task, concluded, SYSTEM, SYSTEM, in_team)
    if failure:
        text = f"Task {task.short_id} is not done. Mend it, and finish it again.\n{failure}"
        assignments.notify(tx, task.assignee or HUMAN, "check_failed", text, in_team, task.id)
