"""Events: news from outside, which reaches every agent and job that subscribes to its type."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta, json

from bantou_tx.agents import directory, turns
from bantou_tx.board import jobs, tasks
from bantou_tx.mail import mailbox
from bantou_tx.operations.declare import ANYONE, Caller, Params, Status, operation
from bantou_tx.store import Transaction, idempotency

ACCEPTED = Status(status="accepted")
LONGEST_LABEL = 256
MOST_TURNS_TRACED = 30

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
    """Send an event to every agent and job that subscribes to its type."""
    source = caller.signed(params.source)
    if idempotency.is_first(tx, f"event:{source}", params.delivery_id):
        addresses = subscribers(tx, params.type)
        for address in addresses:
            mailbox.require_room(tx, address)
            post(tx, address, params.type, source, params.payload, caller.agent)
        tx.record("event.received", type=params.type, source=source, subscribers=len(addresses))
    return ACCEPTED


def subscribers(tx: Transaction, type: str) -> list[str]:
    return directory.subscribers(tx, type) + jobs.subscribers(tx, type)


def post(
    tx: Transaction,
    address: str,
    type: str,
    source: str,
    payload: Mapping[str, object],
    by: str | None = None,
) -> int:
    """`by` is the agent that has pushed it. Returns the message's number, or 0 for a job."""
    heading = {"eventType": type, "source": source}
    # The heading comes first, and wins over a payload that has the same keys.
    event = {**heading, **payload, **heading}
    if not address.startswith(jobs.PREFIX):
        return mailbox.post(tx, address, mailbox.SYSTEM, "event", event)
    if job := jobs.at(tx, address):
        jobs.fire(tx, job, jobs.Firing(json.encode(event).decode(), _depth(tx, by) if by else 0))
    return 0


def _depth(tx: Transaction, agent: str) -> int:
    """Looks for a job's task among the turns that have led to the agent's."""
    turn = turns.get(tx, tx.turn)
    behind = [] if turn else [tasks.current(tx, agent)]
    while turn and len(behind) < MOST_TURNS_TRACED:
        behind.append(turn.task)
        turn = turns.get(tx, turn.parent)
    found = (task for id in behind if id for task in tasks.TASKS.select(tx, "id = ?", id))
    makers = (jobs.get(tx, task.job) for task in found if task.job)
    return next((job.depth + 1 for job in makers if job), 0)
