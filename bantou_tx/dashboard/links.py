"""Links that sign one browser in, once."""

import hashlib
import secrets
import socket
from ipaddress import ip_address

import psutil
from twisted.internet.threads import deferToThread

from bantou_tx.config.live import LiveConfig
from bantou_tx.operations.declare import OPERATOR, Caller, Params, Result, operation
from bantou_tx.store import Store, Transaction, facts
from bantou_tx.times import MINUTE

LIFETIME = 5 * MINUTE
MOST_UNUSED = 20
FACT = "dashboard.links"


class Link(Result):
    path: str
    """What follows the dashboard's address."""
    expires_at: int
    addresses: list[str]
    """Where other devices can reach the RPC port. None, if it is bound to loopback."""
    scheme: str
    """What they must speak there: `http` or `https`."""


@operation("dashboard.link", callers=OPERATOR)
async def link(store: Store, config: LiveConfig, caller: Caller, params: Params) -> Link:
    """A link that signs one browser in, if it is opened within five minutes."""
    code = secrets.token_urlsafe(16)
    expires_at = await store.write(_remember, code)
    addresses = await deferToThread(reachable_at, config.current.rpc.bind)
    scheme = "https" if config.current.rpc.tls else "http"
    # A browser sends a fragment to no server, and puts it in no Referer.
    path = f"/login#code={code}"
    return Link(path=path, expires_at=expires_at, addresses=addresses, scheme=scheme)


def redeem(tx: Transaction, code: str) -> bool:
    unused = _unused(tx)
    if unused.pop(_digest(code), None) is None:
        return False
    facts.put(tx, FACT, unused)
    return True


def _remember(tx: Transaction, code: str) -> int:
    unused = _unused(tx) | {_digest(code): tx.now + LIFETIME}
    facts.put(tx, FACT, dict(list(unused.items())[-MOST_UNUSED:]))
    return tx.now + LIFETIME


def _unused(tx: Transaction) -> dict[str, int]:
    return {key: expiry for key, expiry in facts.get(tx, FACT, {}).items() if expiry > tx.now}


def _digest(code: str) -> str:
    return hashlib.sha256(code.encode()).hexdigest()


def reachable_at(bind: str) -> list[str]:
    """Blocks. A home network's address comes before those of containers and VPNs."""
    found = socket.getaddrinfo(bind.strip("[]"), None, type=socket.SOCK_STREAM)
    addresses = {ip_address(entry[4][0]) for entry in found}
    if any(address.is_unspecified for address in addresses):
        up = {name for name, stats in psutil.net_if_stats().items() if stats.isup}
        addresses = {
            ip_address(entry.address)
            for name, entries in psutil.net_if_addrs().items()
            for entry in entries
            if name in up and entry.family == socket.AF_INET
        }
    usable = [str(each) for each in addresses if not (each.is_loopback or each.is_link_local)]
    return sorted(usable, key=lambda text: (not text.startswith("192.168."), ":" in text, text))
