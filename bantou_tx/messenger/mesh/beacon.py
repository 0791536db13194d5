"""Finds brokers on the LAN by the signed datagrams of agent-messenger 0.11.

A datagram can be replayed from any address, so all that it yields is an address worth trying.
"""

import hmac
import secrets
from collections.abc import Callable
from contextlib import suppress
from ipaddress import IPv4Address
from typing import Any

import msgspec
from msgspec import Struct
from twisted.internet.protocol import DatagramProtocol
from twisted.logger import Logger

from bantou_tx import times
from bantou_tx.agents.guards.alarms import WatchedRoutine
from bantou_tx.messenger import discovery
from bantou_tx.messenger.discovery import TAG, Source
from bantou_tx.messenger.mesh import shapes
from bantou_tx.messenger.mesh.link import ThisBroker

EVERY = 10 * times.SECOND
VALID_FOR = 60 * times.SECOND

log = Logger()


class Sighting(Struct, frozen=True):
    id: str
    ip: str
    port: int
    tls: bool

    @property
    def url(self) -> str:
        host = f"[{self.ip}]" if ":" in self.ip else self.ip
        return f"{'https' if self.tls else 'http'}://{host}:{self.port}"


class _Signed(Struct):
    id: shapes.Id
    port: shapes.Port
    mac: str
    ts: int = 0
    tls: bool = False


def mac(token: str, stamp: str | int, broker_id: str, port: int) -> str:
    text = f"am-mesh/1|{stamp}|{broker_id}|{port}"
    return hmac.digest(token.encode(), text.encode(), "sha256").hex()[:32]


class Beacon(DatagramProtocol):
    """Announces this broker and hears others. It has its own port, as the usual one is shared."""

    noisy = False
    transport: Any

    def __init__(self, local: ThisBroker, token: str, found: Callable[[Sighting], None]) -> None:
        self._local = local
        self._token = token
        self._found = found
        self._nonce = secrets.token_hex(16)
        self._routine = WatchedRoutine(
            local.clock, local.store, "the mesh's announcement", self._announce, "mesh"
        )
        self._has_met_namesake = False

    def start(self, reactor: Any, bind: IPv4Address, udp_port: int) -> None:
        self._bind, self._udp_port = bind, udp_port
        reactor.listenUDP(0, self, str(bind)).setBroadcastAllowed(True)
        self._routine.wake()

    async def stop(self) -> None:
        await self._routine.stop()
        if self.transport and (closing := self.transport.stopListening()):
            await closing

    def credentials(self, nonce: object) -> dict[str, object]:
        """The fields that the mesh adds to the answer to a probe."""
        local = self._local
        if not isinstance(nonce, str):
            return {"mesh": True}
        return {"mesh": True, "mac": mac(self._token, nonce, local.id, local.port)}

    def hear(self, datagram: dict[str, Any], ip: str) -> None:
        signed = msgspec.convert(datagram, _Signed)
        is_fresh = abs(times.now(self._local.clock) - signed.ts) <= VALID_FOR
        is_announcement = datagram.get(TAG) == "announce" and is_fresh
        stamp = signed.ts if is_announcement else self._nonce
        expected = mac(self._token, stamp, signed.id, signed.port)
        if not hmac.compare_digest(signed.mac.encode(), expected.encode()):
            return
        if signed.id != self._local.id:
            self._found(Sighting(signed.id, ip, signed.port, signed.tls))
        elif not (self._has_met_namesake or self._is_us(ip, signed.port)):
            self._has_met_namesake = True
            log.warn(
                "mesh: the broker at {ip} also calls itself {id};"
                " unless the two share a store, give each its own broker.id",
                ip=ip,
                id=signed.id,
            )

    def datagramReceived(self, datagram: bytes, addr: Source) -> None:
        with suppress(*discovery.NOISE):
            self.hear(msgspec.json.decode(datagram, type=dict), addr[0])

    def _is_us(self, ip: str, port: int) -> bool:
        return port == self._local.port and any(str(own.ip) == ip for own in discovery.interfaces())

    async def _announce(self) -> int:
        """A probe finds those whose clocks are too far from ours for an announcement."""
        local, now = self._local, times.now(self._local.clock)
        self._nonce = secrets.token_hex(16)
        announcement = {
            TAG: "announce",
            **discovery.introduction(local.id, local.port, local.tls),
            "mesh": True,
            "ts": now,
            "mac": mac(self._token, now, local.id, local.port),
        }
        for network in self._networks():
            for datagram in (announcement, {TAG: "probe", "n": self._nonce}):
                # An interface may be down.
                with suppress(OSError):
                    self.transport.write(msgspec.json.encode(datagram), (network, self._udp_port))
        return now + EVERY

    def _networks(self) -> set[str]:
        """The broadcast address of each network that the broker listens on."""
        return {
            str(own.network.broadcast_address)
            for own in discovery.interfaces()
            if self._bind in (own.ip, discovery.EVERYWHERE)
            and not own.is_loopback
            and own.network.num_addresses > 2
        }
