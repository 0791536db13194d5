"""What a sandbox may connect to."""

import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import NamedTuple
from urllib.parse import urlsplit

import psutil
from msgspec import Struct

Address = IPv4Address | IPv6Address

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
PROXY_PORT = 61080
_PROXIES = ("http_proxy", "https_proxy", "all_proxy")

# `is_private` would also take the ranges that VPNs and mirrors use to stand in for the internet.
_PRIVATE = [
    ip_network(each)
    for each in (
        *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "192.0.0.0/24"),
        *("224.0.0.0/3", "fc00::/7", "fec0::/10", "ff00::/8", "64:ff9b:1::/48"),
        # Azure serves a machine's own settings here.
        "168.63.129.16/32",
    )
]
_WRAPPING_IPV4 = (ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96"))


class Target(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @classmethod
    def of(cls, url: str) -> "Target":
        """Raises ValueError."""
        parts = urlsplit(url)
        if not parts.hostname:
            raise ValueError("it names no host")
        return cls(parts.hostname.rstrip("."), parts.port or {"https": 443}.get(parts.scheme, 80))

    def on_loopback(self) -> "Target | None":
        """The address to listen on, if it is one that the sandbox has for itself."""
        if self.host in ("localhost", "0.0.0.0"):
            return Target("127.0.0.1", self.port)
        with suppress(ValueError):
            return self if ip_address(self.host).is_loopback else None
        return None


class Network(Struct, frozen=True):
    ports: tuple[int, ...] = ()
    hosts: tuple[str, ...] = ()
    services: tuple[Target, ...] = ()
    """The model and MCP servers, which may be anywhere. A host here may be a pattern."""

    @property
    def forwarded(self) -> list[Target]:
        """The addresses of this machine that lead out of the sandbox's own loopback."""
        opened = (Target("127.0.0.1", port) for port in self.ports)
        return [*opened, *filter(None, (each.on_loopback() for each in self.services))]

    def objection_to_name(self, target: Target) -> str | None:
        """Asked before the name is looked up, since a lookup also tells the world something."""
        is_listed = any(fnmatchcase(target.host, each.lower()) for each in self.hosts)
        if is_listed or not self.hosts or self._is_service(target):
            return None
        return f'To allow it, add "{target.host}" to sandbox.hosts'

    def objection_to_addresses(self, target: Target, addresses: Sequence[Address]) -> str | None:
        """What would allow the connection, or None if it is allowed. It blocks."""
        if self._is_service(target):
            return None
        own, near = _interfaces()
        names = [each.lower() for each in self.hosts if each != "*"]
        for address in addresses:
            if address.is_loopback or address.is_unspecified or address in own:
                if target.port not in self.ports:
                    return f"That is this machine. To allow it, add {target.port} to sandbox.ports"
            elif address.is_link_local or any(address in each for each in (*_PRIVATE, *near)):
                # Whoever owns a name could point it at a cloud's metadata.
                name = str(address) if address.is_link_local else target.host
                if not any(fnmatchcase(name, each) for each in names):
                    beside = "" if self.hosts else ', with "*" for the internet'
                    return f'That is private. To allow it, add "{name}" to sandbox.hosts{beside}'
        return None

    def _is_service(self, target: Target) -> bool:
        return any(
            port == target.port and fnmatchcase(target.host, host) for host, port in self.services
        )


def addresses_of(target: Target) -> list[Address]:
    """It blocks. IPv4 comes first, since a broken route to IPv6 is common and slow to show."""
    try:
        found = socket.getaddrinfo(*target, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    addresses = dict.fromkeys(_unwrapped(str(each[4][0])) for each in found)
    return sorted(addresses, key=lambda address: address.version)


def is_this_machine(address: Address) -> bool:
    return address.is_loopback or address.is_unspecified or address in _interfaces()[0]


def is_nearby(target: Target) -> bool:
    """Whether it is this machine, on one of its networks, or private. It blocks."""
    networks = (*_PRIVATE, *_interfaces()[1])
    return any(
        each.is_loopback or each.is_link_local or any(each in one for one in networks)
        for each in addresses_of(target.on_loopback() or target)
    )


def without_proxy_on_loopback(env: Mapping[str, str]) -> dict[str, str]:
    """The variables that keep a proxy, if there is one, out of calls to this machine."""
    if not any(env.get(name) for name in env if name.lower() in _PROXIES):
        return {}
    named = (env.get("no_proxy") or env.get("NO_PROXY") or "").replace(" ", ",").split(",")
    hosts = (
        "*" if "*" in named else ",".join(filter(None, dict.fromkeys([*named, *LOOPBACK_NAMES])))
    )
    return {"NO_PROXY": hosts, "no_proxy": hosts}


def _unwrapped(text: str) -> Address:
    address = ip_address(text.partition("%")[0])
    is_ipv4 = any(address in each for each in _WRAPPING_IPV4)
    return IPv4Address(int(address) & 0xFFFFFFFF) if is_ipv4 else address


def _interfaces() -> tuple[set[Address], list[IPv4Network | IPv6Network]]:
    """This machine's addresses and their networks: a LAN's may be public, as most IPv6 is."""
    own, near = set(), []
    for entries in psutil.net_if_addrs().values():
        for entry in entries:
            if entry.family in (socket.AF_INET, socket.AF_INET6):
                own.add(address := _unwrapped(entry.address))
                if entry.netmask:
                    length = int(ip_address(entry.netmask)).bit_count()
                    near.append(ip_network((address, length), strict=False))
    return own, near
