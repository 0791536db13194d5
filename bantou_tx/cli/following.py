"""Shows a turn as it happens, for a command that waits for the end of its message."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from bantou_tx.cli import asking, transcript
from bantou_tx.cli.declare import Failed
from bantou_tx.cli.output import note
from bantou_tx.cli.retry import with_retry
from bantou_tx.client import Client
from bantou_tx.text.escaping import printable

if TYPE_CHECKING:
    from bantou_tx.client.shapes import Approval, Progress

POLL_MS = 1000
"""Events end a poll at once. A hold that begins between two polls shows only at its end."""
BRIEF_SECONDS = 5
BRIEF_WAITS = ("turn", "slot", "backoff", "preparation")
"""Waits that are worth a line only if they last."""


class Follower:
    """Follows one message until it ends, and remembers what has been printed."""

    def __init__(
        self, client: Client, wait: Callable[..., Progress], number: int, noun: str
    ) -> None:
        self._client, self._wait, self._noun = client, partial(wait, number), noun
        self._attends = False
        self._turn = self._cursor = 0
        self._last_text: str | None = None
        self._began = time.monotonic()
        self._told: set[object] = set()

    def until_it_ends(self, attends: bool) -> dict[str, Any]:
        """If it `attends`, it asks at the terminal what the agent asks."""
        self._attends = attends
        progress = self._poll(0)
        while True:
            self._turn, self._cursor = progress["turn"], progress["cursor"]
            if progress.get("waitsFor") in ("logged_out", "repair"):
                cause = progress["why"].split(": ", 1)[-1]
                raise Failed(f"{cause}; the {self._noun} stays queued")
            for event in progress["events"]:
                self._print(event)
            if result := progress.get("result"):
                return result
            if self._attends and progress["approvals"]:
                self._ask(progress["approvals"][0])
            else:
                self._tell_of_wait(progress)
            progress = self._poll(POLL_MS)

    def _tell_of_wait(self, progress: Progress) -> None:
        reason = progress.get("waitsFor")
        wait = (reason, *(approval["id"] for approval in progress["approvals"]))
        is_early = reason in BRIEF_WAITS and time.monotonic() < self._began + BRIEF_SECONDS
        if reason is None or is_early or wait in self._told:
            return
        self._told.add(wait)
        behind = f"; this {self._noun} is queued behind it" if reason == "turn" else ""
        note(f"{progress['why']}{behind}.")

    def _poll(self, wait_ms: int) -> Progress:
        wait = partial(self._wait, turn=self._turn, cursor=self._cursor)
        return with_retry(
            partial(wait, wait_ms=wait_ms, attend=self._attends),
            f"; the {self._noun} is kept, and goes on when the daemon starts",
        )

    def _print(self, event: Any) -> None:
        """A text is held until more follows: the last one is the result, which goes to stdout."""
        line = transcript.describe(event)
        if event["type"] == "finished":
            self._last_text = None
        if line is None or event["type"] == "permission_request":
            return
        lines = [self._last_text, line]
        self._last_text = lines.pop() if event["type"] == "text" else None
        for each in filter(None, lines):
            print(printable(each), file=sys.stderr, flush=True)

    def _ask(self, approval: Approval) -> None:
        try:
            asking.ask(self._client, approval, lambda: approval in self._poll(0)["approvals"])
        except EOFError:
            self._attends = False
