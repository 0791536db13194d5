"""The operator's mailbox."""

from argparse import Namespace

from bantou_tx.cli.declare import Argument, Failed, Switch, TextArgument, command
from bantou_tx.cli.output import indented, prose, say, show, show_records, when
from bantou_tx.client import Client
from bantou_tx.text.escaping import one_line

NUMBER = Argument("number", type=int, help="Its number in `bantou inbox`.")
AT_ONCE = 1000


@command(
    Switch("--dead", help="List the messages that have failed for good instead."),
    Switch("--held", help="List the mail that is held in loops instead."),
)
def inbox(client: Client, args: Namespace) -> None:
    """Show alerts, dead letters and agents' messages to you.

    They stay until you reply to them, retry them or clear them.
    """
    if args.dead or args.held:
        messages = client.iter_message_list(state="dead" if args.dead else "held")
    else:
        messages = client.iter_message_list(agent="human")
    if args.json:
        show_records("messages", messages)
        return
    has_any = False
    for each in messages:
        to = "" if each["to"] == "human" else f" to {each['to']}"
        head = f"{each['number']}  {when(each['timestamp'])}  {each['type']} from {each['from']}"
        say(f"{one_line(head + to)}\n    {indented(prose(each['payload']))}")
        has_any = True
    if not (args.dead or args.held) and client.approval_list(limit=1)["approvals"]:
        say("Requests wait for your answer: `bantou approvals` lists them.")
    elif not has_any:
        say("Nothing waits for you.")


@command(
    Argument("numbers", nargs="*", type=int, help="Their numbers in `bantou inbox`."),
    Switch("--all", help="Clear the whole inbox."),
)
def clear(client: Client, args: Namespace) -> None:
    """Clear messages from the inbox, or give up dead or held ones."""
    if bool(args.numbers) == args.all:
        raise Failed("give either the messages' numbers or --all")
    numbers = args.numbers or [each["number"] for each in client.iter_message_list(agent="human")]
    for start in range(0, len(numbers), AT_ONCE):
        client.message_dismiss(numbers[start : start + AT_ONCE])
    show(args, {"cleared": numbers}, f"Cleared {len(numbers)}.")


@command(NUMBER, TextArgument("text", help="Your answer; `-` reads it from standard input."))
def reply(client: Client, args: Namespace) -> None:
    """Answer an agent's message, and clear it."""
    show(args, client.message_reply(args.number, args.text), f"Replied to {args.number}.")


@command(NUMBER)
def retry(client: Client, args: Namespace) -> None:
    """Deliver a message again that has failed, or was held in a loop."""
    show(args, client.message_retry(args.number), "It is on its way again.")
