"""Sending and receiving messages."""

from argparse import Namespace

from bantou_tx.cli.declare import Argument, Failed, Switch, TextArgument, command, me
from bantou_tx.cli.output import indented, show, text_of
from bantou_tx.client import Client
from bantou_tx.text.escaping import one_line

MESSAGE = TextArgument("message", help="The text; `-` reads it from standard input.")


@command(
    Argument("to", help="An agent's name, `human` for the operator, or `name@host` elsewhere."),
    MESSAGE,
    Switch("--steer", help="Interrupt its turn, and go first."),
    Argument("--task", help="The task that it is about, whose session then gets it."),
    Argument(
        "--type",
        type=str.lower,
        choices=("message", "decision", "blocker"),
        default="message",
        help="What kind of message it is.",
    ),
)
def send(client: Client, args: Namespace) -> None:
    """Send a message, which wakes its agent."""
    sent = client.agent_send(
        args.to,
        payload=args.message,
        sender=me(),
        type=args.type,
        priority="steer" if args.steer else "normal",
        task=args.task,
    )
    manner = f"{args.type}, {'steer' if args.steer else 'normal'}"
    show(args, sent, f"Message {sent['id']} {sent['status']} → {args.to} ({manner})")


@command(MESSAGE)
def escalate(client: Client, args: Namespace) -> None:
    """Send an urgent message to the agent `ceo`, or else `lead`."""
    names = {agent["name"] for agent in client.iter_agent_list()}
    to = "lead" if "lead" in names and "ceo" not in names else "ceo"
    sent = client.agent_send(to, payload=args.message, sender=me(), priority="steer")
    show(args, sent, f"Escalated to CEO: {sent['id']} ({sent['status']})")


@command(
    Argument("--agent", help="Whose mail. Default: `WANMAN_AGENT_NAME`."),
    Argument("--limit", type=int, default=10, help="The most to take. Default: 10."),
)
def receive(client: Client, args: Namespace) -> None:
    """Take the messages that wait for an agent."""
    from bantou_tx.times import to_iso

    if not (agent := args.agent or me("")):
        raise Failed("whose mail? Give --agent or set WANMAN_AGENT_NAME; yours is `bantou inbox`")
    taken = client.agent_recv(agent=agent, limit=args.limit)
    lines = []
    for message in taken["messages"]:
        tag = "STEER" if message["priority"] == "steer" else message["type"]
        head = one_line(f"[{tag}] {message['from']} ({to_iso(message['timestamp'])})")
        lines.append(f"{head}: {indented(text_of(message['payload']))}")
    show(args, taken, "\n".join(lines) or "No pending messages.")
