"""The way of an outgoing request: straight to its host, or through the user's proxy."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import SplitResult

import h11
from twisted.internet.defer import Deferred
from twisted.internet.endpoints import HostnameEndpoint, connectProtocol, wrapClientTLS
from twisted.internet.error import ConnectError, DNSLookupError
from twisted.internet.protocol import Protocol, connectionDone
from twisted.internet.ssl import optionsForClientTLS
from twisted.internet.threads import deferToThread
from twisted.python.failure import Failure
from twisted.web.client import URI, Agent, HTTPConnectionPool, ProxyAgent
from twisted.web.http_headers import Headers
from twisted.web.iweb import IAgent, IAgentEndpointFactory
from zope.interface import implementer

from bantou_tx.client import trust
from bantou_tx.concurrency import timers
from bantou_tx.sandbox import network, users_proxy
from bantou_tx.sandbox.network import Target

CONNECT_SECONDS = 30
LOOKUP_SECONDS = 2
"""Behind some proxies, a question about an outside name is never answered."""


class ProxyFailed(Exception):
    """Its text is for the operator, and has no password in it."""


@implementer(IAgent)
class Route:
    """Follows HTTPS_PROXY, HTTP_PROXY and NO_PROXY, except to this machine and its LAN."""

    def __init__(
        self,
        reactor: Any,
        environ: Mapping[str, str],
        roots: Any = None,
        name: str = "",
        connect_seconds: int = CONNECT_SECONDS,
        pool: HTTPConnectionPool | None = None,
    ) -> None:
        """`roots` replace the system's. A certificate must be for `name`, or else the host."""
        self._reactor, self._environ = reactor, environ
        self._roots, self._name = roots, name
        self._connect_seconds, self._pool = connect_seconds, pool

    def request(
        self, method: bytes, uri: bytes, headers: Headers | None = None, bodyProducer: Any = None
    ) -> Deferred[Any]:
        return Deferred.fromCoroutine(
            self._request(method, uri, headers or Headers(), bodyProducer)
        )

    async def _request(self, method: bytes, uri: bytes, headers: Headers, body: Any) -> Any:
        target, is_tls = Target.of(uri.decode()), uri.startswith(b"https:")
        proxy = await self._proxy_for(target, "https" if is_tls else "http")
        host, port = Target.of(proxy.geturl()) if proxy else target
        endpoint: Any = HostnameEndpoint(self._reactor, host, port, self._connect_seconds)
        if proxy:
            endpoint = _ToProxy(endpoint, proxy, target if is_tls else None)
        if is_tls:
            roots = self._roots or trust.root("")
            endpoint = wrapClientTLS(
                optionsForClientTLS(self._name or target.host, roots), endpoint
            )
        if proxy and not is_tls:
            headers = headers.copy()
            for name, value in users_proxy.login(proxy):
                headers.addRawHeader(name, value)
            agent = ProxyAgent(endpoint, self._reactor)
        else:
            agent = Agent.usingEndpointFactory(self._reactor, _Always(endpoint), self._pool)
        return await agent.request(method, uri, headers, body)

    async def _proxy_for(self, target: Target, scheme: str) -> SplitResult | None:
        if not (url := users_proxy.named(self._environ, target, scheme)):
            return None
        with suppress(timers.NoAnswer):
            looking = deferToThread(network.is_nearby, target)
            if await timers.within(self._reactor, LOOKUP_SECONDS, looking):
                return None
        try:
            return users_proxy.parsed(url)
        except ValueError as error:
            raise ProxyFailed(f"bantou cannot use {scheme.upper()}_PROXY: {error}") from None


@implementer(IAgentEndpointFactory)
class _Always:
    def __init__(self, endpoint: Any) -> None:
        self._endpoint = endpoint

    def endpointForURI(self, uri: URI) -> Any:
        return self._endpoint


class _ToProxy:
    """An endpoint at the proxy or, with `beyond`, at the far end of a tunnel through it."""

    def __init__(self, endpoint: Any, proxy: SplitResult, beyond: Target | None) -> None:
        self._endpoint, self._proxy, self._beyond = endpoint, proxy, beyond

    def connect(self, factory: Any) -> Deferred[Any]:
        return Deferred.fromCoroutine(self._connect(factory))

    async def _connect(self, factory: Any) -> Any:
        try:
            if not self._beyond:
                return await self._endpoint.connect(factory)
            tunnel = _Tunnel(self._beyond, self._proxy, factory)
            await connectProtocol(self._endpoint, tunnel)
        except (ConnectError, DNSLookupError) as error:
            address = Target.of(self._proxy.geturl())
            raise ProxyFailed(
                f"the proxy {address} is not reached ({type(error).__name__})"
            ) from None
        return await tunnel.opened


class _Tunnel(Protocol):
    """Asks the proxy to connect, and then leaves the connection to the factory's protocol."""

    transport: Any

    def __init__(self, target: Target, proxy: SplitResult, factory: Any) -> None:
        self.opened: Deferred[Any] = Deferred(lambda _: self.transport.abortConnection())
        self._target, self._proxy, self._factory = str(target), proxy, factory
        self._http = h11.Connection(h11.CLIENT)
        self._inner: Any = None

    def connectionMade(self) -> None:
        headers = [(b"Host", self._target.encode()), *users_proxy.login(self._proxy)]
        request = h11.Request(method="CONNECT", target=self._target, headers=headers)
        self.transport.write(self._http.send(request))

    def dataReceived(self, data: bytes) -> None:
        if self._inner:
            self._inner.dataReceived(data)
            return
        self._http.receive_data(data)
        try:
            answer = self._http.next_event()
        except h11.ProtocolError:
            self._fail("the proxy's answer is not HTTP")
            return
        if answer is h11.NEED_DATA:
            return
        if self._http.their_state is not h11.SWITCHED_PROTOCOL:
            self._fail(f"the proxy answered {getattr(answer, 'status_code', 'nothing')}")
            return
        # In TLS the client speaks first, so nothing has followed the answer.
        self._inner = self._factory.buildProtocol(self.transport.getPeer())
        self._inner.makeConnection(self.transport)
        self.opened.callback(self._inner)

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        if self._inner:
            self._inner.connectionLost(reason)
        else:
            self._fail("the proxy hung up")

    def _fail(self, why: str) -> None:
        if not self.opened.called:
            self.transport.abortConnection()
            self.opened.errback(ProxyFailed(why))
