"""Lets an agent read what a hook's message left out."""

from typing import Annotated

from msgspec import Meta, Raw

from bantou_tx.errors import Missing
from bantou_tx.operations.declare import ANYONE, Caller, Params, Result, operation
from bantou_tx.operations.paging import Limit, Page, Paged
from bantou_tx.store import Transaction
from bantou_tx.triggers import bursts


class ListDeliveries(Page, kw_only=True):
    burst: Annotated[int, Meta(ge=1, description="The `burst` of an event from a hook.")]
    limit: Limit = 20


class Deliveries(Paged):
    deliveries: list[bursts.BurstsSummary]


@operation("hook.list", callers=ANYONE, reads=True)
def list_deliveries(tx: Transaction, caller: Caller, params: ListDeliveries) -> Deliveries:
    """The webhook deliveries of one burst, oldest first and abridged."""
    agent = bursts.addressee(tx, params.burst)
    if agent is None or caller.agent not in (None, agent):
        raise Missing(f"burst {params.burst} not found")
    found = bursts.listed(tx, params.burst, params.after or 0, params.count)
    deliveries, cursor = params.cut([(each.id, each) for each in found])
    return Deliveries(deliveries=deliveries, next_cursor=cursor)


class GetDelivery(Params):
    id: Annotated[int, Meta(ge=1)]


class Body(Result):
    body: Raw


@operation("hook.get", callers=ANYONE, reads=True)
def get_delivery(tx: Transaction, caller: Caller, params: GetDelivery) -> Body:
    """The whole body of one webhook delivery."""
    agents = bursts.addressees_of(tx, params.id)
    if not agents or caller.agent not in (None, *agents):
        raise Missing(f"delivery {params.id} not found")
    return Body(body=bursts.body_of(tx, params.id))
