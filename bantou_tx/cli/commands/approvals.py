"""Answering agents' permission requests and questions."""

from argparse import Namespace

from bantou_tx.cli.asking import request_lines
from bantou_tx.cli.declare import Argument, Switch, TextArgument, command
from bantou_tx.cli.output import show, show_table, when
from bantou_tx.client import Client
from bantou_tx.text.escaping import one_line

ID = Argument("id", type=int, help="Its number in `bantou approvals`.")
ALWAYS = Switch("--always", help="Answer this agent the same whenever it asks for the same.")


@command(
    Argument(
        "--status",
        choices=("pending", "allowed", "denied", "expired", "withdrawn", "deferred"),
        default="pending",
        help="Default: pending.",
    )
)
def approvals(client: Client, args: Namespace) -> None:
    """List the requests that wait for your answer."""
    found = client.approval_list(status=args.status)
    lines = []
    for each in found["approvals"]:
        is_pending = each["status"] == "pending"
        state = f"waits until {when(each['expiresAt'])}" if is_pending else each["status"]
        heading = f"{each['id']}  {each['agent']} asks for {each['tool']} ({state})"
        lines += [one_line(heading), *request_lines(each)]
    show(args, found, "\n".join(lines) or f"No {args.status} requests.")


@command(
    ID, TextArgument("answer", required=False, help="The answer, if it is a question."), ALWAYS
)
def approve(client: Client, args: Namespace) -> None:
    """Allow a request, or answer a question."""
    done = client.approval_answer(args.id, "allow", message=args.answer, always=args.always)
    show(args, done, one_line(f"Allowed {done['tool']} for {done['agent']}."))


@command(ID, TextArgument("reason", required=False, help="What the agent is told."), ALWAYS)
def deny(client: Client, args: Namespace) -> None:
    """Refuse a request."""
    done = client.approval_answer(args.id, "deny", message=args.reason, always=args.always)
    show(args, done, one_line(f"Denied {done['tool']} for {done['agent']}."))


@command()
def rules(client: Client, args: Namespace) -> None:
    """List the answers that were given with `--always`."""
    found = client.approval_rules()
    show_table(args, found, map(dict, found["rules"]), "No rules.")


@command(Argument("id", type=int, help="Its number in `bantou approvals rules`."))
def forget(client: Client, args: Namespace) -> None:
    """Remove a rule."""
    show(args, client.approval_forget(args.id), f"Removed rule {args.id}.")
