"""A backlog as one webhook request. What agents wrote goes only into the body, as plain text."""

from collections.abc import Callable
from html import escape
from typing import NamedTuple

from msgspec import json

from bantou_tx.config.schema import Notify
from bantou_tx.notifications.buttons import Buttons
from bantou_tx.notifications.notices import Backlog, Notification
from bantou_tx.text.escaping import one_line, printable
from bantou_tx.web import signatures

MOST_BYTES = 2900
"""Slack refuses a section of over 3,000 characters, and ntfy makes a file of over 4,096 bytes."""
LONGEST_DIGEST_LINE = 200


class Post(NamedTuple):
    headers: dict[bytes, bytes]
    body: bytes


def compose(notify: Notify, backlog: Backlog) -> Post:
    return _signed(notify, FORMATS[notify.format](backlog))


def with_buttons(notify: Notify, id: int, buttons: Buttons) -> Post:
    """Only a request that is shown whole can be allowed."""
    text = buttons.request
    is_whole = len(text.encode()) <= MOST_BYTES
    # Whoever reads the topic sees the buttons, so they carry no login.
    topic = notify.answers_at
    url = topic._replace(netloc=topic.netloc.rpartition("@")[2], query="").geturl()
    actions = [
        {"action": "http", "label": decision.title(), "url": url, "body": press, "clear": True}
        for decision, press in buttons.presses.items()
        if is_whole or decision == "deny"
    ]
    if not is_whole:
        text = f"Too long to allow from here: see `bantou approvals`.\n{text}"
    headers = _ntfy_headers(is_urgent=True) | {b"Title": b"bantou: approval %d" % id}
    return _signed(notify, Post(headers | {b"Actions": json.encode(actions)}, _fit(text).encode()))


def _signed(notify: Notify, post: Post) -> Post:
    post.headers[b"User-Agent"] = b"bantou-tx"
    if notify.secret:
        post.headers[signatures.HEADER] = signatures.sign(notify.secret, post.body)
    return post


def _json(backlog: Backlog) -> Post:
    return _as_json({"text": _text(backlog), "count": backlog.count, "notices": backlog.notices})


def _slack(backlog: Backlog) -> Post:
    # A mention or a labelled link needs `<`, and a plain-text block links no bare address.
    text = _text(backlog, lambda words: escape(words, quote=False))
    block = {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}}
    plain = dict.fromkeys(("mrkdwn", "link_names", "unfurl_links", "unfurl_media"), False)
    return _as_json({"text": text, "blocks": [block], **plain})


def _ntfy(backlog: Backlog) -> Post:
    is_urgent = any(notice.type in ("approval", "alert") for notice in backlog.notices)
    return Post(_ntfy_headers(is_urgent), _text(backlog).encode())


def _ntfy_headers(is_urgent: bool) -> dict[bytes, bytes]:
    return {
        b"Content-Type": b"text/plain; charset=utf-8",
        b"Title": b"bantou",
        b"Priority": b"high" if is_urgent else b"default",
    }


FORMATS = {"json": _json, "slack": _slack, "ntfy": _ntfy}


def _as_json(body: object) -> Post:
    return Post({b"Content-Type": b"application/json"}, json.encode(body))


def _text(backlog: Backlog, quote: Callable[[str], str] = str) -> str:
    if backlog.count == 1:
        [notice] = backlog.notices
        text = f"{_heading(notice)}: {printable(notice.text)}"
    else:
        lines = [f"- {_heading(notice)}: {one_line(notice.text)}" for notice in backlog.notices]
        title = f"{backlog.count:,} things need you: see `bantou inbox` and `bantou approvals`."
        text = "\n".join([title, *(line[:LONGEST_DIGEST_LINE] for line in lines)])
    return _fit(quote(text))


def _fit(text: str) -> str:
    data = text.encode()
    return data[:MOST_BYTES].decode(errors="ignore") + "…" * (len(data) > MOST_BYTES)


def _heading(notice: Notification) -> str:
    number = notice.approval or notice.message
    label = f"{notice.type} {number}" if number else notice.type
    return one_line(f"[{label}] {notice.agent or 'bantou'}")
