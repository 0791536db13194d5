"""Opens a port, counts its connections, and closes them all again."""

# `untyped_calls_exclude` does not reach the methods that our classes inherit from Twisted.
# mypy: allow-untyped-calls

import errno
import os
import socket
from collections.abc import Callable
from contextlib import ExitStack
from ipaddress import ip_address
from typing import Any

from twisted.internet import tcp
from twisted.internet.defer import Deferred
from twisted.internet.protocol import ServerFactory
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
        self._ports = [_Port(bound, self, reactor) for bound in sockets]
        host, port = sockets[-1].getsockname()[:2]
        address = LOOPBACK if ip_address(host).is_unspecified else ip_address(host)
        self.port: int = port
        self.url = f"http://{address if address.version == 4 else f'[{address}]'}:{port}"
        """For a client on this machine."""

    async def stop(self) -> None:
        """An answer that is already written still goes out. Other requests are cut off."""
        ports, self._ports = self._ports, []
        for stopped in [port.stopListening() for port in ports]:
            await stopped
        connections = [*self._local, *self._remote]
        for connection in connections:
            connection.unregisterProducer()
            connection.loseConnection()
        abort = self._reactor.callLater(FLUSH_SECONDS, self._abort_all)
        for connection in connections:
            await connection.closed
        timers.cancel(abort)

    def buildProtocol(self, addr: Any) -> Any:
        client = End(parse_address(addr.host), addr.port)
        if len(self.pool_of(client)) >= limits.MOST_CONNECTIONS + MOST_BEING_REFUSED:
            return None
        channel = Channel(self._reactor, self._clock, self._gate, self._site, client)
        return self._wrap(channel) if self._wrap else channel

    def pool_of(self, client: End) -> set["_Connection"]:
        """Other machines cannot crowd out this one's agents and operator."""
        return self._local if client.address.is_loopback else self._remote

    def _abort_all(self) -> None:
        for connection in [*self._local, *self._remote]:
            connection.abortConnection()


class _Connection(tcp.Server):
    """Counts itself, since a WebSocket takes the connection away from its channel."""

    def __init__(self, sock: socket.socket, channel: Any, peer: Any, port: Any, *rest: Any):
        super().__init__(sock, channel, peer, port, *rest)
        self.closed: Deferred[None] = Deferred()
        self._pool = port.factory.pool_of(channel.client)
        self._pool.add(self)
        if len(self._pool) > limits.MOST_CONNECTIONS:
            text = f"too many connections: the limit is {limits.MOST_CONNECTIONS}"
            channel.unwelcome = Rejection(503, "over_limit", text)

    def connectionLost(self, reason: Failure) -> None:
        try:
            super().connectionLost(reason)
        finally:
            if self in self._pool:
                self._pool.remove(self)
                self.closed.callback(None)


class _Port(tcp.Port):
    """Serves a socket that is already bound, without the log lines of Twisted's own."""

    transport: Any = _Connection
    fileno: Any

    def __init__(self, bound: socket.socket, factory: Any, reactor: Any) -> None:
        host, port = bound.getsockname()[:2]
        super().__init__(port, factory, interface=host, reactor=reactor)
        bound.setblocking(False)
        # A spare descriptor lets Twisted shed connections, rather than spin, when none is left.
        tcp._reservedFD.reserve()
        self.socket, self.fileno = bound, bound.fileno
        self.connected, self.numberAccepts = True, 100
        factory.doStart()
        self.startReading()

    def _logConnectionLostMsg(self) -> None:
        pass
