"""JSON in and out of a request."""

import re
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
# The first two branches pass over what is in order: a whole pair, and any other escape.
_ESCAPE = re.compile(rb"(?i)\\ud[89ab]..\\ud[c-f]..|\\(?!ud[89a-f]).|(\\ud[89a-f][0-9a-f]{2})")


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
        raise Invalid(f"bad request body: {why_unreadable(body, error)}") from error


def why_unreadable(text: bytes | msgspec.Raw, error: Exception) -> str:
    """msgspec blames half a surrogate pair on something else, such as truncated input."""
    if isinstance(error, UnicodeError):
        return "the text is not UTF-8"
    if not isinstance(error, msgspec.ValidationError):
        for escape in _ESCAPE.finditer(text):
            if escape[1]:
                return (
                    f"{escape[1].decode()} at byte {escape.start()} is a lone surrogate, half of "
                    "a character: cut text between characters"
                )
    return str(error)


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
