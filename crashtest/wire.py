"""Plain clients for the daemon's doors. They share no code with it."""

import base64
import json
import os
import socket
import struct
import time
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

BROKER, MCP, RPC = (f"http://127.0.0.1:{port}" for port in (7901, 7902, 3120))
TIMEOUT = 120


class NoReceipt(Exception):
    """The request was refused, or its answer never came."""


def post(url, body, headers=None, hang_up_after=None):
    """With `hang_up_after`, the connection is reset that many seconds after the request."""
    parts = urlsplit(url)
    try:
        with closing(HTTPConnection(parts.netloc, timeout=TIMEOUT)) as connection:
            connection.request("POST", parts.path, json.dumps(body), headers or {})
            _hang_up(connection.sock, hang_up_after)
            response = connection.getresponse()
            text = response.read()
    except (OSError, HTTPException) as error:
        raise NoReceipt(repr(error)) from None
    if response.status != 200 or not text:
        raise NoReceipt(f"{response.status} {text[:200]}")
    return json.loads(text)


def broker(route, body, **options):
    reply = post(f"{BROKER}/{route}", body, **options)
    if isinstance(reply, dict) and reply.get("ok") is False:
        raise NoReceipt(reply["error"])
    return reply


def rpc(method, params, url=RPC, **options):
    return _result(post(f"{url}/rpc", _call(method, params), **options))


def batch(method, many, **options):
    calls = [_call(method, params, number) for number, params in enumerate(many)]
    replies = post(f"{RPC}/rpc", calls, **options)
    return [_result(reply) for reply in sorted(replies, key=lambda reply: reply["id"])]


def tool(url, name, arguments, **options):
    call = _call("tools/call", {"name": name, "arguments": arguments})
    result = _result(post(f"{url}/mcp", call, **options))
    if result.get("isError"):
        raise NoReceipt(result["content"])


def websocket(method, params, hang_up_after=None):
    """One call on a connection of its own. Both frames are short."""
    parts = urlsplit(RPC)
    opening = (
        f"GET /ws HTTP/1.1\r\nHost: {parts.netloc}\r\nUpgrade: websocket\r\n"
        "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
        f"Sec-WebSocket-Key: {base64.b64encode(os.urandom(16)).decode()}\r\n\r\n"
    )
    text = json.dumps(_call(method, params)).encode()
    try:
        with (
            socket.create_connection((parts.hostname, parts.port), TIMEOUT) as connection,
            connection.makefile("rb") as stream,
        ):
            connection.sendall(opening.encode())
            while stream.readline().strip():
                pass
            # A mask of zeros leaves the text as it is.
            connection.sendall(struct.pack("!BBHI", 0x81, 0xFE, len(text), 0) + text)
            _hang_up(connection, hang_up_after)
            _, size = stream.read(2)
            if size == 126:
                [size] = struct.unpack("!H", stream.read(2))
            return _result(json.loads(stream.read(size)))
    except (OSError, ValueError, struct.error) as error:
        raise NoReceipt(repr(error)) from None


def _call(method, params, number=1):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def _result(reply):
    if "result" not in reply:
        raise NoReceipt(reply.get("error"))
    return reply["result"]


def _hang_up(connection, seconds):
    if seconds is not None:
        time.sleep(seconds)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        raise NoReceipt("hung up")
