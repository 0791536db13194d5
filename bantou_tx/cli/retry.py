"""Lets a command that waits ride out a restart of the daemon."""

import time
from collections.abc import Callable
from typing import TypeVar

from bantou_tx.cli.declare import Failed
from bantou_tx.cli.output import note
from bantou_tx.client.errors import RESTART_SECONDS, ClientError, may_be_restart

T = TypeVar("T")

LONG_POLL_MS = 30_000


def with_retry(call: Callable[[], T], otherwise: str = "") -> T:
    """Repeats a call, which must be safe to repeat, while the daemon is away."""
    deadline = None
    while True:
        try:
            return call()
        except ClientError as error:
            if not may_be_restart(error):
                raise
            if deadline is None:
                deadline = time.monotonic() + RESTART_SECONDS
                note("The daemon has gone away; waiting for it to come back.")
            if time.monotonic() > deadline:
                raise Failed(f"gave up waiting: {error}{otherwise}") from None
        time.sleep(0.2)
