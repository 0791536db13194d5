"""What an agent has yet to hear of the tasks that it made.

While others of them are under way it has nothing to decide, and a turn would only pay for its
history again. So the news waits until none is, or until the agent has a turn anyway.
"""

from collections.abc import Callable
from itertools import groupby

from bantou_tx.board.tasks import Task
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import SYSTEM
from bantou_tx.store import Transaction, facts

InTeam = Callable[[Transaction, str], bool]
"""An assignee may be any name, but only the team and the operator get mail."""
FACT = "news"
MOST_KEPT = 50
LONGEST = 1000


def add(tx: Transaction, task: Task, kind: str, text: str) -> None:
    """Call `review` afterwards."""
    kept = facts.get(tx, FACT, {})
    item = {"parent": task.parent_id or "", "task": task.id, "kind": kind, "text": text[:LONGEST]}
    kept.setdefault(task.created_by, []).append(item)
    facts.put(tx, FACT, kept)


def has(tx: Transaction, task: Task) -> bool:
    return any(item["task"] == task.id for item in facts.get(tx, FACT, {}).get(task.created_by, ()))


def review(tx: Transaction, in_team: InTeam) -> None:
    """Call this when a task may have ceased to be under way."""
    for agent, items in facts.get(tx, FACT, {}).items():
        workers = tx.column(
            "SELECT DISTINCT assignee FROM tasks WHERE created_by = ? AND assignee <> ?"
            " AND status IN ('pending', 'assigned', 'in_progress', 'review')"
            " AND unmet_dependencies = 0",
            *(agent, agent),
        )
        if len(items) >= MOST_KEPT or not any(in_team(tx, each) for each in workers):
            deliver(tx, agent)


def deliver(tx: Transaction, agent: str, parent: str | None = None) -> None:
    """One message for the parts of each task, or only for those of `parent`."""
    kept = facts.get(tx, FACT, {})
    items = kept.pop(agent, [])
    due = [item for item in items if parent in (None, item["parent"])]
    if not due:
        return
    rest = [item for item in items if item not in due]
    facts.put(tx, FACT, kept | ({agent: rest} if rest else {}))
    for _, group in groupby(sorted(due, key=_parent), _parent):
        *_, last = together = list(group)
        text = "\n".join(item["text"] for item in together)
        mailbox.post(tx, agent, SYSTEM, last["kind"], text, about=last["task"])


def _parent(item: dict[str, str]) -> str:
    return item["parent"]
