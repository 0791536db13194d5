"""After a failure, asks the model something harmless in a session of its own.

If that fails as well, the cause lies in neither the message nor its session.
"""

from collections.abc import Callable

from msgspec import structs

from bantou_tx.agents.turn.agent_process import AgentProcess
from bantou_tx.runtimes.events import (
    Ending,
    Event,
    Finished,
    PermissionRequest,
    ToolCall,
    Usage,
    Withdrawn,
)

PROMPT = "[bantou] This only tests whether the model answers. Use no tool, and reply: OK"
# These say by themselves whose fault they are.
PLAIN: set[Ending] = {"usage_limit", "logged_out", "account_refused", "overloaded", "unusable"}


async def verdict(
    process: AgentProcess, failure: Finished, tell: Callable[[Usage], None]
) -> Finished:
    """`failure` stands if the model answers."""
    session, has_answered = process.session, False

    def hear(event: Event | Withdrawn) -> None:
        nonlocal has_answered
        if isinstance(event, Usage):
            tell(event)
        elif isinstance(event, ToolCall | PermissionRequest):
            has_answered = True
            session.interrupt()

    finished = await process.ready() or await session.run(PROMPT, hear)
    if has_answered or finished.ending == "completed":
        is_disproved = failure.ending == "account_refused"
        return structs.replace(failure, ending="failed") if is_disproved else failure
    return finished if finished.ending in PLAIN else structs.replace(failure, ending="unusable")
