"""Giving a cap a prompt, and waiting for the result."""

from __future__ import annotations

import os
import re
import sys
import time
import uuid
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bantou_tx.cli import asking, transcript
from bantou_tx.cli.declare import Argument, Failed, TextArgument, as_unicode, command
from bantou_tx.cli.output import note, show
from bantou_tx.cli.retry import with_retry
from bantou_tx.client import Client, Disconnected
from bantou_tx.text.escaping import printable

if TYPE_CHECKING:
    from bantou_tx.client.shapes import Approval, Progress

POLL_MS = 1000
"""Events end a poll at once. A hold that begins between two polls shows only at its end."""
BRIEF_SECONDS = 5
BRIEF_WAITS = ("turn", "slot", "backoff", "preparation")
"""Waits that are worth a line only if they last."""


@command(
    Argument("cap", help="Letters, digits, `_` and `-`. A new name makes a new cap."),
    TextArgument("prompt", help="What to do; `-` reads it from standard input."),
    Argument("--repo", type=str, help="A URL or path, whose commits are cloned on first use."),
    Argument("--branch", help="The branch to clone."),
    Argument("--host", help="Kick the cap of that host of the mesh; see `bantou hosts`."),
)
def kick(client: Client, args: Namespace) -> None:
    """Give a cap a prompt, and wait for the result.

    Progress goes to stderr and the result to stdout. On a terminal, it asks you what the cap asks.
    """
    if not re.fullmatch(r"[A-Za-z0-9_-]+", args.cap):
        raise Failed(f'a cap\'s name has only letters, digits, _ and -, unlike "{args.cap[:80]}"')
    attends = asking.can_ask() and not args.host
    queue = partial(
        client.cap_kick,
        args.cap,
        args.prompt,
        repo=args.repo and as_unicode(args.repo if args.host else _repo_for_daemon(args.repo)),
        branch=args.branch,
        host=args.host,
        attend=attends,
        idempotency_key=str(uuid.uuid4()),
    )
    try:
        queued = queue()
    except Disconnected:
        queued = with_retry(queue)
    try:
        result = _KickFollower(client, queued["number"], attends).until_it_ends()
    except KeyboardInterrupt:
        cap, where = args.cap, f" on {args.host}" if args.host else ""
        hint = f"`bantou logs {cap} -f` follows it, `bantou stop {cap}` stops it."
        note(f"The kick goes on{where}: {hint}")
        raise
    if args.json or result["ok"]:
        show(args, {**result, "path": queued["path"]}, result.get("result_text"))
    if not result["ok"]:
        raise Failed(_failure(args.cap, result))
    note(f"The work is in {queued['path']}")


def _repo_for_daemon(repo: str) -> str:
    """The daemon runs in another directory, and git clones only from the top of a checkout."""
    if not (os.path.exists(repo) or repo.startswith(".")):
        return repo
    path = Path(repo).resolve()
    if not path.is_dir() or (path / "HEAD").is_file():
        return str(path)
    return str(next((top for top in (path, *path.parents) if (top / ".git").exists()), path))


def _failure(cap: str, result: dict[str, Any]) -> str:
    story = " ".join(result["story"].split())
    if result.get("reason") == "cannot_start":
        return f"{cap} {story}; install Claude Code, or set session.claude in the config"
    return f"the turn of {cap} {story}"


class _KickFollower:
    """Follows one kick until it ends, and remembers what has been printed."""

    def __init__(self, client: Client, number: int, attends: bool) -> None:
        self._client, self._number, self._attends = client, number, attends
        self._turn = self._cursor = 0
        self._last_text: str | None = None
        self._began = time.monotonic()
        self._told: set[object] = set()

    def until_it_ends(self) -> dict[str, Any]:
        progress = self._poll(0)
        while True:
            self._turn, self._cursor = progress["turn"], progress["cursor"]
            if progress.get("waitsFor") in ("logged_out", "repair"):
                cause = progress["why"].split(": ", 1)[-1]
                raise Failed(f"{cause}; the kick stays queued")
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
        note(f"{progress['why']}{'; this kick is queued behind it' if reason == 'turn' else ''}.")

    def _poll(self, wait_ms: int) -> Progress:
        wait = partial(self._client.cap_wait, self._number, turn=self._turn, cursor=self._cursor)
        return with_retry(
            partial(wait, wait_ms=wait_ms, attend=self._attends),
            "; the kick is kept, and goes on when the daemon starts",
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
