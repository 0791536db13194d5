"""Answers the UDP probes by which clients find a broker.

A client connects to the address that the answer came from. So each answer leaves from a socket
that is bound to an address at which that client can reach HTTP, whichever socket heard the probe.
"""

import socket
from collections.abc import Callable
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Interface
from typing import Any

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

log = Logger()


def listen(
    reactor: Any,
    broker_id: str,
    http_bind: str,
    http_port: int,
    udp_port: int,
    admits: Callable[[str], bool] = lambda source: True,
) -> "Port | None":
    """`admits` says whether HTTP has a way in for an address. None means that it logged why not."""
    answer = {TAG: "broker", "id": broker_id, "port": http_port, "version": wire.VERSION}
    try:
        bind = EVERYWHERE if http_bind == "::" else IPv4Address(socket.gethostbyname(http_bind))
        port = Port(msgspec.json.encode(answer), bind, admits)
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

    def __init__(self, answer: bytes, bind: IPv4Address, admits: Callable[[str], bool]) -> None:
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

    def answer(self, source: Source, heard_at: IPv4Address) -> None:
        if way_in := self._way_in(IPv4Address(source[0]), heard_at):
            self._sockets[way_in].write(self._answer, source)

    def _way_in(self, source: IPv4Address, heard_at: IPv4Address) -> IPv4Address | None:
        if source.is_loopback:
            return self._loopback
        interfaces = _interfaces()
        reaches = heard_at == self._bind or any(
            own.ip == self._bind and source in own.network for own in interfaces
        )
        if reaches and not self._bind.is_loopback and self._admits(str(source)):
            return self._bind
        # A broadcast from this machine carries its LAN address.
        return self._loopback if any(own.ip == source for own in interfaces) else None


class _Probes(DatagramProtocol):
    noisy = False

    def __init__(self, port: Port, ip: IPv4Address) -> None:
        self._port = port
        self._ip = ip

    def datagramReceived(self, datagram: bytes, addr: Source) -> None:
        # Neither garbage nor a source that cannot be answered is worth a line in the log.
        with suppress(msgspec.MsgspecError, UnicodeError, RecursionError, OSError):
            if msgspec.json.decode(datagram, type=dict).get(TAG) == "probe":
                self._port.answer(addr, self._ip)


def _interfaces() -> list[IPv4Interface]:
    """Asked afresh each time, since a laptop changes networks."""
    return [
        IPv4Interface(f"{entry.address}/{entry.netmask or 32}")
        for entries in psutil.net_if_addrs().values()
        for entry in entries
        if entry.family == socket.AF_INET
    ]
