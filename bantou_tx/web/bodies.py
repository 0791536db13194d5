"""JSON in and out of a request."""

from itertools import accumulate
from typing import TypeVar

import msgspec
from twisted.web.server import Request

from bantou_tx.errors import Invalid, OverLimit
from bantou_tx.web.limits import MOST_NESTING

T = TypeVar("T")

# As signed bytes, an opening bracket becomes 1 and a closing one -1.
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_FILLING = bytes(set(range(256)) - set(b'"[{]}'))


class TooLarge(OverLimit):
    """The request itself is past a limit, so trying again later will not help."""


def read_body(request: Request) -> bytes:
    assert request.content is not None
    request.content.seek(0)
    body: bytes = request.content.read()
    return body


def read_json(request: Request, shape: type[T]) -> T:
    """An empty body counts as `{}`."""
    body = read_body(request) or b"{}"
    check_nesting(body)
    try:
        return msgspec.json.decode(body, type=shape)
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise Invalid(f"bad request body: {error}") from error


def check_nesting(text: bytes) -> None:
    """Whatever is accepted must later be encoded and shown, by code that recurses."""
    if text.count(b"[") + text.count(b"{") <= MOST_NESTING:
        return
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = unescaped.translate(_STEPS, _FILLING).replace(b'""', b"")
    outside_strings = b"".join(marks.split(b'"')[::2])
    if max(accumulate(memoryview(outside_strings).cast("b")), default=0) > MOST_NESTING:
        raise TooLarge(f"the JSON is nested too deeply: the limit is {MOST_NESTING} levels")


def reply_json(request: Request, value: object, status: int = 200) -> bytes:
    body = msgspec.json.encode(value)
    request.setResponseCode(status)
    request.setHeader(b"content-type", b"application/json")
    request.setHeader(b"content-length", b"%d" % len(body))
    return body
