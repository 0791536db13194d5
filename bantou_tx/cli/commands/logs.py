"""What an agent has said and done."""

from argparse import Namespace
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from bantou_tx.cli import transcript
from bantou_tx.cli.declare import Argument, Switch, command
from bantou_tx.cli.output import as_json, indented, note, prose, say, when
from bantou_tx.cli.retry import LONG_POLL_MS, with_retry
from bantou_tx.client import Client
from bantou_tx.text.escaping import one_line


@command(
    Argument("name", help="A cap or a team agent."),
    Switch("-f", "--follow", help="Keep printing as it works."),
    Argument("-n", "--turns", type=int, default=10, help="How many past turns. Default: 10."),
)
def logs(client: Client, args: Namespace) -> None:
    """Show what a cap or an agent has said and done.

    With `--json`, each line is one event.
    """
    past = client.turn_list(agent=args.name, limit=max(args.turns, 1))["turns"]
    if not past:
        note(f"{args.name} has run no turn yet.")
    for turn in reversed(past):
        if args.turns > 0 or "outcome" not in turn:
            _print_turn(client, args, turn["id"])
    last = past[0]["id"] if past else 0
    while args.follow:
        begun = with_retry(partial(client.turn_next, args.name, last, wait_ms=LONG_POLL_MS))
        if id := begun.get("id"):
            _print_turn(client, args, id)
            last = id


def _print_turn(client: Client, args: Namespace, id: int) -> None:
    def emit(event: Mapping[str, Any], line: str | None) -> None:
        if args.json:
            say(as_json({"turn": id, **event}))
        elif line:
            say(line)

    fetch: Callable[..., Any] = with_retry if args.follow else lambda call: call()
    turn = fetch(partial(client.turn_get, id))
    heading = f"Turn {id} of {turn['agent']}, {when(turn['startedAt'])}"
    emit({"type": "turn", "agent": turn["agent"], "startedAt": turn["startedAt"]}, heading)
    for message in turn["messages"]:
        line = f"  < {one_line(message['from'])}: {indented(prose(message['payload']))}"
        emit({"type": "message", "message": message}, line)
    read = partial(client.turn_events, id, wait_ms=LONG_POLL_MS if args.follow else 0)
    cursor = 0
    while True:
        page = fetch(partial(read, cursor=cursor))
        for event in page["events"]:
            emit(event, transcript.describe(event))
        if page["ended"] or (page["cursor"] == cursor and not args.follow):
            break
        cursor = page["cursor"]
    story = fetch(partial(client.turn_get, id))["story"]
    emit({"type": "story", "text": story}, f"The turn {one_line(story)}.\n")
