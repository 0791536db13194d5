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
    Spend,
    ToolCall,
    Usage,
    Withdrawn,
)

PROMPT = "[bantou] This only tests whether the model answers. Use no tool, and reply: OK"
# These say by themselves whose fault they are.
PLAIN: set[Ending] = {"usage_limit", "logged_out", "account_refused", "overloaded", "unusable"}


async def verdict(
    process: AgentProcess,
    failure: Finished,
    spent: tuple[Spend, ...],
    tell: Callable[[Usage], None],
) -> Finished:
    """`failure` itself if the model answers. `tell` gets what the turn has spent with this."""
    session, has_answered = process.session, False

    def hear(event: Event | Withdrawn) -> None:
        nonlocal has_answered
        if isinstance(event, Usage):
            tell(Usage(_sum(spent + event.spends)))
        elif isinstance(event, ToolCall | PermissionRequest):
            has_answered = True
            session.interrupt()

    finished = await process.ready() or await session.run(PROMPT, hear)
    if has_answered or finished.ending == "completed":
        return failure
    return finished if finished.ending in PLAIN else structs.replace(failure, ending="unusable")


def _sum(spends: tuple[Spend, ...]) -> tuple[Spend, ...]:
    by_model: dict[str, Spend] = {}
    for new in spends:
        old = by_model.get(new.model, Spend(new.model, 0, 0))
        tokens = zip(structs.astuple(old)[1:-1], structs.astuple(new)[1:-1], strict=True)
        fresh, made, read, written = map(sum, tokens)
        usd = None if old.usd is new.usd is None else (old.usd or 0) + (new.usd or 0)
        by_model[new.model] = Spend(new.model, fresh, made, read, written, usd)
    return tuple(by_model.values())
