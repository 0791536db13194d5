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
    """A listener's certificate and key, loaded once for all its connections."""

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

    def around(self, channel: Channel) -> "TlsDetector":
        return TlsDetector(self, channel)


class TlsDetector(Protocol):
    """Puts TLS before a channel if the connection's first byte begins a handshake."""

    transport: Any

    def __init__(self, tls: Tls, channel: Channel) -> None:
        self._tls = tls
        self._channel = channel
        self._chosen: Any = None

    def connectionMade(self) -> None:
        seconds = limits.LINGER_SECONDS if self._channel.unwelcome else limits.REQUEST_SECONDS
        self._deadline = self._tls.clock.callLater(seconds, self.transport.abortConnection)

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        timers.cancel(self._deadline)
        if self._chosen:
            self._chosen.connectionLost(reason)

    def dataReceived(self, data: bytes) -> None:
        if not self._chosen:
            self._deadline.cancel()
            self._chosen = channel = self._channel
            if data.startswith(HANDSHAKE):
                self._chosen = TLSMemoryBIOProtocol(self._tls.factory, channel)
            elif not channel.client.address.is_loopback:
                text = "this port speaks TLS: use https://"
                channel.unwelcome = Rejection(400, "tls_required", text)
            self._chosen.makeConnection(self.transport)
        self._chosen.dataReceived(data)
