"""Reads a webhook's request. It takes time in proportion to the body, so it runs in a thread."""

from collections.abc import Iterator
from hashlib import sha256
from typing import Any
from urllib.parse import unquote_to_bytes

import msgspec
from twisted.web.http_headers import Headers

from bantou_tx.config.schema import Hook
from bantou_tx.errors import Invalid
from bantou_tx.operations.events import LONGEST_LABEL
from bantou_tx.text.quoting import MARK
from bantou_tx.triggers import summaries
from bantou_tx.web import signatures
from bantou_tx.web.bodies import check_nesting, why_unreadable
from bantou_tx.web.errors import Rejection

GITHUB_SIGNATURE = b"X-Hub-Signature-256"
FORM_FIELD = b"payload="


class Delivery(msgspec.Struct, frozen=True):
    hook: str
    id: str | None
    """The sender's own, which no signature covers."""
    digest: str
    type: str
    sender: str | None
    summary: str
    body: str
    """JSON text, like `summary`."""
    unwanted: str | None
    """Why no agent is to hear of it."""


def read(name: str, hook: Hook, headers: Headers, signed: bytes) -> Delivery:
    is_github = hook.preset == "github"
    _require_signature(hook, headers, signed)
    text = signed
    if is_github and signed.startswith(FORM_FIELD):
        text = unquote_to_bytes(signed.removeprefix(FORM_FIELD).replace(b"+", b" "))
    body = _object_in(text)
    if is_github:
        event = _label(_header(headers, b"X-GitHub-Event"), "X-GitHub-Event")
        if event is None:
            raise Invalid("the header X-GitHub-Event is missing")
        type = ".".join(filter(None, ["github", event, _label(body.get("action"), "action")]))
    else:
        type = _label(body.get("type"), "type") or name
    sender = _label(next(_values(body, "sender.login" if is_github else "sender"), None), "sender")
    id_header = b"X-GitHub-Delivery" if is_github else b"X-Delivery-Id"
    return Delivery(
        hook=name,
        id=_label(_header(headers, id_header), id_header.decode()),
        digest=sha256(signed).hexdigest(),
        type=type,
        sender=sender,
        summary=summaries.abridge(summaries.of_github(body) if is_github else body),
        body=text.decode(),
        unwanted=(is_github and _why_no_news(type, body)) or _filter(hook, sender, body),
    )


def _require_signature(hook: Hook, headers: Headers, body: bytes) -> None:
    names = [GITHUB_SIGNATURE] if hook.preset == "github" else [signatures.HEADER, GITHUB_SIGNATURE]
    sent = [value for name in names for value in headers.getRawHeaders(name, [])]
    if not (sent and signatures.is_genuine(sent[0], hook.secret, body)):
        raise Rejection(
            401,
            "bad_signature",
            f"{names[0].decode()} is {'wrong' if sent else 'missing'}: it must be"
            " sha256=<the body's HMAC-SHA256 under the hook's secret, in hex>",
        )


def _object_in(text: bytes) -> dict[str, Any]:
    check_nesting(text)
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise Invalid(f"the body must be a JSON object: {why_unreadable(text, error)}") from error


def _header(headers: Headers, name: bytes) -> str:
    return headers.getRawHeaders(name, [b""])[0].decode("latin-1")


def _label(value: object, name: str) -> str | None:
    """A value that is not a string counts as absent, since senders choose their own formats."""
    if not isinstance(value, str):
        return None
    if len(value) > LONGEST_LABEL:
        raise Invalid(f"{name} is too long: the limit is {LONGEST_LABEL} characters")
    return value or None


def _why_no_news(type: str, body: dict[str, Any]) -> str | None:
    if any(str(text).startswith(MARK) for text in _values(body, "comment.body")):
        return "the comment is our own"
    return "ping" if type == "github.ping" else None


def _filter(hook: Hook, sender: str | None, body: dict[str, Any]) -> str | None:
    if hook.senders and (sender or "").lower() not in map(str.lower, hook.senders):
        return "the sender is not in `senders`"
    for path, wanted in hook.where.items():
        options = wanted if isinstance(wanted, tuple) else (wanted,)
        if not any(_is(value, option) for value in _values(body, path) for option in options):
            return f"`where` does not match {path}"
    return None


def _is(value: object, option: object) -> bool:
    return value == option and isinstance(value, bool) == isinstance(option, bool)


def _values(value: object, path: str) -> Iterator[object]:
    """What a dotted path leads to. At a list it goes on through every item."""
    if isinstance(value, list):
        for item in value:
            yield from _values(item, path)
    elif not path:
        yield value
    elif isinstance(value, dict):
        field, _, rest = path.partition(".")
        yield from _values(value.get(field), rest)
