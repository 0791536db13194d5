"""The HTTP proxy that is a sandbox's way out. It passes on to the user's own proxy, if any."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any
from urllib.parse import SplitResult, urlsplit

import h11
from twisted.internet.defer import Deferred
from twisted.internet.error import ConnectError
from twisted.internet.threads import deferToThread

from bantou_tx.sandbox import network, users_proxy
from bantou_tx.sandbox.network import Address, Target
from bantou_tx.sandbox.relay import End, connect

MOST_HEAD = 64 * 1024
_FOR_THE_PROXY = (b"connection", b"host", b"proxy-authorization", b"proxy-connection")


class Refused(Exception):
    """Its text says which key of the config would allow the connection."""


Admit = Callable[[Target, bool], Awaitable[list[Address]]]
"""Gives a target's addresses, or raises Refused. It is told if the user's proxy will connect."""


class Proxied(End):
    """Serves one request: a tunnel, or one exchange of plain HTTP."""

    def __init__(self, reactor: Any, admit: Admit, users_env: Mapping[str, str]) -> None:
        super().__init__()
        self._reactor = reactor
        self._admit = admit
        self._users_env = users_env
        self._reader = h11.Connection(h11.SERVER, MOST_HEAD)
        self._writer = h11.Connection(h11.CLIENT)
        self._is_tunnel = False

    def dataReceived(self, data: bytes) -> None:
        if self._is_tunnel:
            super().dataReceived(data)
        else:
            self._reader.receive_data(data)
            self._read()

    def _read(self) -> None:
        try:
            while (event := self._reader.next_event()) is not h11.NEED_DATA:
                if isinstance(event, h11.Request):
                    self.transport.pauseProducing()
                    Deferred.fromCoroutine(self._serve(event))
                    return
                if not isinstance(event, h11.Data | h11.EndOfMessage):
                    # A second request could name another host, which nobody has looked at.
                    self.transport.loseConnection()
                    return
                super().dataReceived(self._writer.send(event))
        except h11.ProtocolError as error:
            self._answer(400, f"bantou's proxy cannot read this request: {error}")

    async def _serve(self, request: h11.Request) -> None:
        is_tunnel, asked = request.method == b"CONNECT", request.target.decode()
        try:
            target = Target.of(f"https://{asked}" if is_tunnel else asked)
            named = users_proxy.named(
                self._users_env, target, "https" if is_tunnel else "http", "all"
            )
            upstream = users_proxy.parsed(named) if named else None
            addresses, port = await self._admit(target, upstream is not None), target.port
            if upstream:
                via = Target.of(upstream.geturl())
                addresses, port = await deferToThread(network.addresses_of, via), via.port
            far = _TunnelThroughProxy(self._open_tunnel) if is_tunnel and upstream else End()
            await connect(self._reactor, addresses, port, far)
            self.join(far)
            if upstream or not is_tunnel:
                far.transport.write(self._writer.send(_passed_on(request, target, upstream)))
        except Refused as refusal:
            self._answer(403, str(refusal))
        except (ConnectError, ValueError, h11.ProtocolError) as error:
            self._answer(502, f"bantou's proxy cannot reach {asked[:200]}: {error}")
        else:
            if not is_tunnel:
                self.transport.resumeProducing()
                self._read()
            elif not upstream:
                self.transport.write(b"HTTP/1.1 200 Connected\r\n\r\n")
                self._open_tunnel()

    def _open_tunnel(self) -> None:
        self._is_tunnel = True
        self.dataReceived(self._reader.trailing_data[0])
        self.transport.resumeProducing()

    def _answer(self, status: int, text: str) -> None:
        # Of a refused tunnel, most programs show only the status line.
        line = ascii(text)[1:-1].replace("\\'", "'")
        head = f"Content-Type: text/plain\r\nContent-Length: {len(line) + 1}\r\nConnection: close"
        self.transport.write(f"HTTP/1.1 {status} {line}\r\n{head}\r\n\r\n{line}\n".encode())
        self.transport.loseConnection()


class _TunnelThroughProxy(End):
    """Until the user's proxy agrees, it would take what the sandbox sends for new requests."""

    def __init__(self, on_agreement: Callable[[], None]) -> None:
        super().__init__()
        self._on_agreement = on_agreement
        self._start = b""

    def dataReceived(self, data: bytes) -> None:
        super().dataReceived(data)
        if len(self._start) < len(b"HTTP/1.1 2"):
            self._start = (self._start + data)[: len(b"HTTP/1.1 2")]
            if self._start.endswith(b" 2"):
                self._on_agreement()


def _passed_on(request: h11.Request, target: Target, upstream: SplitResult | None) -> h11.Request:
    headers = [
        each for each in request.headers.raw_items() if each[0].lower() not in _FOR_THE_PROXY
    ]
    host = dict(request.headers).get(b"host") or str(target).encode()
    if upstream:
        headers += users_proxy.login(upstream)
    # The target is spelled anew, so that the user's proxy reads it as we have.
    path = str(target)
    if request.method != b"CONNECT":
        headers.append((b"Connection", b"close"))
        url = urlsplit(request.target.decode())
        path = f"{url.path or '/'}{'?' * bool(url.query)}{url.query}"
        path = f"http://{str(target).removesuffix(':80')}{path}" if upstream else path
    return h11.Request(method=request.method, target=path, headers=[(b"Host", host), *headers])
