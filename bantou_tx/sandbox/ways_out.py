"""Serves the sockets that one sandbox's launcher opens on its loopback and sends to the daemon."""

import os
import socket
from collections.abc import Callable, Mapping
from typing import Any

from twisted.internet.interfaces import IFileDescriptorReceiver
from twisted.internet.protocol import Factory, Protocol
from twisted.protocols.policies import WrappingFactory
from zope.interface import implementer

from bantou_tx.sandbox.network import Target

MOST_CONNECTIONS = 512

Serve = Callable[[], Protocol]


@implementer(IFileDescriptorReceiver)
class WaysOut(Protocol):
    """The launcher must get `descriptor`, and then listen on each of the addresses."""

    transport: Any

    def __init__(self, reactor: Any, served: Mapping[Target, Serve]) -> None:
        self._reactor = reactor
        self._unopened = dict(served)
        self._ports: list[Any] = []
        self._connections = _Connections()
        ours, self._theirs = socket.socketpair()
        self.descriptor = self._theirs.fileno()
        with ours:
            ours.setblocking(False)
            reactor.adoptStreamConnection(ours.fileno(), ours.family, _Serving(lambda: self))

    def fileDescriptorReceived(self, descriptor: int) -> None:
        # They come in order, and before the agent's own code has started.
        target = next(iter(self._unopened))
        serve, connections = self._unopened.pop(target), self._connections
        os.set_blocking(descriptor, False)
        family = socket.AF_INET6 if ":" in target.host else socket.AF_INET
        factory = _Serving(lambda: connections.admit(serve))
        self._ports.append(self._reactor.adoptStreamPort(descriptor, family, factory))
        os.close(descriptor)
        if not self._unopened:
            self.transport.loseConnection()

    def close(self) -> None:
        self._theirs.close()
        self.transport.loseConnection()
        for port in self._ports:
            port.stopListening()
        for connection in list(self._connections.protocols):
            connection.transport.abortConnection()


class _Serving(Factory):
    noisy = False

    def __init__(self, serve: Callable[[], Protocol | None]) -> None:
        self._serve = serve

    def buildProtocol(self, addr: Any) -> Protocol | None:
        return self._serve()


class _Connections(WrappingFactory):
    """Those of one sandbox, which must not use up the daemon's descriptors."""

    def __init__(self) -> None:
        super().__init__(None)  # type: ignore[no-untyped-call]

    def admit(self, serve: Serve) -> Protocol | None:
        return self.protocol(self, serve()) if len(self.protocols) < MOST_CONNECTIONS else None
