"""A blocking WebSocket client that shares no code with the daemon's, and reads only when asked."""

import json
import socket
from urllib.parse import urlsplit

from tests.support.daemon import RpcError
from tests.support.waiting import PATIENCE

TEXT, CLOSE, PING, PONG = 1, 8, 9, 10


class Closed(Exception):
    def __init__(self, payload):
        super().__init__(payload[2:].decode())
        self.code = int.from_bytes(payload[:2])


def header(size, opcode=TEXT):
    """Of a frame whose mask is all zeros."""
    length = bytes([0x80 | size]) if size < 126 else b""
    length = length or (b"\xfe" + size.to_bytes(2) if size < 65536 else b"\xff" + size.to_bytes(8))
    return bytes([0x80 | opcode]) + length + bytes(4)


def call(method, number=1, /, **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


class WebSocket:
    def __init__(self, url, headers=None):
        parts = urlsplit(url)
        self.socket = socket.create_connection((parts.hostname, parts.port), PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._file = self.socket.makefile("rb")
        self._notifications = []
        headers = {
            "Host": parts.netloc,
            "Upgrade": "websocket",
            "Connection": "Upgrade",
            "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
            "Sec-WebSocket-Version": "13",
            **(headers or {}),
        }
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self.socket.sendall(f"GET {parts.path}/ws HTTP/1.1\r\n{lines}\r\n".encode())
        self.status = int(self._file.readline().split()[1])
        while self._file.readline().strip():
            pass

    def close(self):
        self._file.close()
        self.socket.close()

    def send(self, *messages):
        texts = (
            each if isinstance(each, bytes) else json.dumps(each).encode() for each in messages
        )
        self.socket.sendall(b"".join(header(len(text)) + text for text in texts))

    def receive(self):
        while True:
            first, size = self._file.read(2)
            if size >= 126:
                size = int.from_bytes(self._file.read(2 if size == 126 else 8))
            payload, opcode = self._file.read(size), first & 15
            if opcode == CLOSE:
                raise Closed(payload)
            if opcode != PING:
                return json.loads(payload)
            self.socket.sendall(header(size, PONG) + payload)

    def call(self, method, /, **params):
        self.send(call(method, **params))
        while "method" in (reply := self.receive()):
            self._notifications.append(reply)
        if "error" in reply:
            raise RpcError(reply["error"])
        return reply["result"]

    def notification(self):
        """The next one's method and parameters."""
        message = self._notifications.pop(0) if self._notifications else self.receive()
        return message["method"], message["params"]
