"""One HTTP connection, which asks the gate and checks the limits before it reads a body.

twisted.web has no hook between the headers and the body, so this overrides its parser's steps.
No other file may use a library's private names. tests/web/test_internals.py names those used here.
"""

# `untyped_calls_exclude` does not reach the methods that our classes inherit from Twisted.
# mypy: allow-untyped-calls

from collections.abc import Callable
from functools import cache
from http import HTTPStatus
from typing import Any
from urllib.parse import unquote_to_bytes

import msgspec
from twisted.python.failure import Failure
from twisted.web import http, server

from bantou_tx.concurrency import timers
from bantou_tx.errors import Invalid, Refusal
from bantou_tx.times import Clock, Timer
from bantou_tx.web import limits, owner
from bantou_tx.web.access import Gate
from bantou_tx.web.bodies import TooLarge
from bantou_tx.web.errors import Rejection, describe, reply_failure

BODY_TOO_LARGE = f"the body is too large: the limit is {limits.MOST_BODY_BYTES >> 20} MiB"
HEADERS_TOO_LARGE = (
    f"the headers are too large: the limit is {limits.MOST_HEADERS} headers"
    f" and {limits.MOST_HEADER_BYTES >> 10} KiB"
)
TOO_SLOW = f"the request came too slowly: the limit is {limits.REQUEST_SECONDS} seconds"
SIGN_IN_HEADERS = {401: b"WWW-Authenticate: Bearer\r\n", 303: b"Location: /login\r\n"}


class Request(server.Request):
    """A request that counts its body as it comes, and answers a failure in JSON."""

    channel: "Channel"
    transport: Any
    agent: str | None = None
    received = 0

    def __init__(self, channel: "Channel", queued: object = False) -> None:
        # curl labels JSON as a form unless it is told otherwise.
        super().__init__(channel, queued, parsePOSTFormSubmission=False)

    def handleContentChunk(self, data: bytes) -> None:
        # A chunked body declares no size.
        self.received += len(data)
        if self.received > limits.MOST_BODY_BYTES:
            self.channel.refuse(TooLarge(BODY_TOO_LARGE))
        else:
            super().handleContentChunk(data)

    def processingFailed(self, reason: Failure) -> None:
        body = reply_failure(self, reason)
        if self.startedWriting:
            self.transport.abortConnection()
        elif not self._disconnected:
            self.write(body)
            self.finish()


