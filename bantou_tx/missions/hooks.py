"""What a host program can do while a mission runs."""

import asyncio
import inspect
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from bantou_tx.agents.guards.ledger import Spent
from bantou_tx.board.tasks import Task
from bantou_tx.client import Client


class Context(Struct, frozen=True, kw_only=True):
    client: Client
    """For the mission's daemon, as its operator."""
    url: str
    goal: str
    run_id: str
    workspace: Path
    loop: int
    """How many turns have ended in this run."""
    agents: dict[str, str]
    """The state of each."""
    tasks: list[Task]
    spent: Spent


Hook = Callable[[Context], object]


class Hooks(Struct, frozen=True, kw_only=True):
    """Each runs in a thread, so it may block. One that raises stops the mission."""

    after_healthy: Hook | None = None
    """Once, when the daemon is up and before the lead is given a new goal."""
    after_poll: Hook | None = None
    """When turns have ended, and otherwise every `poll` seconds."""
    should_stop: Hook | None = None
    """At the same times. A true result stops the mission."""


def call(hook: Hook, context: Context) -> object:
    with context.client:
        result = hook(context)
        return asyncio.run(result) if inspect.iscoroutine(result) else result
