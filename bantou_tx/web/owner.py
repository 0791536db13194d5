"""Whether the far end of a loopback connection belongs to the daemon's own OS user."""

import os
import socket
import struct
import sys
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple

import psutil
from twisted.internet.defer import Deferred, succeed
from twisted.internet.threads import deferToThread

Address = IPv4Address | IPv6Address

# From linux/netlink.h, sock_diag.h and inet_diag.h.
NETLINK_SOCK_DIAG = 4
SOCK_DIAG_BY_FAMILY = 20
NLM_F_REQUEST = 1
TCP_LISTEN = 10
ALL = 0xFFFFFFFF
QUERY = struct.Struct("=IHH8x BBxxI 2s2s16s16s4xII")
ANSWER = struct.Struct("=4xH10x xBxx 48x 12xII")


class End(NamedTuple):
    address: Address
    port: int


def parse_address(text: str) -> Address:
    """A dual-stack socket shows an IPv4 client as `::ffff:a.b.c.d`."""
    address = ip_address(text)
    return getattr(address, "ipv4_mapped", None) or address


def is_ours(client: End, server: End) -> Deferred[bool]:
    if sys.platform == "linux":
        return succeed(uid_by_netlink(client, server) == os.geteuid())
    return deferToThread(held_by_our_process, client, server)


def uid_by_netlink(client: End, server: End) -> int | None:
    """Asks the kernel about this one socket, which takes microseconds."""
    query = QUERY.pack(
        *(QUERY.size, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST),
        socket.AF_INET if client.address.version == 4 else socket.AF_INET6,
        *(socket.IPPROTO_TCP, ALL),
        *(client.port.to_bytes(2), server.port.to_bytes(2)),
        *(client.address.packed, server.address.packed),
        *(ALL, ALL),
    )
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, NETLINK_SOCK_DIAG) as link:
            link.send(query)
            kind, state, uid, inode = ANSWER.unpack_from(link.recv(4096, socket.MSG_DONTWAIT))
    except (OSError, struct.error):
        return None
    # A socket that its owner has closed reports uid 0 with inode 0. One that is gone altogether
    # is answered for by whatever listens on its port.
    if kind != SOCK_DIAG_BY_FAMILY or inode == 0 or state == TCP_LISTEN:
        return None
    return int(uid)


def held_by_our_process(client: End, server: End) -> bool:
    """Looks through the user's processes, so it blocks. The newest is the likeliest."""
    for pid in reversed(psutil.pids()):
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.uids().effective != os.geteuid():
                continue
            for held in process.net_connections("tcp"):
                ends = [
                    (parse_address(end.ip), end.port) for end in (held.laddr, held.raddr) if end
                ]
                if ends == [client, server]:
                    return True
    return False
