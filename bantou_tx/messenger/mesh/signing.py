"""Lets brokers that have found each other show that they know the token, without sending it.

A request is signed over its recipient, its nonce and its body. The recipient is an id at an
address, so a request that is passed on from another address is worthless. The nonce holds the
challenge that the recipient chose at its start and a rising count, so a request is good once and
needs no clock. A request with any other challenge is only told the current one.
"""

import hashlib
import hmac
import re
import secrets
from typing import NamedTuple
from urllib.parse import quote

from twisted.web.http_headers import Headers

from bantou_tx.web.errors import Rejection

SCHEME = b"Mesh "
REPLY_HEADER = b"X-Mesh-Signature"
CHALLENGED = 409
MOST_SESSIONS = 10_000

_AUTHORIZATION = re.compile(rb"Mesh ([!-~]+) (\w*)\.(\w+)\.(\d{1,15}) ([0-9a-f]{64}) [0-9a-f]{64}")


class Seal(NamedTuple):
    recipient: str
    challenge: str
    session: str
    """Chosen by the caller. `serial` rises within one session."""
    serial: int
    digest: str

    @property
    def nonce(self) -> str:
        return f"{self.challenge}.{self.session}.{self.serial}"

    def authorization(self, token: str) -> bytes:
        signed = f"{self.recipient} {self.nonce} {self.digest}"
        return SCHEME + signed.encode() + b" " + _mac(token, f"request {signed}")

    def of_reply(self, token: str, status: int, body: bytes) -> bytes:
        return _mac(token, f"reply {self.recipient} {self.nonce} {status} {digest(body)}")


def recipient(broker_id: str, ip: str, port: int) -> str:
    return f"{quote(broker_id, safe='')}@{ip}:{port}"


def digest(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()


def seal_in(headers: Headers, token: str) -> Seal | None:
    """Needs no body, so a stranger is refused before any is read."""
    sent = headers.getRawHeaders(b"authorization", [b""])[0]
    if not (match := _AUTHORIZATION.fullmatch(sent)):
        return None
    to, challenge, session, serial, body = (part.decode() for part in match.groups())
    seal = Seal(to, challenge, session, int(serial), body)
    return seal if hmac.compare_digest(sent, seal.authorization(token)) else None


class ReplayGuard:
    """Remembers the challenge and each caller's count, to refuse a replayed request."""

    def __init__(self) -> None:
        self._start_afresh()

    def is_current(self, seal: Seal, own_recipient: str, body: bytes) -> bool:
        """Raises for a request that was redirected, changed or seen before."""
        if seal.recipient != own_recipient or seal.digest != digest(body):
            text = "unauthorized: the signature is for another recipient or another body"
            raise Rejection(401, "bad_signature", text)
        if len(self._serials) >= MOST_SESSIONS:
            self._start_afresh()
        if seal.challenge != self.challenge:
            return False
        if seal.serial <= self._serials.get(seal.session, 0):
            raise Rejection(401, "replayed", "unauthorized: this request has been seen before")
        self._serials[seal.session] = seal.serial
        return True

    def _start_afresh(self) -> None:
        self.challenge = secrets.token_hex(16)
        self._serials: dict[str, int] = {}


def _mac(token: str, text: str) -> bytes:
    return hmac.digest(token.encode(), f"bantou-mesh/1 {text}".encode(), "sha256").hex().encode()
