"""Opens a port, counts its connections, and closes them all again."""

import errno
import os
import socket
from collections.abc import Callable
from contextlib import ExitStack
from ipaddress import ip_address
from typing import Any

from twisted.internet.defer import Deferred
from twisted.internet.protocol import ServerFactory, connectionDone
from twisted.protocols.policies import ProtocolWrapper
from twisted.python.failure import Failure
from twisted.web.resource import IResource
from twisted.web.server import Site

from bantou_tx.concurrency import timers
from bantou_tx.errors import StartupError
from bantou_tx.times import Clock
from bantou_tx.web import limits
from bantou_tx.web.access import Gate
from bantou_tx.web.channel import Channel
from bantou_tx.web.errors import Rejection
from bantou_tx.web.owner import Address, End, parse_address

LOOPBACK = ip_address("127.0.0.1")
MOST_BEING_REFUSED = 64
FLUSH_SECONDS = 1


def listen(
    reactor: Any, clock: Clock, gate: Gate, resource: IResource, port: int, *, must: bool
) -> "Listening":
    """Binds at once. A port that is taken is fatal if `must`, and else swapped for a free one."""
    wrap = None
    if gate.tls:
        from bantou_tx.web.tls import Tls

        wrap = Tls(clock, gate.name, gate.tls).around
    try:
        return Listening(reactor, clock, gate, resource, _bind(gate.address, port), wrap)
    except OSError as error:
        taken = error.errno == errno.EADDRINUSE
        if taken and port and not must:
            return listen(reactor, clock, gate, resource, 0, must=True)
        cure = "stop the program that has it, or change" if taken else f"check {gate.name}.bind and"
        raise StartupError(
            f"cannot listen on {gate.bind} port {port}: {os.strerror(error.errno or 0)};"
            f" {cure} {gate.name}.port in the config"
        ) from error


def _bind(address: Address, port: int) -> list[socket.socket]:
    """The last socket is the one for local clients."""
    addresses = [address]
    if not (address.is_loopback or address.is_unspecified):
        # Our own user needs no token only on loopback, and the CLI and workers count on that.
        addresses.append(LOOPBACK)
    sockets = []
    with ExitStack() as unless_all_bind:
        for each in addresses:
            bound = socket.create_server(
                (str(each), port),
                family=socket.AF_INET if each.version == 4 else socket.AF_INET6,
                backlog=limits.MOST_CONNECTIONS,
                dualstack_ipv6=each.version == 6 and each.is_unspecified,
            )
            sockets.append(unless_all_bind.enter_context(bound))
            port = bound.getsockname()[1]
        unless_all_bind.pop_all()
    return sockets


class Listening(ServerFactory):
    """One port of the daemon, with the connections that are open on it."""

    noisy = False

    def __init__(
        self,
        reactor: Any,
        clock: Clock,
        gate: Gate,
        resource: IResource,
        sockets: list[socket.socket],
        wrap: Callable[[Channel], Any] | None = None,
    ) -> None:
        self._wrap = wrap
        self._reactor = reactor
        self._clock = clock
        self._gate = gate
        # It only finds resources. As a factory it would keep an access log and tick every second.
        self._site = Site(resource, reactor=reactor)
        self._local: set[_Connection] = set()
        self._remote: set[_Connection] = set()
        self._ports: list[Any] = []
        for bound in sockets:
            with bound:
                bound.setblocking(False)
                host, port = bound.getsockname()[:2]
                self._ports.append(reactor.adoptStreamPort(bound.fileno(), bound.family, self))
        address = LOOPBACK if ip_address(host).is_unspecified else ip_address(host)
        self.port: int = port
        self.url = f"http://{address if address.version == 4 else f'[{address}]'}:{port}"
        """For a client on this machine."""

    async def stop(self) -> None:
        """An answer that is already written still goes out. Other requests are cut off."""
        while self._ports:
            await self._ports.pop().stopListening()
        connections = [*self._local, *self._remote]
        for connection in connections:
            connection.transport.unregisterProducer()
            connection.transport.loseConnection()
        abort = self._reactor.callLater(FLUSH_SECONDS, self._abort_all)
        for connection in connections:
            await connection.closed
        timers.cancel(abort)

    def buildProtocol(self, addr: Any) -> Any:
        client = End(parse_address(addr.host), addr.port)
        # Other machines cannot crowd out this one's agents and operator.
        pool = self._local if client.address.is_loopback else self._remote
        if len(pool) >= limits.MOST_CONNECTIONS + MOST_BEING_REFUSED:
            return None
        channel = Channel(self._clock, self._gate, self._site, client)
        if len(pool) >= limits.MOST_CONNECTIONS:
            text = f"too many connections: the limit is {limits.MOST_CONNECTIONS}"
            channel.unwelcome = Rejection(503, "over_limit", text)
        return _Connection(self, self._wrap(channel) if self._wrap else channel, pool)

    def serve_sandbox(self, agent: str) -> Any:
        """The protocol for a connection from that agent's sandbox, which counts and closes it."""
        channel = Channel(self._clock, self._gate.only_for(agent), self._site, End(LOOPBACK, 0))
        return _Connection(self, channel, set())

    def _abort_all(self) -> None:
        for connection in [*self._local, *self._remote]:
            connection.transport.abortConnection()


class _Connection(ProtocolWrapper):
    """Counts a connection until it closes. A WebSocket replaces only the wrapped protocol."""

    transport: Any
    wrappedProtocol: Any

    def __init__(self, factory: Any, wrapped: Any, pool: set["_Connection"]) -> None:
        super().__init__(factory, wrapped)
        self.closed: Deferred[None] = Deferred()
        self._pool = pool

    def makeConnection(self, transport: Any) -> None:
        self.transport = transport
        self._pool.add(self)
        self.wrappedProtocol.makeConnection(transport)

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        try:
            self.wrappedProtocol.connectionLost(reason)
        finally:
            self._pool.remove(self)
            self.closed.callback(None)
