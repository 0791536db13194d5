"""The streaming client for an asyncio program."""

import asyncio
import ssl

import txaio
from autobahn.asyncio.websocket import WebSocketClientFactory, WebSocketClientProtocol

from bantou_tx.client import trust
from bantou_tx.client.address import Address
from bantou_tx.client.errors import NoDaemon
from bantou_tx.client.link import KEEP_ALIVE, RpcSocket, factory_options
from bantou_tx.client.methods import Client
from bantou_tx.client.stream import Stream


class _AsyncioSocket(RpcSocket, WebSocketClientProtocol):  # type: ignore[misc]
    pass


async def connect(client: Client | None = None) -> Stream:
    """To the daemon that `client` would call, and by default the one that `bantou` finds."""
    loop = txaio.config.loop = asyncio.get_running_loop()

    async def dial(address: Address) -> RpcSocket:
        factory = WebSocketClientFactory(loop=loop, **factory_options(address))
        factory.protocol = _AsyncioSocket
        factory.setProtocolOptions(**KEEP_ALIVE)
        link: RpcSocket
        tls = trust.context(address.ca) if address.is_tls else None
        try:
            _, link = await loop.create_connection(factory, address.host, address.port, ssl=tls)
        except ssl.SSLCertVerificationError as error:
            raise trust.untrusted(address, error.verify_message) from None
        except OSError as error:
            raise NoDaemon(f"no daemon answers at {address} ({error.strerror or error})") from None
        return link

    return await Stream((client or Client()).address, dial).open()
