"""The one rule for who gets in. It sees a request's headers, never its body."""

import hmac
import re
import socket
from collections.abc import Callable, Sequence
from copy import copy
from fnmatch import fnmatchcase
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import NamedTuple
from urllib.parse import quote, unquote

from twisted.web.http_headers import Headers
from twisted.web.server import Request

from bantou_tx.config.schema import ListenerConfig
from bantou_tx.errors import StartupError
from bantou_tx.text import phrases
from bantou_tx.web.errors import Rejection
from bantou_tx.web.owner import Address, parse_address

AGENT_PATH = re.compile(rb"/as/([^/?]*)/?(.*)")
HOST = re.compile(rb"(?:\[([0-9a-f:.]{2,45})\]|((?:[\w-]{1,63}\.)*[\w-]{1,63})\.?)(?::\d{1,5})?")
FORWARDING_HEADER = re.compile(
    rb"Forwarded|Via|X-Forwarded-.*|X-Original-.*|Tailscale-.*|.*-(Real|Client|Connecting)-Ip",
    re.IGNORECASE,
)

Lifeline = Callable[[Callable[[], None]], Callable[[], None]]
"""Calls what it is given once a caller's right to be in ends, unless its result is called first."""


class Admission(NamedTuple):
    target: bytes
    """The path and query, without an agent's prefix."""
    agent: str | None = None
    only_if_ours: bool = False
    """The caller gets in only if the connection belongs to our own OS user."""


def agent_credential(token: str, name: str) -> str:
    """What follows `/as/` in an agent's URL. It does not reveal the token."""
    seal = hmac.digest(token.encode(), b"agent:" + name.encode(), "sha256")
    return f"{quote(name, safe='')}.{seal[:16].hex()}"


def agent_of(request: Request) -> str | None:
    """The agent whose URL the request came to. The operator has no name."""
    name: str | None = request.agent  # type: ignore[attr-defined]
    return name


