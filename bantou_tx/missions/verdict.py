"""Whether a mission is over, and how. docs/missions.md states the same rules in words."""

from typing import Literal

from msgspec import Struct

from bantou_tx.agents import conversation, directory, turns
from bantou_tx.agents.guards import troubles
from bantou_tx.agents.views import agent_status
from bantou_tx.board import capsules, checks, queue, tasks
from bantou_tx.mail import mailbox
from bantou_tx.missions import record
from bantou_tx.missions.record import MissionRecord
from bantou_tx.store import Change, Transaction

MOST_REMINDERS = 2

Ending = Literal["done", "stuck", "over_budget", "stopped"]
EXIT_CODES: dict[Ending, int] = {"done": 0, "stuck": 3, "over_budget": 4, "stopped": 130}


class Verdict(Struct, frozen=True):
    ending: Ending
    why: str


def is_progress(change: Change) -> bool:
    """A task or capsule was made, or has changed its status."""
    if change.kind in ("task.updated", "capsule.updated"):
        return bool(change.detail["from"] != change.detail["to"])
    return change.kind in ("task.created", "capsule.created")


def activity(tx: Transaction, error_limit: int) -> Literal["busy", "quiet"] | Verdict:
    """A verdict if all the waiting work is blocked."""
    if turns.running(tx):
        return "busy"
    obstacles, known = [], troubles.current(tx)
    waiting = {
        "task_check": checks.due(tx),
        "intake": queue.at_stage(tx, "new") or queue.at_stage(tx, "submitted"),
        "landing": queue.free_to_land(tx) or queue.to_retry(tx),
    }
    for part in filter(waiting.get, waiting):
        if part not in known:
            return "busy"
        obstacles.append(Verdict("stuck", known[part]))
    for entry in directory.team(tx):
        if not mailbox.depth(tx, entry.address):
            continue
        hold = agent_status.hold_on(tx, entry)
        if hold and hold.reason in ("budget", "turn_budget"):
            obstacles.insert(0, Verdict("over_budget", hold.detail.partition(";")[0]))
        elif hold and hold.reason == "logged_out":
            obstacles.append(Verdict("stuck", hold.detail))
        elif (
            hold and hold.reason == "backoff" and (entry.setbacks >= error_limit or not hold.until)
        ):
            why = f"{entry.address} has failed {entry.setbacks} times in a row: {hold.detail}"
            obstacles.append(Verdict("stuck", why))
        else:
            return "busy"
    return obstacles[0] if obstacles else "quiet"


def open_items(tx: Transaction, mission: MissionRecord) -> list[str]:
    """A failed task with a check stays open: no agent can waive the operator's check."""
    return [
        *(
            f"Task {task.short_id} is {task.status} ({task.assignee or 'nobody'}): {task.title}"
            for task in record.tasks(tx, mission)
            if task.status in tasks.ACTIVE or (task.status == "failed" and task.check_command)
        ),
        *(
            f"Capsule {each.short_id} is {each.status} (by {each.owner_agent},"
            f" for {each.reviewer} to review): {each.goal}"
            for each in record.capsules(tx, mission)
            if each.status in capsules.ACTIVE
        ),
    ]


def when_quiet(
    tx: Transaction, mission: MissionRecord, items: list[str], reminders: int
) -> Verdict | None:
    """None if the lead is to be reminded. `reminders` is how many it had since any progress."""
    initiative, question = record.initiative(tx, mission), _unanswered(tx, mission)
    if initiative.status == "abandoned":
        why = f"the team has given up: {initiative.summary or 'no reason given'}"
        return Verdict("stuck", f"{question}; {why}" if question else why)
    if not items:
        all_done = {task.status for task in record.tasks(tx, mission)} == {"done"}
        if initiative.status == "completed" or (reminders and all_done and not question):
            return Verdict("done", "the goal is reached, and nothing is open")
    if reminders < MOST_REMINDERS:
        return None
    why = f"nobody is working, and {reminders} reminders changed nothing"
    return Verdict(
        "stuck", question or (f"{why}. {items[0].splitlines()[0].rstrip('.:')}" if items else why)
    )


def _unanswered(tx: Transaction, mission: MissionRecord) -> str | None:
    for message in reversed(mailbox.peek(tx, mailbox.HUMAN, 1000)):
        text = message.text
        if message.kind == conversation.ANSWER:
            continue
        asks = message.kind in mailbox.QUESTIONS or text.rstrip().endswith(("?", "\uff1f"))
        if asks and directory.in_team(tx, message.sender) and message.sent_at >= mission.began_at:
            return f"{message.sender} waits for your answer to message {message.seq}: {text[:500]}"
    return None
