"""Turns whatever a route raises into a status and `{"error": …, "reason": …}`."""

from klein import Klein
from twisted.internet.defer import CancelledError
from twisted.logger import Logger
from twisted.python.failure import Failure
from twisted.web.server import Request
from werkzeug.exceptions import HTTPException

from bantou_tx import errors
from bantou_tx.web.bodies import TooLarge, reply_json

STATUSES: dict[type, int] = {
    errors.Refusal: 400,
    errors.Forbidden: 403,
    errors.Missing: 404,
    errors.UnknownAgent: 404,
    errors.Conflict: 409,
    errors.NotRunning: 409,
    TooLarge: 413,
    errors.OverLimit: 429,
    errors.Internal: 500,
    errors.StoreUnavailable: 503,
}

log = Logger()


class Rejection(errors.Refusal):
    """A refusal that only HTTP knows, with its own status."""

    def __init__(self, status: int, reason: str, text: str, hint: str = "") -> None:
        super().__init__(text)
        self.status = status
        self.reason = reason
        self.hint = hint


def as_refusal(error: BaseException | None) -> errors.Refusal:
    """What the caller may be told. A bug is logged instead of shown."""
    if isinstance(error, errors.Refusal):
        return error
    if isinstance(error, CancelledError):
        return Rejection(503, "cancelled", "the request was called off")
    log.failure("a request failed", Failure(error))
    return errors.Internal()


def describe(refusal: errors.Refusal) -> tuple[int, dict[str, str]]:
    """The status and the body."""
    body = {"error": str(refusal), "reason": refusal.reason}
    if isinstance(refusal, Rejection):
        return refusal.status, ({**body, "hint": refusal.hint} if refusal.hint else body)
    return next(STATUSES[kind] for kind in type(refusal).__mro__ if kind in STATUSES), body


def reply_failure(request: Request, failure: Failure) -> bytes:
    status, body = describe(as_refusal(failure.value))
    return reply_json(request, body, status)


def new_app(not_found: str = "not found") -> Klein:
    """An app whose unknown paths and methods get a JSON 404.

    The listener answers for whatever else a route raises, with `reply_failure`.
    """
    app = Klein()
    # Otherwise a doubled slash is answered with a redirect, which would lose an agent's credential.
    app.url_map.merge_slashes = False

    @app.handle_errors(HTTPException)
    def no_route(request: Request, failure: Failure) -> bytes:
        return reply_failure(request, Failure(errors.Missing(not_found)))

    return app
