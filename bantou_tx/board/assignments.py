"""Handing tasks out: who may take one, and the mail that tells an agent of its work."""

from msgspec import structs

from bantou_tx.board import capsules, dependencies, news, pulls, scopes, stalls, tasks
from bantou_tx.board.news import InTeam as InTeam
from bantou_tx.board.records import edited
from bantou_tx.board.tasks import ACTIVE, ASSIGNED, READY, Task
from bantou_tx.errors import Conflict
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import HUMAN, SYSTEM
from bantou_tx.store import Transaction

AT_WORK = ("pending", "assigned", "in_progress")
MOST_FOR_CREATOR = 2
"""How often a stuck task goes to the agent that made it, before it goes to the operator."""


def create(tx: Transaction, task: Task, sender: str, in_team: InTeam) -> Task:
    _require_free(tx, task)
    task = tasks.add(tx, task)
    tell(tx, task, ASSIGNED, sender, in_team)
    if tx.turn and task.assignee not in (None, HUMAN) and not in_team(tx, task.assignee or ""):
        _warn_of_a_stranger(tx, task, in_team)
    return task


def _warn_of_a_stranger(tx: Transaction, task: Task, in_team: InTeam) -> None:
    if in_team(tx, task.created_by):
        text = f"{news.line(task)} Nobody in the team has that name, so nobody has been told."
        news.add(tx, task, "task_stranded", text)
        news.review(tx, in_team)


def update(tx: Transaction, old: Task, new: Task, by: str, sender: str, in_team: InTeam) -> Task:
    """`by` made the change, and `sender` signs the message to a new assignee."""
    is_unordered = not set(old.depends_on).issubset(new.depends_on)
    if (new.scope != old.scope or is_unordered) and new.status in ACTIVE:
        _require_free(tx, new)
    new, ready = tasks.save(tx, old, new, by)
    is_own_doing, has_moved = new.assignee == by, new.status != old.status
    if new.assignee != old.assignee or (has_moved and not is_own_doing):
        stalls.forget_reminders(tx, new.id)
    if new.assignee != old.assignee:
        if not (is_own_doing and new.status == "in_progress"):
            tell(tx, new, ASSIGNED, sender, in_team)
    elif old.status not in AT_WORK and new.status in AT_WORK and by not in (new.assignee, SYSTEM):
        tell(tx, new, ASSIGNED, sender, in_team)
    if has_moved and new.status == "failed":
        capsules.withdraw_those_of(tx, new.id, by)
        _warn_of_dependants(tx, new, {by, new.created_by if is_own_doing else by}, in_team)
    if has_moved and new.status in ("blocked", "failed") and is_own_doing and in_team(tx, by):
        _tell_creator(tx, new, f"{by} says: {new.result or 'no reason given'}", in_team)
    for task in ready:
        tell(tx, task, READY, SYSTEM, in_team)
    if (has_moved and old.status in ("done", "failed", "blocked")) or new.assignee != old.assignee:
        news.retract(tx, new)
    if has_moved:
        _clear_standstill(tx, old, by, in_team)
    is_told = new.status != "done" and is_own_doing and in_team(tx, by)
    if has_moved and new.status in ("done", "failed", "blocked") and not is_told:
        _tell_of_its_end(tx, new, by, in_team)
    news.review(tx, in_team)
    return new


def _clear_standstill(tx: Transaction, old: Task, by: str, in_team: InTeam) -> None:
    """The task has left its status, so the notices and the count of rounds are out of date."""
    if old.status in ("done", "blocked"):
        about_it = (each for each in mailbox.notices(tx) if each.about == old.id)
        stale = [each for each in about_it if each.kind in ("task_blocked", tasks.LEFT_OPEN)]
        mailbox.move(tx, stale, "settled")
    if old.pull_request and by != SYSTEM and not in_team(tx, by):
        pulls.restart_count(tx, old.id)


def _tell_of_its_end(tx: Transaction, task: Task, by: str, in_team: InTeam) -> None:
    if in_team(tx, task.created_by) and by != task.created_by and not news.has(tx, task):
        news.add(tx, task, f"task_{task.status}", f"{news.line(task)} {task.result or ''}".strip())


def hand_up(tx: Transaction, task: Task, why: str, in_team: InTeam) -> None:
    """Its assignee gets no further with it, so it is blocked until someone decides."""
    blocked = structs.replace(task, status="blocked", checking=None)
    _tell_creator(tx, tasks.save(tx, task, blocked, SYSTEM, why)[0], why, in_team)
    news.review(tx, in_team)


def _tell_creator(tx: Transaction, task: Task, why: str, in_team: InTeam) -> None:
    is_creators = stalls.count_hand_up(tx, task.id) <= MOST_FOR_CREATOR
    to = task.created_by if is_creators and task.created_by != task.assignee else HUMAN
    name = task.short_id
    text = (
        f'Task {name} of {task.assignee or "nobody"}, "{task.title[:200]}", is {task.status}.'
        f"\n{why}\nTo go on, `bantou task update {name} --status in_progress`, with a better"
        " --desc or another --assign."
    )
    if task.status != "failed":
        text += " To give it up, `--status failed`."
    notify(tx, to, f"task_{task.status}", text, in_team, task.id)


def _warn_of_dependants(tx: Transaction, failed: Task, knowing: set[str], in_team: InTeam) -> None:
    """Tasks that wait for a failed one would wait for ever, so their creators are told."""
    waiting = (tasks.TASKS.get(tx, id) for id in dependencies.dependants(tx, failed.id))
    for task in waiting:
        if task.status in ACTIVE and task.created_by not in knowing:
            text = (
                f"Task {task.short_id} waits for task {failed.short_id}, which has failed:"
                f" {failed.result or 'no reason given'}\nHave that one done again, change this"
                " one's --after, or set it to failed."
            )
            notify(tx, task.created_by, "task_stranded", text, in_team, task.id)


def _require_free(tx: Transaction, task: Task) -> None:
    scopes.require_free(tx, task.id, task.scope, lambda: tasks.ordered_with(tx, task))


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


def notify(
    tx: Transaction, to: str, kind: str, text: str, in_team: InTeam, about: str | None = None
) -> int:
    """What is for someone outside the team goes to the operator."""
    return mailbox.post(tx, to if in_team(tx, to) else HUMAN, SYSTEM, kind, text, about=about)


def tell(tx: Transaction, task: Task, kind: str, sender: str, in_team: InTeam) -> None:
    to = task.assignee
    if not to or task.status not in ACTIVE or not (to == HUMAN or in_team(tx, to)):
        return
    payload = {
        "taskId": task.id,
        "title": task.title,
        "priority": task.priority,
        "description": task.description,
    }
    if task.execution_profile:
        payload["executionProfile"] = task.execution_profile
    mailbox.post(tx, to, sender, kind, payload, about=task.id)
