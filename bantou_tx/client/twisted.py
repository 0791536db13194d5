"""The streaming client for a Twisted program."""

from typing import Any

from autobahn.twisted.websocket import WebSocketClientFactory, WebSocketClientProtocol
from twisted.internet import endpoints
from twisted.internet.error import ConnectError, DNSLookupError
from twisted.python.failure import Failure

from bantou_tx.client import trust
from bantou_tx.client.address import Address
from bantou_tx.client.errors import NoDaemon
from bantou_tx.client.link import KEEP_ALIVE, RpcSocket, factory_options
from bantou_tx.client.methods import Client
from bantou_tx.client.stream import Stream


class _TwistedSocket(RpcSocket, WebSocketClientProtocol):  # type: ignore[misc]
    def connectionLost(self, reason: Failure) -> None:
        # autobahn would say only that the connection was dropped.
        if not self.opened.called and (why := trust.failure_in(reason.value)):
            self.opened.errback(trust.untrusted(self.factory.host, why))
        super().connectionLost(reason)


async def connect(reactor: Any, client: Client | None = None) -> Stream:
    """To the daemon that `client` would call, and by default the one that `bantou` finds."""

    async def dial(address: Address) -> RpcSocket:
        factory = WebSocketClientFactory(reactor=reactor, **factory_options(address))
        factory.protocol, factory.noisy = _TwistedSocket, False
        factory.setProtocolOptions(**KEEP_ALIVE)
        endpoint: Any = endpoints.HostnameEndpoint(reactor, address.host, address.port)
        if address.is_tls:
            from twisted.internet.ssl import optionsForClientTLS

            options = optionsForClientTLS(address.host, trustRoot=trust.root(address.ca))
            endpoint = endpoints.wrapClientTLS(options, endpoint)
        try:
            link: RpcSocket = await endpoint.connect(factory)
        except (ConnectError, DNSLookupError) as error:
            raise NoDaemon(f"no daemon answers at {address} ({error})") from None
        return link

    return await Stream((client or Client()).address, dial).open()
