"""HTTP clients that cost little themselves, so that the server is what is measured."""

import json
import re
import selectors
import socket
import time
from urllib.parse import urlsplit

LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)


def call(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


class Connection:
    def __init__(self, url, token=None):
        self._address = urlsplit(url)
        self._authorization = f"Authorization: Bearer {token}\r\n" if token else ""
        self.socket = socket.create_connection((self._address.hostname, self._address.port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._received = b""

    def encode(self, path, body):
        data = json.dumps(body).encode()
        head = f"POST {path} HTTP/1.1\r\nHost: {self._address.netloc}\r\n{self._authorization}"
        head += f"Content-Type: application/json\r\nContent-Length: {len(data)}\r\n\r\n"
        return head.encode() + data

    def receive(self):
        """Reads once. Returns the body if that completed a response."""
        data = self.socket.recv(1 << 20)
        assert data, "the server closed the connection"
        self._received += data
        head, found, body = self._received.partition(b"\r\n\r\n")
        if length := LENGTH.search(head):
            is_whole = found and len(body) >= int(length[1])
        elif is_whole := body.endswith(b"\r\n0\r\n\r\n"):
            body = b"".join(body.split(b"\r\n")[1::2])
        if not is_whole:
            return None
        assert head.startswith(b"HTTP/1.1 200") and b'"error":{' not in body, self._received[:500]
        self._received = b""
        return body

    def post(self, path, body):
        self.request(path, body)
        return self.reply()

    def request(self, path, body):
        self.socket.sendall(self.encode(path, body))

    def reply(self):
        while (reply := self.receive()) is None:
            pass
        return json.loads(reply)

    def rpc(self, method, **params):
        return self.post("/rpc", call(method, **params))["result"]

    def close(self):
        self.socket.close()


def rate(url, body, connections, seconds=2):
    """Answered requests a second, with one under way on each connection."""
    with selectors.DefaultSelector() as selector:
        opened = [Connection(url) for _ in range(connections)]
        request = opened[0].encode("/rpc", body)
        began, answered, waiting = time.perf_counter(), 0, connections
        for connection in opened:
            selector.register(connection.socket, selectors.EVENT_READ, connection)
            connection.socket.sendall(request)
        while waiting:
            for key, _ in selector.select():
                if key.data.receive() is not None:
                    answered += 1
                    if time.perf_counter() - began < seconds:
                        key.data.socket.sendall(request)
                    else:
                        waiting -= 1
        elapsed = time.perf_counter() - began
    for connection in opened:
        connection.close()
    return answered / elapsed