class Channel(http.HTTPChannel):
    """Parses one connection's requests, and refuses those that the gate or a limit rules out."""

    requestFactory: Any = Request
    maxHeaders = limits.MOST_HEADERS
    totalHeadersSize = MAX_LENGTH = limits.MOST_HEADER_BYTES
    transport: Any
    getHost: Any
    isSecure: Any
    _command: Any
    _path: Any
    unwelcome: Refusal | None = None
    """If set before the connection is made, it is refused with this before anything is read."""

    def __init__(self, clock: Clock, gate: Gate, site: server.Site, client: owner.End) -> None:
        super().__init__()
        self.site = site
        self.client = client
        self._clock = clock
        self._gate = gate
        self._is_ours: bool | None = None
        self._refused = False
        self._idle = False
        self._deadline: Timer | None = None

    def connectionMade(self) -> None:
        super().connectionMade()
        # Klein asks for these several times in each request, and one is a system call.
        self.getHost, self.isSecure = cache(self.getHost), cache(self.isSecure)
        if self.unwelcome:
            self.refuse(self.unwelcome)
        else:
            self._await_request()

    def connectionLost(self, reason: Failure) -> None:  # type: ignore[override]
        self._refused = True
        timers.cancel(self._deadline)
        super().connectionLost(reason)

    def dataReceived(self, data: bytes) -> None:
        if self._refused:
            return
        super().dataReceived(data)
        # Most requests arrive in one piece, and those need no timer.
        if self._idle and (self.requests or self._buffer):
            self._await_request()

    def headerReceived(self, line: bytes) -> bool:
        try:
            return bool(super().headerReceived(line))
        except ValueError:
            # A Content-Length with more digits than Python will read.
            self.refuse(TooLarge(BODY_TOO_LARGE))
            return False

    def allHeadersReceived(self) -> None:
        try:
            self._admit()
        except Refusal as refusal:
            headers = self.requests[-1].requestHeaders
            if self._gate.can_sign_in(self._command, self._path, headers):
                refusal = Rejection(303, refusal.reason, str(refusal))
            self.refuse(refusal)

    def allContentReceived(self) -> None:
        if not self.paused:
            self._idle = False
            timers.cancel(self._deadline)
            super().allContentReceived()

    def requestDone(self, request: Request) -> None:
        self._idle = True
        self._set_deadline(limits.IDLE_SECONDS, self.transport.abortConnection)
        super().requestDone(request)

    def lineLengthExceeded(self, line: bytes) -> None:
        self.refuse(Rejection(431, "over_limit", HEADERS_TOO_LARGE))

    def _respondToBadRequestAndDisconnect(self) -> None:
        if (
            self._receivedHeaderSize > self.totalHeadersSize
            or self._receivedHeaderCount > self.maxHeaders
        ):
            self.refuse(Rejection(431, "over_limit", HEADERS_TOO_LARGE))
        else:
            self.refuse(Rejection(400, "bad_request", "this is not well-formed, plain HTTP/1.1"))

    def refuse(self, refusal: Refusal) -> None:
        """Answer, and throw away whatever else the client sends."""
        if self._refused:
            return
        self._refused = self.paused = True
        status, fields = describe(refusal)
        body = msgspec.json.encode(fields)
        head = (
            f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nConnection: close\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
        )
        self.transport.write(head.encode() + SIGN_IN_HEADERS.get(status, b"") + b"\r\n" + body)
        # Closing with unread data sends a reset, which can overtake the answer.
        self.transport.loseWriteConnection()
        self._idle = False
        self._set_deadline(limits.LINGER_SECONDS, self.transport.abortConnection)

    def _admit(self) -> None:
        request = self.requests[-1]
        admission = self._gate.admit(
            self._command, self._path, request.requestHeaders, self.client.address
        )
        if (self.length or 0) > limits.MOST_BODY_BYTES:
            raise TooLarge(BODY_TOO_LARGE)
        if admission.only_if_ours:
            if self._is_ours is None:
                self._find_owner()
                return
            if not self._is_ours:
                raise self._gate.stranger(self.client.address)
        _require_utf8(admission.target)
        self._path, request.agent = admission.target, admission.agent
        super().allHeadersReceived()

    def _find_owner(self) -> None:
        host = self.transport.getHost()
        ours = owner.End(owner.parse_address(host.host), host.port)
        answer = owner.is_ours(self.client, ours)
        if answer.called:
            answer.addCallback(self._admit_owner)
        else:
            self.paused = True
            self.transport.pauseProducing()
            answer.addCallback(self._resume_with_owner)

    def _admit_owner(self, is_ours: bool) -> None:
        self._is_ours = is_ours
        self.allHeadersReceived()

    def _resume_with_owner(self, is_ours: bool) -> None:
        if self._refused:
            return
        self.paused = False
        self.transport.resumeProducing()
        self._admit_owner(is_ours)
        if self.length == 0:
            self.allContentReceived()
        if self._buffer:
            self.dataReceived(b"")

    def _await_request(self) -> None:
        self._idle = False
        self._set_deadline(
            limits.REQUEST_SECONDS, lambda: self.refuse(Rejection(408, "over_limit", TOO_SLOW))
        )

    def _set_deadline(self, seconds: float, then: Callable[[], object]) -> None:
        timers.cancel(self._deadline)
        self._deadline = self._clock.callLater(seconds, then)


def write_and_pause(request: server.Request, body: bytes) -> None:
    """Pauses the request's producer until all of `body` has left, however short it is."""
    transport: Any = request.transport
    usual, transport.bufferSize = transport.bufferSize, 0
    request.write(body)
    transport.bufferSize = usual


def _require_utf8(target: bytes) -> None:
    try:
        unquote_to_bytes(target).decode()
    except UnicodeError as error:
        raise Invalid("the URL is not UTF-8") from error
