"""Events: news from outside, which reaches every agent that subscribes to its type."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta

from bantou_tx.agents import directory
from bantou_tx.mail import mailbox
from bantou_tx.operations.declare import ANYONE, Caller, Params, Status, operation
from bantou_tx.store import Transaction, idempotency

ACCEPTED = Status(status="accepted")
LONGEST_LABEL = 256

Label = Annotated[str, Meta(min_length=1, max_length=LONGEST_LABEL)]


class PushEvent(Params):
    type: Annotated[Label, Meta(description="What agents list under `events`.")] = "unknown"
    source: Annotated[Label, Meta(description="Where it comes from.")] = "rpc"
    payload: dict[str, Any] = {}  # noqa: RUF012
    timestamp: Annotated[float | None, Meta(description="Accepted, and not passed on.")] = None
    delivery_id: Annotated[
        Label | None, Meta(description="An id that this source has sent before is ignored.")
    ] = None


@operation("event.push", callers=ANYONE, tool=False)
def push_event(tx: Transaction, caller: Caller, params: PushEvent) -> Status:
    """Send an event to every agent that subscribes to its type."""
    source = caller.signed(params.source)
    if idempotency.is_first(tx, f"event:{source}", params.delivery_id):
        subscribers = directory.subscribers(tx, params.type)
        for agent in subscribers:
            mailbox.require_room(tx, agent)
            post(tx, agent, params.type, source, params.payload)
        tx.record("event.received", type=params.type, source=source, subscribers=len(subscribers))
    return ACCEPTED


def post(tx: Transaction, agent: str, type: str, source: str, payload: Mapping[str, object]) -> int:
    heading = {"eventType": type, "source": source}
    # The heading comes first, and wins over a payload that has the same keys.
    return mailbox.post(tx, agent, mailbox.SYSTEM, "event", {**heading, **payload, **heading})
