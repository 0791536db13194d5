"""Joins a connection from a sandbox to one that the daemon makes for it."""

from collections.abc import Iterable
from typing import Any

from twisted.internet.defer import Deferred
from twisted.internet.endpoints import TCP4ClientEndpoint, TCP6ClientEndpoint, connectProtocol
from twisted.internet.error import ConnectError
from twisted.internet.protocol import Protocol, connectionDone
from twisted.python.failure import Failure

from bantou_tx.sandbox.network import Target

CONNECT_SECONDS = 15


class End(Protocol):
    """What it receives goes to `other`, no faster than that takes it."""

    transport: Any

    def __init__(self) -> None:
        self.other: End | None = None
        self.is_closed = False

    def connectionMade(self) -> None:
        self.transport.setTcpNoDelay(True)

    def join(self, other: "End") -> None:
        for one, two in ((self, other), (other, self)):
            one.other = two
            if one.is_closed:
                two.transport.loseConnection()
            elif not two.is_closed:
                one.transport.registerProducer(two.transport, True)

    def dataReceived(self, data: bytes) -> None:
        if self.other:
            self.other.transport.write(data)

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        self.is_closed = True
        if self.other:
            self.other.transport.unregisterProducer()
            self.other.transport.loseConnection()


class Forwarded(End):
    """Leads to the same port of this machine."""

    def __init__(self, reactor: Any, target: Target) -> None:
        super().__init__()
        self._reactor = reactor
        self._target = target

    def connectionMade(self) -> None:
        super().connectionMade()
        self.transport.pauseProducing()
        Deferred.fromCoroutine(self._connect())

    async def _connect(self) -> None:
        # A server on `localhost` may listen on either.
        hosts = dict.fromkeys([self._target.host, "::1"])
        try:
            await connect(self._reactor, hosts, self._target.port, far := End())
        except ConnectError:
            self.transport.abortConnection()
        else:
            self.join(far)
            self.transport.resumeProducing()


async def connect(reactor: Any, addresses: Iterable[object], port: int, end: Protocol) -> None:
    """To the first address that answers. Raises ConnectError."""
    failure = ConnectError(string="the name has no address")
    for address in map(str, addresses):
        kind = TCP6ClientEndpoint if ":" in address else TCP4ClientEndpoint
        try:
            await connectProtocol(kind(reactor, address, port, CONNECT_SECONDS), end)
        except ConnectError as error:
            failure = error
        else:
            return
    raise failure
