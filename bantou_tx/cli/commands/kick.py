"""Giving a cap a prompt, and waiting for the result."""

import os
import re
import uuid
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

from bantou_tx.cli import asking
from bantou_tx.cli.declare import Argument, Failed, TextArgument, as_unicode, command
from bantou_tx.cli.following import Follower
from bantou_tx.cli.output import note, show
from bantou_tx.cli.retry import with_retry
from bantou_tx.client import Client, Disconnected
from bantou_tx.config.projects import checkout_of


@command(
    Argument("cap", help="Letters, digits, `_` and `-`. A new name makes a new cap."),
    TextArgument("prompt", help="What to do; `-` reads it from standard input."),
    Argument("--repo", type=str, help="A URL or path, whose commits are cloned on first use."),
    Argument("--branch", help="The branch to clone."),
    Argument("--host", help="Kick the cap of that host of the mesh; see `bantou hosts`."),
)
def kick(client: Client, args: Namespace) -> None:
    """Give a cap a prompt, and wait for the result.

    A cap is a Claude session with a directory of its own, which is made on first use.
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
        result = Follower(client, client.cap_wait, queued["number"], "kick").until_it_ends(attends)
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
    return str(checkout_of(path))


def _failure(cap: str, result: dict[str, Any]) -> str:
    story = " ".join(result["story"].split())
    if result.get("reason") == "cannot_start":
        return f"{cap} {story}; install Claude Code, or set session.claude in the config"
    return f"the turn of {cap} {story}"
