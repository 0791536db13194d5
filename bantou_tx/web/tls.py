"""TLS on a listener. Only a daemon that has a certificate imports this.

The same port still speaks plain HTTP to loopback, where the URLs of agents and workers point.
"""

from pathlib import Path
from typing import Any

from OpenSSL import SSL
from twisted.internet.interfaces import IOpenSSLServerConnectionCreator
from twisted.internet.protocol import Factory, Protocol, connectionDone
from twisted.protocols.tls import TLSMemoryBIOFactory, TLSMemoryBIOProtocol
from twisted.python.failure import Failure
from zope.interface import implementer

from bantou_tx.concurrency import timers
from bantou_tx.config import schema
from bantou_tx.errors import StartupError
from bantou_tx.web import limits
from bantou_tx.web.channel import Channel
from bantou_tx.web.errors import Rejection

HANDSHAKE = b"\x16"


@implementer(IOpenSSLServerConnectionCreator)
class Tls:
    def __init__(self, clock: Any, section: str, files: schema.TlsConfig) -> None:
        self.clock = clock
        self._context = context = SSL.Context(SSL.TLS_SERVER_METHOD)
        context.set_min_proto_version(SSL.TLS1_2_VERSION)
        # Otherwise OpenSSL would ask at the terminal.
        context.set_passwd_cb(lambda *_: b"")
        for key, load, wanted in (
            ("cert", context.use_certificate_chain_file, "a PEM certificate"),
            ("key", context.use_privatekey_file, "that certificate's key, in PEM, unencrypted"),
        ):
            path = getattr(files, key)
            try:
                Path(path).read_bytes()
                load(path)
                if key == "key":
                    context.check_privatekey()
            except (OSError, SSL.Error) as error:
                why = getattr(error, "strerror", f"it is not {wanted}")
                raise StartupError(f"{section}.tls.{key}: cannot use {path}: {why}") from None
        self.factory = TLSMemoryBIOFactory(self, False, Factory(), clock)  # type: ignore[arg-type]

    def serverConnectionForTLS(self, protocol: Any) -> SSL.Connection:
        return SSL.Connection(self._context, None)

    def around(self, channel: Channel) -> "Doorway":
        return Doorway(self, channel)


class Doorway(Protocol):
    """Stands in for a channel until the first byte shows what the client speaks."""

    transport: Any

    def __init__(self, tls: Tls, channel: Channel) -> None:
        self.client = channel.client
        self.unwelcome: Rejection | None = None
        self._tls = tls
        self._channel = channel

    def connectionMade(self) -> None:
        seconds = limits.LINGER_SECONDS if self.unwelcome else limits.REQUEST_SECONDS
        self._deadline = self._tls.clock.callLater(seconds, self.transport.abortConnection)

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        timers.cancel(self._deadline)

    def dataReceived(self, data: bytes) -> None:
        self._deadline.cancel()
        self._channel.unwelcome = self.unwelcome
        protocol: Any = self._channel
        if data.startswith(HANDSHAKE):
            protocol = TLSMemoryBIOProtocol(self._tls.factory, protocol)
        elif not self.client.address.is_loopback:
            protocol.unwelcome = Rejection(
                400, "tls_required", "this port speaks TLS: use https://"
            )
        self.transport.protocol = protocol
        protocol.makeConnection(self.transport)
        protocol.dataReceived(data)
