"""Asking a team agent, and waiting for its answer."""

import os
import sys
import uuid
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from bantou_tx.cli import asking
from bantou_tx.cli.declare import Argument, Failed, TextArgument, as_unicode, command
from bantou_tx.cli.following import Follower
from bantou_tx.cli.output import note, prose, show
from bantou_tx.cli.retry import with_retry
from bantou_tx.client import Client, Disconnected

ANSWERS = ("reply", "message")
"""Any other kind waits in the inbox for you to act."""


@command(
    Argument("agent", help="A team agent."),
    TextArgument("text", help="`-` reads it from standard input.", required=False),
    Argument("--task", help="The task that it is about, whose session then gets it."),
)
def ask(client: Client, args: Namespace) -> None:
    """Ask an agent, and wait for its answer. With no text, it is a conversation.

    Progress goes to stderr and the answer to stdout. On a terminal, it asks you what the agent
    asks. In a conversation each line is a message, and Ctrl-D ends it.
    """
    if "/as/" in (args.url or os.environ.get("WANMAN_URL", "")):
        raise Failed("an agent does not wait: use `bantou send`, and end your turn")
    if "@" in args.agent or args.agent.lower() in ("human", "cli"):
        raise Failed(f"{args.agent} is no agent of this team: use `bantou send`")
    if (address := client.agent_why(args.agent)["name"]).startswith("cap:"):
        raise Failed(f"{args.agent} is a cap: use `bantou kick {address.removeprefix('cap:')}`")
    if args.task:
        _warn_of_another_session(client, args.agent, args.task)
    send = partial(client.agent_send, args.agent, sender="human", task=args.task)
    reply = partial(client.message_reply, await_answer=True)
    last: int | None = None
    for text in [args.text] if args.text.strip() else _lines(args.agent):
        post = partial(reply, last, text) if last else partial(send, payload=text)
        try:
            last = _exchange(client, args, post) or last
        except Failed as failure:
            if args.text or not sys.stdin.isatty():
                raise
            note(f"bantou: {failure}")


def _warn_of_another_session(client: Client, agent: str, id: str) -> None:
    task = client.task_get(id)
    if task["status"] in ("done", "failed"):
        note(f"That task is {task['status']} and its session has ended, so {agent} has none of it.")
    elif task.get("assignee") != agent:
        note(f"That task's session is {task.get('assignee') or 'nobody'}'s, and not {agent}'s.")


def _lines(agent: str) -> Iterator[str]:
    if not sys.stdin.isatty():
        yield from filter(str.strip, (as_unicode(line).rstrip("\r\n") for line in sys.stdin))
        return
    import readline  # noqa: F401 (It gives `input` line editing, and lines of any length.)

    note(f"Talking to {agent}. Ctrl-D ends it.")
    with suppress(EOFError):
        while True:
            if (line := as_unicode(input("> "))).strip():
                yield line
    note("")


def _exchange(client: Client, args: Namespace, post: Callable[..., Any]) -> int | None:
    """Returns the number of the answer."""
    post = partial(post, idempotency_key=str(uuid.uuid4()))
    try:
        number = post()["number"]
    except Disconnected:
        number = with_retry(post)["number"]
    try:
        follower = Follower(client, client.message_wait, number, "message")
        result = follower.until_it_ends(asking.can_ask())
    except KeyboardInterrupt:
        note(f"{args.agent} goes on, and its answer will be in `bantou inbox`.")
        raise
    said = result["answers"]
    if args.json or said:
        show(args, result, "\n\n".join(prose(each["payload"]) for each in said))
        sys.stdout.flush()
    if read := [each["number"] for each in said if each["type"] in ANSWERS]:
        with_retry(partial(client.message_dismiss, read))
    if not result["ok"]:
        raise Failed(f"the turn of {args.agent} {' '.join(result['story'].split())}")
    if not said:
        note(f"{args.agent} ended its turn with no answer.")
    return said[-1]["number"] if said else None