class Gate:
    """Decides who may use one listener."""

    def __init__(
        self,
        name: str,
        listener: ListenerConfig,
        token: str,
        *,
        token_required: bool = False,
        open_routes: Sequence[str] = (),
        agent_paths: bool = False,
        has_cookie: Callable[[Headers], bool] | None = None,
        is_signed: Callable[[bytes, bytes, Headers], bool] = lambda *request: False,
    ) -> None:
        """`name` is the config's section. An open route reads like `POST /hooks/*`."""
        self.name = name
        self.bind = listener.bind
        self.address = _resolve(name, listener.bind)
        self._token = token
        self._only_agent: str | None = None
        self._token_required = token_required
        self._has_cookie = has_cookie
        self._is_signed = is_signed
        self.tls = listener.tls
        self._open_routes = [route.encode() for route in open_routes]
        self._agent_paths = agent_paths and bool(token)
        self._allowed = [_network(name, entry) for entry in listener.allow]
        machine = socket.gethostname()
        short = machine.partition(".")[0]
        names = (machine, short, f"{short}.local", listener.bind, *listener.hosts)
        self._names = {name.lower().rstrip(".") for name in names}
        # The broker's clients can know only a token that the config sets.
        has_token = token_required if name == "broker" else bool(token)
        self.warning = not (self.address.is_loopback or has_token or self._allowed)
        """Whether the listener faces the LAN but lets nobody there in."""
        self.advice = self._advice_for("192.168.1.0/24")
        """The config line that lets other machines in."""

    def only_for(self, agent: str) -> "Gate":
        """For the connections from that agent's sandbox, where no other way in counts."""
        gate = copy(self)
        gate._only_agent = agent
        return gate

    def admits_address(self, ip: str) -> bool:
        """Whether a client at this address can reach the port and has some way in."""
        peer = parse_address(ip)
        if self.address.is_loopback and not peer.is_loopback:
            return False
        return peer.is_loopback or self._token_required or self._allows(peer)

    def admit(self, method: bytes, target: bytes, headers: Headers, peer: Address) -> Admission:
        """Raises a Rejection for anyone who may not come in."""
        host = b",".join(headers.getRawHeaders(b"host", [])).lower()
        host_name = _name_in(host)
        for origin in headers.getRawHeaders(b"origin", []):
            if origin.lower() not in (b"http://" + host, b"https://" + host):
                text = "a page from another site may not call this port: Origin must equal Host"
                raise Rejection(403, "foreign_origin", text)
        if self._agent_paths and (path := AGENT_PATH.fullmatch(target)):
            agent = self._agent_with(path[1])
            if self._only_agent in (None, agent):
                return Admission(b"/" + path[2], agent)
        if self._only_agent:
            text = (
                f"unauthorized: from this sandbox only {self._only_agent} gets in, by $WANMAN_URL"
            )
            raise Rejection(401, "unauthorized", text)
        if self._has_token(headers) or self._is_open(method, target):
            return Admission(target)
        if self._has_cookie and self._has_cookie(headers):
            return Admission(target)
        if self._token_required:
            if self._is_signed(method, target, headers):
                return Admission(target)
            hint = f'send "Authorization: Bearer <{self.name}.token>"'
            raise Rejection(401, "unauthorized", "unauthorized", hint)
        if self._allows(peer):
            self._require_our_name(host_name)
            return Admission(target)
        if not peer.is_loopback:
            raise self.stranger(peer)
        self._require_direct(host_name, headers)
        return Admission(target, only_if_ours=True)

    def can_sign_in(self, method: bytes, target: bytes, headers: Headers) -> bool:
        """Whether a refused request is a browser's for the dashboard."""
        wants_page = b"text/html" in b",".join(headers.getRawHeaders(b"accept", []))
        return bool(self._has_cookie) and (method, target) == (b"GET", b"/") and wants_page

    def stranger(self, peer: Address) -> Rejection:
        advice = self._advice_for(str(peer))
        if self.warning:
            return Rejection(401, "unauthorized", phrases.open_bind(self.bind, advice))
        who = "another OS user" if peer.is_loopback else str(peer)
        text = f"unauthorized: {who} must send a token, unless the config has {advice}"
        return Rejection(401, "unauthorized", text)

    def _advice_for(self, network: str) -> str:
        return f'"{self.name}": {{"allow": ["{network}"]}}'

    def _has_token(self, headers: Headers) -> bool:
        sent = headers.getRawHeaders(b"authorization")
        if not (sent and self._token):
            return False
        return hmac.compare_digest(sent[0], b"Bearer " + self._token.encode())

    def _is_open(self, method: bytes, target: bytes) -> bool:
        # Messenger clients look at /health before they send their token.
        if self._token_required and method != b"POST":
            return True
        route = method + b" " + target.partition(b"?")[0]
        return any(fnmatchcase(route, pattern) for pattern in self._open_routes)

    def _allows(self, peer: Address) -> bool:
        return any(peer in network for network in self._allowed)

    def _agent_with(self, credential: bytes) -> str:
        name = unquote(credential.rpartition(b".")[0])
        if not hmac.compare_digest(credential, agent_credential(self._token, name).encode()):
            text = "unauthorized: this daemon did not issue the agent credential in the URL"
            raise Rejection(401, "bad_credential", text)
        return name

    def _require_our_name(self, host: str) -> None:
        """Another site can point its own name at our address, but it cannot own an address."""
        if host != "localhost" and host not in self._names and _literal(host) is None:
            line = f'"{self.name}": {{"hosts": ["{host}"]}}'
            text = f'Host "{host}" is not one of ours: send a token, or add {line} to the config'
            raise Rejection(403, "foreign_host", text)

    def _require_direct(self, host: str, headers: Headers) -> None:
        """A proxy or tunnel that runs as our user must not give its callers our access."""
        if not _is_loopback(host):
            text = f'Host "{host}" needs a token: without one, call 127.0.0.1 or localhost'
            raise Rejection(403, "foreign_host", text)
        for header, _ in headers.getAllRawHeaders():
            if _tells_of_a_proxy(header):
                text = f"unauthorized: a request through a proxy ({header.decode()}) needs a token"
                raise Rejection(401, "forwarded", text)


@lru_cache(256)
def _name_in(host: bytes) -> str:
    if match := HOST.fullmatch(host):
        return (match[1] or match[2]).decode()
    raise Rejection(400, "bad_request", "the request needs one Host header, as name[:port]")


@lru_cache(256)
def _literal(host: str) -> Address | None:
    try:
        return parse_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    address = _literal(host)
    return host == "localhost" if address is None else address.is_loopback


@lru_cache(256)
def _tells_of_a_proxy(header: bytes) -> bool:
    return bool(FORWARDING_HEADER.fullmatch(header))


def _resolve(section: str, bind: str) -> Address:
    """Blocks for a host name, but only while the daemon starts. IPv4 is preferred."""
    try:
        found = socket.getaddrinfo(bind.strip("[]"), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise StartupError(
            f'{section}.bind: "{bind}" is neither an address nor a known host name ({error})'
        ) from error
    return min((parse_address(str(entry[4][0])) for entry in found), key=lambda ip: ip.version)


def _network(section: str, entry: str) -> IPv4Network | IPv6Network:
    try:
        return ip_network(entry, strict=False)
    except ValueError as error:
        raise StartupError(
            f'{section}.allow: "{entry}" is not an address or a network such as 192.168.1.0/24'
        ) from error
