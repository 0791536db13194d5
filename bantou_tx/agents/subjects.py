"""What a turn is about, which decides its worktree and its session.

A subject is a task's id, a review (`queue.review_of`), or `OWN`. A message that is about a task has
that subject only for the agent that works on it. For any other, such as the lead, it is `OWN`.
"""

from bantou_tx.agents import directory, turns
from bantou_tx.board import checks, queue, tasks
from bantou_tx.board.capsules import CAPSULES, Capsule
from bantou_tx.board.queue import REVIEW
from bantou_tx.board.tasks import ACTIVE, TASKS, Task
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import Message
from bantou_tx.store import Transaction

OWN = ""
SPARE = "spare"
"""No turn has this one. It asks for the launch of a task that is yet to come."""


def of(tx: Transaction, message: Message) -> str:
    return of_mail(tx, message.mailbox, message.about or tasks.named_in(message))


def of_mail(tx: Transaction, agent: str, about: str | None) -> str:
    if not about:
        return OWN
    if is_review(about):
        return about if is_open(tx, about) and reviewed(tx, about).reviewer == agent else OWN
    if (task := TASKS.find(tx, about)) is None:
        return OWN
    for capsule in checks.capsules_of(tx, task):
        if capsule.reviewer == agent and (review := queue.review_of(capsule)):
            return review
    # News of a part goes to the session that handed it out.
    for each in (task, *TASKS.select(tx, "id = ?", task.parent_id)):
        if each.assignee == agent and each.status in ACTIVE:
            return of_task(tx, each)
    return OWN


def of_task(tx: Transaction, task: Task) -> str:
    return OWN if tasks.is_begun_in_place(tx, task) else task.id


def of_turn(tx: Transaction, turn: int | None) -> str:
    return (turn and tx.value("SELECT subject FROM turns WHERE id = ?", turn)) or OWN


def holding(tx: Transaction, agent: str, task: Task | None) -> str:
    """The subject whose worktree has the agent's work on a task."""
    if task is None or tasks.is_begun_in_place(tx, task):
        return OWN
    turn = directory.running_turn(tx, agent)
    has_stayed = turn and agent == task.assignee and of_turn(tx, turn) == OWN
    return OWN if has_stayed and not workers_on(tx, task.id) else task.id


def workers_on(tx: Transaction, subject: str) -> list[str]:
    sql = "SELECT DISTINCT agent FROM turns WHERE subject = ? AND subject <> ''"
    return tx.column(sql, subject)


def is_review(subject: str) -> bool:
    return subject.startswith(REVIEW)


def is_task(subject: str) -> bool:
    return subject != OWN and not is_review(subject)


def reviewed(tx: Transaction, review: str) -> Capsule:
    return CAPSULES.get(tx, review.split(":")[1])


def commit_in(review: str) -> str:
    return review.split(":")[2]


def task_in(tx: Transaction, subject: str) -> str | None:
    return reviewed(tx, subject).task_id if is_review(subject) else subject or None


def is_open(tx: Transaction, subject: str) -> bool:
    if is_review(subject):
        return queue.review_of(reviewed(tx, subject)) == subject
    return any(task.status in ACTIVE for task in TASKS.select(tx, "id = ?", subject))


def runner_of(tx: Transaction, subject: str) -> str | None:
    """The agent that is in a turn about it."""
    sql = "SELECT agent FROM turns WHERE finished_at IS NULL AND subject = ?"
    return tx.value(sql, subject) if subject else None


def is_moot(tx: Transaction, message: Message) -> bool:
    """It asks for work that is over, or cannot start yet, or is another's."""
    if message.about and is_review(message.about) and message.sender == mailbox.SYSTEM:
        return of(tx, message) == OWN
    if tasks.is_stale(tx, message) or tasks.is_waiting(tx, message):
        return True
    # It has been submitted in the turn that claimed it.
    is_ready = message.kind == tasks.READY and message.about
    return bool(is_ready and checks.is_queued(tx, TASKS.get(tx, str(message.about))))


def leading(tx: Transaction, messages: list[Message], subject: str) -> list[Message]:
    """Those before the first on another subject, so that no message overtakes another."""
    for position, message in enumerate(messages):
        if of(tx, message) != subject:
            return messages[:position]
    return messages


def implied(tx: Transaction, to: str, is_steer: bool) -> str | None:
    """What a message is about if its sender does not say."""
    if is_steer and (subject := of_turn(tx, directory.running_turn(tx, to))):
        return subject
    if tx.turn is None:
        return None
    answered = {each.about for each in turns.delivered(tx, tx.turn) if each.sender == to}
    return answered.pop() if len(answered) == 1 else task_in(tx, of_turn(tx, tx.turn))
