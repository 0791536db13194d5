"""The task graph, drawn as a tree."""

from __future__ import annotations

from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from bantou_tx.cli.board import short
from bantou_tx.cli.commands.tasks import FILTERS, shown_status
from bantou_tx.cli.declare import command, given
from bantou_tx.cli.output import say, show_records
from bantou_tx.client import Client
from bantou_tx.text.escaping import one_line

if TYPE_CHECKING:
    from bantou_tx.client.shapes import Task

DEEPEST = 30
"""A longer chain is drawn on without more indentation."""


@command(*FILTERS)
def tree(client: Client, args: Namespace) -> None:
    """Draw the tasks as a tree.

    Each stands once: beneath the last task that it waits for, or else beneath its parent.
    """
    found = client.iter_task_list(**given(args, FILTERS))
    if args.json:
        show_records("tasks", found)
        return
    # The tree needs all the tasks at once, but not their long texts.
    tasks: list[Task] = [{**task, "description": "", "result": ""} for task in found]
    say("\n".join(_lines(tasks)) or "No tasks found.")


def _lines(tasks: list[Task]) -> Iterator[str]:
    listed = {task["id"] for task in tasks}
    beneath: dict[str | None, list[Task]] = defaultdict(list)
    for task in tasks:
        links = [*reversed(task["dependsOn"]), task.get("parentId")]
        beneath[next((id for id in links if id in listed), None)].append(task)
    # A task that waits for a part of itself makes a ring, which has no root.
    for root in [*beneath[None], *tasks]:
        stack = [(root, "", "")]
        while stack:
            task, lead, indent = stack.pop()
            if task["id"] not in listed:
                continue
            listed.remove(task["id"])
            yield lead + _label(task)
            indent = indent[: DEEPEST * 3]
            for place, child in enumerate(reversed(beneath[task["id"]])):
                branch, trunk = ("├─ ", "│  ") if place else ("└─ ", "   ")
                stack.append((child, indent + branch, indent + trunk))


def _label(task: Task) -> str:
    assignee = f" → {name}" if (name := task.get("assignee")) else ""
    after = f" (after {short(*task['dependsOn'])})" if task["dependsOn"] else ""
    return one_line(f"{short(task['id'])} [{shown_status(task)}] {task['title']}{assignee}{after}")
