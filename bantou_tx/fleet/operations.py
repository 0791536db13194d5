"""The machines that this daemon works with."""

from typing import Literal

from msgspec import field, json

from bantou_tx.agents import directory
from bantou_tx.fleet import membership, placement
from bantou_tx.mail import mailbox
from bantou_tx.operations.declare import ANYONE, OPERATOR, Caller, Params, Result, Text, operation
from bantou_tx.peers import brokers, roster
from bantou_tx.store import Transaction


class HostInfo(Result):
    id: str
    kind: Literal["local", "fleet", "mesh"]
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
    labels: tuple[str, ...] = ()


class Hosts(Result):
    hosts: list[HostInfo]


@operation("host.list", callers=ANYONE, reads=True)
def list_hosts(tx: Transaction, caller: Caller, params: Params) -> Hosts:
    """List this host, its fleet and the mesh, with the agents and waiting mail of each."""
    ours = _of_fleet(tx) if tx.host else [_this_host(tx)]
    return Hosts(hosts=[*ours, *(_of_mesh(tx, each) for each in brokers.everyone(tx))])


class ForgetHost(Params):
    host: Text


class Forgotten(Result):
    agents: int
    """How many were waiting for it."""


@operation("host.forget", callers=OPERATOR)
def forget_host(tx: Transaction, caller: Caller, params: ForgetHost) -> Forgotten:
    """Let a lost host's agents go on elsewhere, without the files that only it has."""
    return Forgotten(agents=placement.forget(tx, params.host))


def _of_fleet(tx: Transaction) -> list[HostInfo]:
    """The daemons share their peers."""
    everyone, peers, now = directory.everyone(tx), _this_host(tx).peers, membership.clock(tx)
    found = []
    for record in membership.everyone(tx):
        agents = [entry.address for entry in everyone if entry.host == record.name]
        host = HostInfo(
            id=record.name,
            kind="fleet",
            url=record.url,
            is_self=record.name == tx.host,
            state="down" if record.is_lost or record.expires_at < now else "up",
            last_seen=record.renewed_at,
            peers=peers,
            waiting=sum(mailbox.depth(tx, agent) for agent in agents),
            agents=agents,
            labels=tuple(json.decode(record.labels)),
        )
        found.append(host)
    return sorted(found, key=lambda host: not host.is_self)


def _this_host(tx: Transaction) -> HostInfo:
    own_id, url = brokers.own(tx)
    peers = [peer for peer in roster.of_broker(tx, roster.HERE) if roster.is_live(tx, peer)]
    return HostInfo(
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


def _of_mesh(tx: Transaction, broker: brokers.OtherBroker) -> HostInfo:
    peers = roster.of_broker(tx, broker.id)
    return HostInfo(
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
