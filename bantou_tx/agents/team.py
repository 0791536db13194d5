"""Changes to who is in the team."""

import re
from collections.abc import Sequence
from itertools import count

from bantou_tx.agents import directory, subjects, turns
from bantou_tx.agents.guards import alerts, budgets, holds, setbacks
from bantou_tx.board import news, tasks
from bantou_tx.board.records import short
from bantou_tx.config import kinds, schema
from bantou_tx.errors import Invalid, OverLimit, Refusal
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import HUMAN, SYSTEM, Message
from bantou_tx.store import Transaction

MOST_AGENTS = 2000


def configure(tx: Transaction, members: Sequence[schema.AgentConfig]) -> None:
    """An agent that has left the config finishes its turn first."""
    for name in directory.enrol(tx, members):
        if directory.running_turn(tx, name):
            tx.execute("UPDATE agents SET template = NULL WHERE address = ?", name)
        else:
            remove(tx, name)
    for said in alerts.waiting(tx, "agent_removed"):
        if directory.in_team(tx, said["agent"]):
            alerts.clear(tx, "agent_removed", agent=said["agent"])


def remove(tx: Transaction, name: str) -> None:
    """It keeps its mail and tasks, in case it returns."""
    is_clone = directory.require(tx, name).kind == "clone"
    setbacks.forget(tx, name)
    directory.remove(tx, name)
    alerts.clear(tx, "no_host", agent=name)
    news.review(tx, directory.in_team)
    who, back = (f"The template of {name}", "spawned again") if is_clone else (name, "back")
    left = []
    if waiting := mailbox.depth(tx, name):
        left.append(f"Mail for {name} ({waiting}) waits until it is {back}.")
    at_work = "assignee = ? AND status IN ('pending', 'assigned', 'in_progress') LIMIT 20"
    if held := tasks.TASKS.select(tx, at_work, name):
        left.append(
            f"Nobody works on its tasks ({short(task.id for task in held)}) until it is {back},"
            " or you run `bantou task update ID --assign NAME`."
        )
    if left:
        alerts.alert(tx, "agent_removed", name, " ".join([f"{who} has left the config.", *left]))


def spawn(tx: Transaction, template: str, name: str | None) -> str:
    original = directory.get(tx, template)
    if original is None or original.kind != "member" or original.template is None:
        raise Refusal(f"Cannot clone: {directory.unknown(tx, template)}")
    if directory.team_size(tx) >= MOST_AGENTS:
        raise OverLimit(f"the team is full: the limit is {MOST_AGENTS:,} agents")
    taken = directory.names_starting(tx, name or f"{template}-")
    name = name or next(n for i in count(2) if (n := f"{template}-{i}").lower() not in taken)
    if not re.match(kinds.NAME_PATTERN, name) or name.lower() in (HUMAN, SYSTEM):
        raise Invalid('"name" takes up to 64 letters, digits, _ and -, and not human or system')
    if name.lower() in taken:
        raise Refusal(f"Agent '{name}' already exists")
    directory.add_clone(tx, name, original)
    alerts.clear(tx, "agent_removed", agent=name)
    return name


def destroy(tx: Transaction, name: str) -> bool:
    """Only a clone can be destroyed. Its directories stay, since they may hold work."""
    entry = directory.get(tx, name)
    if entry is None or entry.kind != "clone":
        return False
    turns.request_stop(tx, name, "stopped")
    setbacks.forget(tx, name)
    directory.remove(tx, name)
    holds.release(tx, "paused", "backoff", "budget", scope=name)
    budgets.release_per_turn(tx, name)
    alerts.clear(tx, "no_host", agent=name)
    by = (turn := turns.get(tx, tx.turn)) and turn.agent
    for task in tasks.release(tx, name):
        if task.created_by != by and directory.in_team(tx, task.created_by):
            text = (
                f'{name} was destroyed, so task {task.short_id} is nobody\'s: "{task.title[:200]}"'
            )
            mailbox.post(tx, task.created_by, SYSTEM, "task_released", text, about=task.id)
    news.review(tx, directory.in_team)
    while waiting := mailbox.peek(tx, name, 1000):
        stale = [message for message in waiting if _is_for_the_role(tx, message)]
        mailbox.move(tx, stale, "settled")
        alerts.bury(tx, [m for m in waiting if m not in stale], f"{name} was destroyed")
    return True


def _is_for_the_role(tx: Transaction, message: Message) -> bool:
    """Whoever takes the task or the review over is told anew."""
    is_review = message.sender == SYSTEM and subjects.is_review(message.about or "")
    return is_review or tasks.is_stale(tx, message)
