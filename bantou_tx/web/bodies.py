"""JSON in and out of a request."""

from typing import TypeVar

import msgspec
from twisted.web.server import Request

from bantou_tx.errors import Invalid

T = TypeVar("T")


def read_json(request: Request, shape: type[T]) -> T:
    """An empty body counts as `{}`."""
    assert request.content is not None
    try:
        return msgspec.json.decode(request.content.read() or b"{}", type=shape)
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise Invalid(f"bad request body: {error}") from error


def reply_json(request: Request, value: object, status: int = 200) -> bytes:
    body = msgspec.json.encode(value)
    request.setResponseCode(status)
    request.setHeader(b"content-type", b"application/json")
    request.setHeader(b"content-length", b"%d" % len(body))
    return body
