"""Having systemd or launchd keep the daemon running."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from typing import TYPE_CHECKING

from bantou_tx.cli.config import load_config
from bantou_tx.cli.declare import Argument, Failed, Switch, command
from bantou_tx.cli.output import show
from bantou_tx.client import Client

if TYPE_CHECKING:
    from bantou_tx.doctor.service.plan import Draft, ServicePlan


@command(
    Argument("--format", choices=("systemd", "launchd"), help="Default: launchd on macOS."),
    Argument("--name", help="Default: `bantou`, and for a team its directory's name after that."),
    Switch("--print", help="Print the file, and write nothing."),
    Switch("--force", help="Replace a file that differs."),
)
def service(client: Client, args: Namespace) -> None:
    """Write a systemd user unit or a launchd plist for the daemon.

    Run it in a shell whose PATH finds the CLIs. It starts nothing, and says what to run next.
    """
    from bantou_tx.doctor.service import launchd, systemd
    from bantou_tx.doctor.service.plan import plan
    from bantou_tx.errors import Invalid, StartupError

    try:
        planned = plan(load_config(args.config), os.environ, args.name)
    except (StartupError, Invalid) as error:
        raise Failed(str(error)) from None
    is_launchd = args.format == "launchd" if args.format else sys.platform == "darwin"
    draft = (launchd if is_launchd else systemd).draft(planned)
    is_written = not args.print and _write(draft, args.force)
    result = {
        "path": str(draft.path),
        "written": is_written,
        "text": draft.text,
        "envFile": str(planned.env_file),
        "leftOut": planned.left_out,
        "commands": draft.commands,
    }
    text = draft.text.rstrip() if args.print else _next_steps(planned, draft, is_written)
    show(args, result, text)


def _write(draft: Draft, replaces: bool) -> bool:
    from bantou_tx.workspace.files import write_atomically

    path, data = draft.path, draft.text.encode()
    if path.is_file() and path.read_bytes() == data:
        return False
    if os.path.lexists(path) and not replaces:
        raise Failed(
            f"{path} exists and differs: --print shows the new one, --force replaces it,"
            " and --name writes another"
        )
    if draft.log:
        draft.log.parent.mkdir(parents=True, exist_ok=True)
        draft.log.touch(0o600)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data, 0o644)
    return True


def _next_steps(plan: ServicePlan, draft: Draft, is_written: bool) -> str:
    lines = [f"Wrote {draft.path}" if is_written else f"{draft.path} is up to date."]
    if plan.left_out:
        lines += [
            f"\nThe service does not inherit {', '.join(plan.left_out)}. Put those that it needs,",
            f"as NAME='value' lines, in a file that only you can read: {plan.env_file}",
        ]
    for purpose, commands in draft.commands.items():
        lines += [f"\nTo {purpose}:", *(f"  {each}" for each in commands)]
    return "\n".join(lines)
