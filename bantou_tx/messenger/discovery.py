"""Answers the UDP probes by which clients find a broker.

A client connects to the address that the answer came from. So each answer leaves from a socket
that is bound to an address at which that client can reach HTTP, whichever socket heard the probe.
"""

import socket
from collections.abc import Callable
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Interface
from typing import Any, Protocol

import msgspec
import psutil
from twisted.internet import address
from twisted.internet.defer import Deferred, gatherResults, maybeDeferred
from twisted.internet.error import CannotListenError
from twisted.internet.protocol import DatagramProtocol
from twisted.logger import Logger

from bantou_tx.messenger import wire

TAG = "agent-messenger"
EVERYWHERE = IPv4Address("0.0.0.0")
LOOPBACK = IPv4Address("127.0.0.1")

Source = tuple[str, int]

NOISE = (msgspec.MsgspecError, UnicodeError, RecursionError, OSError)
"""Neither garbage nor a source that cannot be answered is worth a line in the log."""

log = Logger()


class MeshListener(Protocol):
    def credentials(self, nonce: object) -> dict[str, object]: ...
    def hear(self, datagram: dict[str, Any], ip: str) -> None: ...


def introduction(broker_id: str, port: int, tls: bool) -> dict[str, object]:
    return {"id": broker_id, "port": port, "version": wire.VERSION} | ({"tls": True} if tls else {})


def listen(
    reactor: Any,
    broker_id: str,
    http_bind: str,
    http_port: int,
    udp_port: int,
    admits: Callable[[str], bool] = lambda source: True,
    tls: bool = False,
    mesh: MeshListener | None = None,
) -> "Port | None":
    """Returns None, and logs why, if it cannot listen. `admits` says whom HTTP would let in."""
    answer = {TAG: "broker", **introduction(broker_id, http_port, tls)}
    try:
        bind = EVERYWHERE if http_bind == "::" else IPv4Address(socket.gethostbyname(http_bind))
        port = Port(answer, bind, admits, mesh)
        port.open(reactor, udp_port)
    except socket.gaierror:
        why = f"it needs an IPv4 address, and broker.bind is {http_bind}"
    except CannotListenError as error:
        why = f"UDP port {udp_port} cannot be had ({error.socketError}); see broker.discoveryPort"
        port.stopListening()
    else:
        return port
    log.warn("discovery is off: {why}. Clients must be given the broker's address", why=why)
    return None


class Port:
    """One UDP port number, with a socket for each address that an answer may have to come from."""

    def __init__(
        self,
        answer: dict[str, object],
        bind: IPv4Address,
        admits: Callable[[str], bool],
        mesh: MeshListener | None,
    ) -> None:
        self._mesh = mesh
        self._answer = answer
        self._bind = bind
        self._loopback = bind if bind.is_loopback else LOOPBACK
        self._admits = admits
        self._sockets: dict[IPv4Address, Any] = {}

    def open(self, reactor: Any, number: int) -> None:
        # Only a socket that is bound to no address hears broadcasts.
        for ip in dict.fromkeys([EVERYWHERE, self._bind, self._loopback]):
            # Only this call lets sockets share a port, as those of several brokers also must.
            self._sockets[ip] = reactor.listenMulticast(
                number, _Probes(self, ip), str(ip), listenMultiple=True
            )
            number = self.getHost().port

    def getHost(self) -> address.IPv4Address:
        host: address.IPv4Address = self._sockets[EVERYWHERE].getHost()
        return host

    def stopListening(self) -> Deferred[list[Any]]:
        return gatherResults([maybeDeferred(each.stopListening) for each in self._sockets.values()])

    def hear(self, datagram: dict[str, Any], source: Source, heard_at: IPv4Address) -> None:
        if datagram.get(TAG) == "announce" and self._mesh:
            self._mesh.hear(datagram, source[0])
        if datagram.get(TAG) != "probe":
            return
        answer = self._answer | (self._mesh.credentials(datagram.get("n")) if self._mesh else {})
        # Other brokers can speak TLS, but the messenger's clients cannot.
        is_usable = "mac" in answer or "tls" not in answer
        if reply_from := self._reply_address(IPv4Address(source[0]), heard_at, is_usable):
            self._sockets[reply_from].write(msgspec.json.encode(answer), source)

    def _reply_address(
        self, source: IPv4Address, heard_at: IPv4Address, is_usable: bool
    ) -> IPv4Address | None:
        if source.is_loopback:
            return self._loopback
        ours = interfaces()
        reaches = heard_at == self._bind or any(
            own.ip == self._bind and source in own.network for own in ours
        )
        if reaches and is_usable and not self._bind.is_loopback and self._admits(str(source)):
            return self._bind
        # A broadcast from this machine carries its LAN address.
        return self._loopback if any(own.ip == source for own in ours) else None


class _Probes(DatagramProtocol):
    """Passes what one socket hears to its port."""

    noisy = False

    def __init__(self, port: Port, ip: IPv4Address) -> None:
        self._port = port
        self._ip = ip

    def datagramReceived(self, datagram: bytes, addr: Source) -> None:
        with suppress(*NOISE):
            self._port.hear(msgspec.json.decode(datagram, type=dict), addr, self._ip)


def interfaces() -> list[IPv4Interface]:
    """Asked afresh each time, since a laptop changes networks."""
    return [
        IPv4Interface(f"{entry.address}/{entry.netmask or 32}")
        for entries in psutil.net_if_addrs().values()
        for entry in entries
        if entry.family == socket.AF_INET
    ]
