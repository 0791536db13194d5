"""What an agent has yet to hear of the tasks that it made.

While others beside them are under way it has nothing to decide, and a turn would only pay for its
history again. So the news waits until none is, or until the agent has a turn anyway.
"""

from collections import defaultdict
from collections.abc import Callable

import msgspec

from bantou_tx.board.tasks import ACTIVE, TASKS, Task
from bantou_tx.mail import mailbox
from bantou_tx.mail.mailbox import SYSTEM
from bantou_tx.store import Transaction, facts
from bantou_tx.store.transaction import placeholders

InTeam = Callable[[Transaction, str], bool]
"""An assignee may be any name, but only the team and the operator get mail."""
FACT = "news"
MOST_KEPT = 50
MOST_LISTED = 10
LONGEST = 1000


class Item(msgspec.Struct):
    agent: str
    parent: str
    task: str
    is_its_own: bool
    """The agent works on that task itself, so the news may belong in the task's session."""
    kind: str
    text: str


def add(tx: Transaction, task: Task, kind: str, text: str) -> None:
    """Call `review` afterwards."""
    agent = task.created_by
    if len(text) > LONGEST:
        text = f"{text[:LONGEST]}… `bantou task get {task.short_id}` has the rest."
    item = Item(agent, task.parent_id or "", task.id, task.assignee == agent, kind, text)
    facts.put(tx, FACT, [*_kept(tx), item])


def line(task: Task) -> str:
    whose = task.assignee or "nobody"
    return f'Task {task.short_id} of {whose}, "{task.title[:200]}", is {task.status}.'


def has(tx: Transaction, task: Task) -> bool:
    return any(item.task == task.id for item in _kept(tx))


def retract(tx: Transaction, task: Task) -> None:
    if has(tx, task):
        facts.put(tx, FACT, [item for item in _kept(tx) if item.task != task.id])


def review(tx: Transaction, in_team: InTeam) -> None:
    """Call this when a task may have ceased to be under way."""
    kept = _kept(tx)
    for agent, parent in dict.fromkeys((item.agent, item.parent) for item in kept):
        workers = tx.column(
            "SELECT DISTINCT assignee FROM tasks WHERE created_by = ? AND assignee <> ?"
            " AND status IN ('pending', 'assigned', 'in_progress', 'review')"
            " AND unmet_dependencies = 0 AND coalesce(parent_id, '') = ?",
            *(agent, agent, parent),
        )
        if len(kept) >= MOST_KEPT or not any(in_team(tx, each) for each in workers):
            ours = {item.task for item in kept if item.parent == parent}
            deliver(tx, agent, ours.__contains__)


def deliver(tx: Transaction, agent: str, is_due: Callable[[str], bool]) -> None:
    """`is_due` is asked of each task's id. The parts of one task share a message."""
    kept = _kept(tx)
    due = [item for item in kept if item.agent == agent and is_due(item.task)]
    groups = defaultdict(list)
    for item in due:
        groups[item.task if item.is_its_own else f"in {item.parent}"].append(item)
    for together in groups.values():
        text = "\n".join([*(item.text for item in together), *_still_open(tx, together)])
        mailbox.post(tx, agent, SYSTEM, together[-1].kind, text, about=together[-1].task)
    if due:
        facts.put(tx, FACT, [item for item in kept if item not in due])


def _still_open(tx: Transaction, told: list[Item]) -> list[str]:
    """Without these, the news would read as if all were finished."""
    where = f"created_by = ? AND status IN ({placeholders(ACTIVE)}) ORDER BY created_at LIMIT ?"
    found = TASKS.select(tx, where, told[0].agent, *ACTIVE, MOST_LISTED)
    others = [line(task) for task in found if all(task.id != item.task for item in told)]
    return ["Still open:", *others] if others else []


def _kept(tx: Transaction) -> list[Item]:
    return msgspec.convert(facts.get(tx, FACT, []), list[Item])
