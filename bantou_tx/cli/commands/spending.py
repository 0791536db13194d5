"""What has been spent, and what may be."""

from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from bantou_tx.cli.declare import Argument, Failed, command
from bantou_tx.cli.output import gist, say, show, show_table, when
from bantou_tx.client import Client
from bantou_tx.text.amounts import dollars

if TYPE_CHECKING:
    from bantou_tx.client.shapes import LandedUsage, Line

LIMITS = {
    "per-turn": "perTurn",
    "per-agent-per-day": "perAgentPerDay",
    "per-day": "perDay",
    "total": "total",
}
LIFTED = "none"
MOST_LANDED = 100


@command(
    Argument("--by", choices=("agent", "task", "model", "day"), help="Default: agent."),
    Argument("--days", type=int, default=30, help="How far back, today included. Default: 30."),
    Argument("--agent", help="Only this agent or cap."),
    Argument("--landed", action="store_true", help="List the last 100 tasks that landed instead."),
)
def usage(client: Client, args: Namespace) -> None:
    """Show tokens, cache use and dollars by agent, task, model or day, and per landed task."""
    if args.landed:
        _list_landed(client, args)
        return
    found = client.usage_summary(by=args.by, days=args.days, agent=args.agent)
    lines = found["lines"]
    # A task's cost is that of all who worked on it, so it says nothing of one agent.
    landed = None if args.agent else client.usage_landed(days=args.days, limit=0)
    rows = ({found["by"]: line["key"] or "(none)", **_cells(line)} for line in lines)
    show_table(args, {**found, "landed": landed}, rows, "Nothing was spent in that time.")
    if args.json:
        return
    if lines:
        say(f"\n{_in_all(lines)}")
    if landed and landed["count"]:
        say(_per_landed_task(landed))
    say(found["note"])


def _list_landed(client: Client, args: Namespace) -> None:
    if args.by or args.agent:
        raise Failed("--landed lists whole tasks: leave out --by and --agent")
    landed = client.usage_landed(days=args.days, limit=MOST_LANDED)
    rows = (
        {
            "task": task["id"][:8],
            "landed": when(task["landedAt"]),
            **_cells(task["spent"]),
            "title": gist(task["title"], 40),
        }
        for task in landed["tasks"]
    )
    show_table(args, landed, rows, "No task landed in that time.")
    if landed["count"] and not args.json:
        say(f"\n{_per_landed_task(landed)}")


def _cells(line: "Line") -> dict[str, object]:
    costs = filter(None, (dollars(line["usd"]), "no price" if line["unpricedTokens"] else ""))
    return {
        "turns": line["turns"],
        "input": f"{line['inputTokens']:,}",
        "output": f"{line['outputTokens']:,}",
        "cache read": f"{line['cacheReadTokens']:,}",
        "cache write": f"{line['cacheWriteTokens']:,}",
        "cost": " + ".join(costs) or "-",
    }


def _in_all(lines: "list[Line]") -> str:
    prices = [line["usd"] for line in lines if line["usd"] is not None]
    unpriced = sum(line["unpricedTokens"] for line in lines)
    text = f"In all {_cost(sum(prices) if prices else None, unpriced)}."
    read = sum(line["cacheReadTokens"] for line in lines)
    written = sum(line["cacheWriteTokens"] for line in lines)
    if sent := read + written + sum(line["inputTokens"] for line in lines):
        text += (
            f" Of all input, {read / sent:.0%} was read from the cache"
            f" and {written / sent:.0%} written to it."
        )
    return text


def _per_landed_task(landed: "LandedUsage") -> str:
    count = landed["count"]

    def each(line: "Line") -> str:
        return _cost(line["usd"] and line["usd"] / count, round(line["unpricedTokens"] / count))

    return (
        f"{count:,} {'task' if count == 1 else 'tasks'} landed. Per landed task:\n"
        f"  Its own turns and reviews, on any day:     {each(landed['own'])}\n"
        f"  Turns about no task, a lead's or a cap's:  {each(landed['shared'])}\n"
        f"  All spent in this time, landed or not:     {each(landed['overall'])}"
    )


def _cost(usd: float | None, unpriced_tokens: int) -> str:
    tokens = f"{unpriced_tokens:,} tokens that have no price" if unpriced_tokens else ""
    return ", and ".join(filter(None, (dollars(usd), tokens))) or "nothing"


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
        keeps_default = getattr(args, "perDay usd") != LIFTED
        found = client.call("budget.set", {**changed, "keepDefault": keeps_default})
    today = found["today"]
    spent = f"{today['tokens']:,} tokens" + (f", {dollars(today['usd'])}" if today["usd"] else "")
    if (used := found["usedToday"]) is not None:
        spent += f"; {used:.0%} of the {'default' if found['isDefault'] else 'limit'} per day"
    show(args, found, f"Budget: {found['text']}\nToday:  {spent}")
