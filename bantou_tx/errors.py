"""Errors that are meant for a person. Any other exception is a bug and gets a traceback."""

import difflib
from collections.abc import Iterable

NO_PSYCOPG = "psycopg is not installed; in the clone of bantou-tx, run: pip install '.[postgres]'"


class StartupError(Exception):
    """The daemon cannot start. The text is one line that says what to do."""


class Refusal(Exception):
    """A request that was not carried out, and changed nothing."""

    reason = "refused"


class Invalid(Refusal):
    """A parameter is wrong, or names a record that does not exist."""

    reason = "invalid"


class Missing(Refusal):
    """The record that the request is addressed to does not exist."""

    reason = "not_found"


class Conflict(Refusal):
    """The record is no longer as the caller saw it."""

    reason = "conflict"


class UnknownAgent(Refusal):
    reason = "unknown_agent"


class NotRunning(Refusal):
    reason = "not_running"


class Forbidden(Refusal):
    reason = "forbidden"


class OverLimit(Refusal):
    reason = "over_limit"


class StoreUnavailable(Refusal):
    """The store could not be written or read: a full disk, say."""

    reason = "store_unavailable"


class Internal(Refusal):
    """What a caller is told of a bug, once its traceback is in the log."""

    reason = "internal"

    def __init__(self) -> None:
        super().__init__("internal error: the daemon's log has the details")


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A hint to append to an error, or nothing if no known word comes close."""
    nearest = difflib.get_close_matches(word[:200], list(known), n=1, cutoff=0.5)
    return f'; did you mean "{nearest[0]}"?' if nearest else ""
