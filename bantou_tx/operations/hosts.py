"""The machines that this daemon works with."""

from typing import Literal

from msgspec import field

from bantou_tx.mail import brokers, mailbox, roster
from bantou_tx.operations.declare import ANYONE, Caller, Params, Result, operation
from bantou_tx.store import Transaction


class Host(Result):
    id: str
    kind: Literal["local", "mesh"]
    url: str
    is_self: bool = field(name="self")
    state: Literal["up", "down"]
    last_seen: int | None
    peers: int
    """How many peers it has, team agents included."""
    waiting: int
    """How many messages wait here for it."""
    agents: list[str]
    """Its team, each of whom can be written to as `name@id`."""
    problem: str | None = None
    """Why the last call to it failed."""


class Hosts(Result):
    hosts: list[Host]


@operation("host.list", callers=ANYONE, reads=True)
def list_hosts(tx: Transaction, caller: Caller, params: Params) -> Hosts:
    """List this host and those of the mesh, with their agents and the mail that waits for each."""
    return Hosts(hosts=[_this_host(tx), *(_of_mesh(tx, each) for each in brokers.everyone(tx))])


def _this_host(tx: Transaction) -> Host:
    own_id, url = brokers.own(tx)
    peers = [peer for peer in roster.of_broker(tx, roster.HERE) if roster.is_live(tx, peer)]
    return Host(
        id=own_id,
        kind="local",
        url=url,
        is_self=True,
        state="up",
        last_seen=tx.now,
        peers=len(peers),
        waiting=0,
        agents=_agents(peers),
    )


def _of_mesh(tx: Transaction, broker: brokers.Broker) -> Host:
    peers = roster.of_broker(tx, broker.id)
    return Host(
        id=broker.id,
        kind="mesh",
        url=broker.url,
        is_self=False,
        state="up" if brokers.is_up(tx, broker) else "down",
        last_seen=broker.last_seen,
        peers=len(peers),
        waiting=mailbox.depth(tx, brokers.outbox(broker.id)),
        agents=_agents(peers),
        problem=broker.problem,
    )


def _agents(peers: list[roster.Peer]) -> list[str]:
    return [peer.name for peer in peers if peer.team and peer.name != mailbox.HUMAN]
