"""Turns over time."""

from typing import Annotated

from msgspec import Meta

from bantou_tx.agents.views import timeline
from bantou_tx.operations.board_params import Number
from bantou_tx.operations.declare import OPERATOR, Caller, Params, Result, operation
from bantou_tx.store import Transaction
from bantou_tx.times import MINUTE

MOST_SPANS = 500


class Window(Params):
    minutes: Annotated[int, Meta(ge=1, le=525_600, description="How far back to look.")] = 60
    until: Annotated[
        Number | None, Meta(description="When the window ends, in ms. Default: now.")
    ] = None


class Timeline(Result):
    since: int
    """Later than asked for, if there were too many turns."""
    until: int
    now: int
    turns: list[timeline.Span]
    earlier: int | None = None
    """The `until` that goes on from here, unless no turn is older."""


@operation("turn.timeline", callers=OPERATOR, reads=True)
def show_timeline(tx: Transaction, caller: Caller, params: Window) -> Timeline:
    """The turns that ran in a window, oldest first. It is narrowed so that 500 end in it."""
    until = min(params.until or tx.now, tx.now)
    since = timeline.narrowed(tx, until - params.minutes * MINUTE, until, MOST_SPANS)
    turns = timeline.spans(tx, since, until)
    is_busy = any(turn.started_at < since for turn in turns)
    earlier = since if is_busy else timeline.last_activity(tx, since)
    # An idle stretch is skipped only if the next window would show nothing.
    if earlier is not None and earlier > since - params.minutes * MINUTE:
        earlier = since
    return Timeline(since=since, until=until, now=tx.now, turns=turns, earlier=earlier)
