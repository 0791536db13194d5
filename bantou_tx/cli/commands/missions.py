"""`run` and `takeover`. Each starts a daemon of its own, and so loads Twisted."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bantou_tx.cli.declare import Argument, Failed, Switch, TextArgument, command
from bantou_tx.cli.output import note, show
from bantou_tx.client import Client
from bantou_tx.errors import Refusal, StartupError
from bantou_tx.runtimes import NAMES

if TYPE_CHECKING:
    from bantou_tx.missions.options import Options
    from bantou_tx.missions.plan import Plan
    from bantou_tx.missions.report import Outcome

HOW_TO_GO_ON = {
    "stuck": (
        "`bantou inbox` has its questions, and `bantou reply` answers them."
        " Run it again to carry on; with --infinite it stays up for your answers."
    ),
    "over_budget": "Run it again, with a larger --budget if that is what ran out, to carry on.",
    "stopped": "Run it again to carry on.",
}


def dollars(text: str) -> float:
    return float(text.lstrip("$"))


FLAGS = (
    Argument("--config", type=str, metavar="PATH", help="The team's file, or only its settings."),
    Argument("--budget", type=dollars, metavar="USD", help="For the whole mission. Default: 20."),
    Argument(
        "--budget-tokens",
        type=int,
        metavar="N",
        help="A limit in tokens. Without it, 250,000 tokens with no price count as a dollar.",
    ),
    Argument("--check", metavar="COMMAND", help="Must pass to land. Default: the project's tests."),
    Switch("--push", help="Push the integration branch to origin after each landing."),
    Switch("--pr", help="Push it, and open a pull request with `gh`."),
    Argument("--output", type=str, metavar="DIR", help="Where the report and deliverables go."),
    Argument("--runtime", choices=NAMES, help="The CLI that runs every agent."),
    Argument("--acp", metavar="COMMAND", help="Starts an ACP agent, which runs every agent."),
    Argument("--codex-model", metavar="MODEL", help="For every Codex agent."),
    Argument(
        "--codex-effort",
        "--codex-speed",
        choices=("low", "medium", "high", "xhigh", "fast", "balanced", "deep", "max"),
        help="Codex's reasoning effort. The last four are other names for the first four.",
    ),
    Argument("--worker-url", metavar="URL", help="An Anthropic endpoint for all but the lead."),
    Argument("--worker-model", metavar="MODEL", help="Their model."),
    Argument("--worker-key", metavar="KEY", help="That endpoint's key."),
    Argument("--loops", type=int, metavar="N", help="Stop once this many turns have ended."),
    Switch("--infinite", help="Stay up when done or stuck. Only the budget or Ctrl-C ends it."),
    Argument(
        "--error-limit", type=int, metavar="N", help="Stop after N failures in a row. Default: 10."
    ),
    Switch("--no-brain", help="Leave out the config's `brain`."),
    Argument("--poll", type=float, metavar="SECONDS", help="Accepted for wanman; nothing polls."),
    Switch("--keep", help="Accepted for wanman; the workspace is always kept."),
    Switch("--dry-run", help="Print the plan, and write nothing."),
)


@command(
    TextArgument("goal", help="What the team is to achieve."),
    Argument("--project-dir", type=str, metavar="DIR", help="Default: the current directory."),
    *FLAGS,
)
def run(client: Client, args: Namespace) -> int:
    """Give a team a goal, and watch until it is done, stuck or over budget.

    The exit codes for those are 0, 3 and 4. Run it again with the same goal to carry on.
    """
    from bantou_tx.missions import plan

    return _start(args, lambda options: plan.for_run(args.goal, options, os.environ))


@command(
    Argument("path", type=str, help="A git repository."),
    Argument("--goal", help="Default: the last one here, or one derived from the repository."),
    *FLAGS,
)
def takeover(client: Client, args: Namespace) -> int:
    """Set a team to work on a repository, without touching your checkout.

    Reviewed and checked changes land on a branch of their own. The exit codes are those of `run`.
    """
    from bantou_tx.missions import plan

    return _start(args, lambda given: plan.for_takeover(args.path, args.goal, given, os.environ))


def _start(args: Namespace, make_plan: Callable[[Options], Plan]) -> int:
    import msgspec

    from bantou_tx.missions.options import Options

    try:
        given: dict[str, Any] = {name: vars(args).get(name) for name in Options.__struct_fields__}
        plan = make_plan(Options.of(**given))
        if args.dry_run:
            show(args, plan.facts(), "\n".join(_described(plan)))
            return 0
        for line in _described(plan):
            note(line)
        from bantou_tx.cli.mission_screen import watch

        outcome = watch(plan)
    except (StartupError, Refusal) as error:
        *details, last = str(error).split("\n")
        for line in details:
            note(line)
        raise Failed(last) from None
    show(args, msgspec.to_builtins(outcome), "\n".join(_summary(outcome)))
    return outcome.exit_code


def _described(plan: Plan) -> list[str]:
    facts = [f"{name + ':':12}{' '.join(text.split())}" for name, text in plan.facts().items()]
    return [*facts, *plan.cautions(), ""]


def _summary(outcome: Outcome) -> list[str]:
    from bantou_tx.missions.progress import amount
    from bantou_tx.missions.report import REPORT

    done = sum(task.status == "done" for task in outcome.tasks)
    lines = [
        outcome.headline,
        outcome.summary,
        f"{done} of {len(outcome.tasks)} tasks are done, for {amount(outcome.spent)}.",
        *(f"Open: {item}" for item in outcome.open[:10]),
        outcome.branch and f"To take the changes: git merge {outcome.branch}",
        outcome.pull_request,
        f"Report: {os.path.join(outcome.output, REPORT)}",
        HOW_TO_GO_ON.get(outcome.ending),
    ]
    return [" ".join(line.split("\n")) for line in lines if line]
