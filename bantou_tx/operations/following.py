"""Following one message through its turn, for a command that waits for what comes of it."""

from collections.abc import Callable
from typing import Annotated, Any

from msgspec import Meta

from bantou_tx.agents import conversation, directory, turns
from bantou_tx.agents.guards import approvals
from bantou_tx.agents.host import Host
from bantou_tx.agents.turns import Turn
from bantou_tx.agents.views import agent_status
from bantou_tx.agents.views.live import Live
from bantou_tx.mail.mailbox import Message
from bantou_tx.operations.declare import OPERATOR, Caller, Params, Result, operation
from bantou_tx.operations.messages import Mail, Number, require_message
from bantou_tx.operations.turns import Offset, WaitMs, read_page
from bantou_tx.runtimes.events import Event
from bantou_tx.store import Store, Transaction


class Follow(Params):
    number: Number
    turn: Annotated[Offset, Meta(description="From the last answer.")] = 0
    cursor: Annotated[Offset, Meta(description="From the last answer.")] = 0
    wait_ms: WaitMs = 0
    attend: Annotated[bool, Meta(description="The caller will answer its requests.")] = False


class Progress(Result):
    turn: int
    cursor: int
    events: list[Event]
    approvals: list[approvals.Approval]
    why: str
    waits_for: str | None = None
    result: dict[str, Any] | None = None
    """Once it has ended. Its `story` says why in English."""


Look = Callable[[Transaction, Message], tuple[Progress, Turn | None]]


async def follow(store: Store, live: Live, host: Host, params: Follow, look: Look) -> Progress:
    async def progress_since(seen_turn: int, cursor: int) -> Progress:
        progress, turn = await store.read(lambda tx: look(tx, require_message(tx, params.number)))
        if turn:
            page = await read_page(host, turn, cursor if turn.id == seen_turn else 0)
            progress.events, progress.cursor = page.events, page.cursor
            if not page.ended:
                progress.result = None
        return progress

    address = (await store.read(require_message, params.number)).mailbox
    leave = live.attend(address) if params.attend else None
    try:
        with live.news_of(address, params.wait_ms) as news:
            progress = await progress_since(params.turn, params.cursor)
            is_due = progress.events or progress.result or (progress.approvals and params.attend)
            if is_due or not params.wait_ms or not await news:
                return progress
        return await progress_since(progress.turn, progress.cursor)
    finally:
        if leave:
            leave()


def progress_of(tx: Transaction, message: Message) -> tuple[Progress, Turn | None]:
    """With no events and no result."""
    turn = turns.get(tx, message.turn)
    now = agent_status.of(tx, directory.require(tx, message.mailbox))
    progress = Progress(
        turn=message.turn or 0,
        cursor=0,
        events=[],
        approvals=approvals.pending_for(tx, turn.id) if turn else [],
        why=f"{message.mailbox.removeprefix(directory.CAP_PREFIX)} {now.why}",
        waits_for=now.waits_for or (None if message.state == "leased" else "turn"),
    )
    if turn and now.waits_for == "backoff" and turn.outcome in ("unavailable", "unexplained"):
        progress.waits_for = "repair"
    return progress, turn


@operation("message.wait", callers=OPERATOR, reads=True)
async def wait(store: Store, live: Live, host: Host, caller: Caller, params: Follow) -> Progress:
    """What a team agent has done with your message since the last call.

    In the end `result` has `ok`, `story`, and as `answers` what its turn has written to you.
    """
    return await follow(store, live, host, params, _look_for_answers)


def _look_for_answers(tx: Transaction, message: Message) -> tuple[Progress, Turn | None]:
    progress, turn = progress_of(tx, message)
    if message.state in ("settled", "dead"):
        progress.result = {
            "ok": turn is not None and turn.outcome == "completed",
            "story": turn.story if turn else "never began: the message was taken or given up",
            "answers": list(map(Mail.of, conversation.said_in(tx, turn))) if turn else [],
        }
    return progress, turn
