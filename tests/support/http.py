"""A real listener on a free loopback port, and clients for it."""

import json
from dataclasses import dataclass
from urllib.parse import urlsplit

from twisted.internet import reactor
from twisted.internet.defer import Deferred, ensureDeferred
from twisted.internet.endpoints import TCP4ClientEndpoint, TCP6ClientEndpoint, connectProtocol
from twisted.internet.protocol import Protocol
from twisted.internet.task import Clock

from bantou_tx.config.schema import ListenerConfig
from bantou_tx.web.access import Gate
from bantou_tx.web.listener import listen

TOKEN = "test-token"


def serve(case, resource, gate=None, clock=None):
    """Listens until the test ends. The result has `.url` and `.port`."""
    gate = gate or Gate("rpc", ListenerConfig(), TOKEN, agent_paths=True)
    listening = listen(reactor, clock or Clock(), gate, resource, 0, must=True)
    case.addCleanup(lambda: ensureDeferred(listening.stop()))
    return listening


@dataclass
class Reply:
    status: int
    headers: dict
    """By lower-case name."""
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


async def fetch(url, body=None, *, method=None, headers=None, source=None):
    """One request on its own connection. A `body` that is not bytes is sent as JSON."""
    wire = await connect(url, source)
    wire.request(url, body, method=method, headers={"Connection": "close", **(headers or {})})
    reply = await wire.reply()
    await wire.hang_up()
    return reply


async def connect(url, source=None):
    """`source` is the loopback address to call from."""
    parts = urlsplit(url)
    kind = TCP6ClientEndpoint if ":" in parts.hostname else TCP4ClientEndpoint
    endpoint = kind(reactor, parts.hostname, parts.port, bindAddress=source and (source, 0))
    return await connectProtocol(endpoint, Wire())


def encode_request(url, body=None, *, method=None, headers=None):
    """A header whose value is None is left out."""
    parts = urlsplit(url)
    if body is not None and not isinstance(body, bytes):
        body = json.dumps(body).encode()
    fields = {"Host": parts.netloc, "Content-Length": body and len(body), **(headers or {})}
    target = url.removeprefix(f"http://{parts.netloc}") or "/"
    lines = [f"{method or ('GET' if body is None else 'POST')} {target} HTTP/1.1"]
    lines += [f"{name}: {value}" for name, value in fields.items() if value not in (None, b"")]
    return "\r\n".join([*lines, "", ""]).encode() + (body or b"")


class Wire(Protocol):
    """A connection that sends exactly the bytes that a test gives it."""

    def __init__(self):
        self._received = b""
        self._changed = Deferred()
        self._closed = False

    def send(self, data):
        self.transport.write(data)

    def request(self, url, body=None, **options):
        self.send(encode_request(url, body, **options))

    async def reply(self):
        head = await self._through(b"\r\n\r\n")
        first, *lines = head.decode().split("\r\n")
        headers = {name.lower(): value for name, value in (line.split(": ", 1) for line in lines)}
        body = await self._take(int(headers.get("content-length", 0)))
        if headers.get("transfer-encoding") == "chunked":
            while chunk := (await self._take(int(await self._through(b"\r\n"), 16) + 2))[:-2]:
                body += chunk
        return Reply(int(first.split()[1]), headers, body)

    async def closed(self):
        await self._until(lambda: self._closed)

    async def hang_up(self):
        self.transport.abortConnection()
        await self.closed()

    def dataReceived(self, data):
        self._received += data
        self._wake()

    def connectionLost(self, reason):
        self._closed = True
        self._wake()

    def _wake(self):
        changed, self._changed = self._changed, Deferred()
        changed.callback(None)

    async def _until(self, condition):
        while not condition():
            if self._closed:
                raise ConnectionError(f"closed after {self._received[:200]!r}")
            await self._changed

    async def _take(self, size):
        await self._until(lambda: len(self._received) >= size)
        taken, self._received = self._received[:size], self._received[size:]
        return taken

    async def _through(self, mark):
        await self._until(lambda: mark in self._received)
        taken, self._received = self._received.split(mark, 1)
        return taken
