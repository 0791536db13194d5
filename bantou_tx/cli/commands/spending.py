"""What has been spent, and what may be."""

from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from bantou_tx.cli.declare import Argument, command
from bantou_tx.cli.output import dollars, say, show, show_table
from bantou_tx.client import Client

LIMITS = {
    "per-turn": "perTurn",
    "per-agent-per-day": "perAgentPerDay",
    "per-day": "perDay",
    "total": "total",
}
LIFTED = "none"


@command(
    Argument("--by", choices=("agent", "task", "model", "day"), help="Default: agent."),
    Argument("--days", type=int, default=30, help="How far back, today included. Default: 30."),
    Argument("--agent", help="Only this agent or cap."),
)
def usage(client: Client, args: Namespace) -> None:
    """Show tokens and dollars by agent, task, model or day."""
    found = client.usage_summary(by=args.by, days=args.days, agent=args.agent)
    lines = found["lines"]
    rows = (
        {
            found["by"]: line["key"] or "(none)",
            "turns": line["turns"],
            "input": f"{line['inputTokens']:,}",
            "output": f"{line['outputTokens']:,}",
            "cache read": f"{line['cacheReadTokens']:,}",
            "cache write": f"{line['cacheWriteTokens']:,}",
            "cost": dollars(line["usd"]) or "no price",
        }
        for line in lines
    )
    show_table(args, found, rows, "Nothing was spent in that time.")
    if args.json:
        return
    if prices := [line["usd"] for line in lines if line["usd"] is not None]:
        unpriced = sum(line["unpricedTokens"] for line in lines)
        besides = f", and {unpriced:,} tokens that have no price" if unpriced else ""
        say(f"\nIn all {dollars(sum(prices))}{besides}.")
    say(found["note"])


def _amount(number: Callable[[str], float], text: str) -> object:
    if text == LIFTED:
        return LIFTED
    with suppress(ValueError):
        if 0 < (amount := number(text.replace(",", "_").lstrip("$"))) < 2**53:
            return amount
    raise ArgumentTypeError(f"give a {'whole ' * (number is int)}number above 0, or `{LIFTED}`")


@command(
    *(
        Argument(
            f"--{flag}-{unit}",
            dest=f"{key} {unit}",
            metavar="N",
            type=partial(_amount, number),
            help=f"{word} {flag.replace('-', ' ')}, or `{LIFTED}`.",
        )
        for flag, key in LIMITS.items()
        for unit, word, number in (("usd", "Dollars", float), ("tokens", "Tokens", int))
    )
)
def budget(client: Client, args: Namespace) -> None:
    """Show the budget, or raise or lift a limit.

    A change lets held agents go on, and stands until the config's own budget changes.
    `--per-day-usd` also replaces or lifts the default of $50 for work that is billed to a key.
    """
    found = client.budget_get()
    limits: Any = found["budget"]
    changed = {}
    for key in LIMITS.values():
        for unit in ("usd", "tokens"):
            if amount := getattr(args, f"{key} {unit}"):
                limits[key][unit] = None if amount == LIFTED else amount
                changed[key] = limits[key]
    if changed:
        found = client.call("budget.set", changed)
    today = found["today"]
    spent = f"{today['tokens']:,} tokens" + (f", {dollars(today['usd'])}" if today["usd"] else "")
    if (used := found["usedToday"]) is not None:
        spent += f"; {used:.0%} of the {'default' if found['isDefault'] else 'limit'} per day"
    show(args, found, f"Budget: {found['text']}\nToday:  {spent}")
