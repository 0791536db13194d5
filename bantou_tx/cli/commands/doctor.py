"""Finding out what would go wrong, before the daemon is left alone."""

from __future__ import annotations

import os
import signal
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING

from bantou_tx.cli.config import load_config
from bantou_tx.cli.declare import Failed, Switch, command
from bantou_tx.cli.output import say, show
from bantou_tx.client import Client
from bantou_tx.text.escaping import one_line

if TYPE_CHECKING:
    from collections.abc import Generator

    from bantou_tx.doctor.findings import Finding


@command(
    Switch("--live", help="Also spend a few real turns on a kick, a resume and a worker."),
    Switch("--no-check", help="Do not run the setup and `landing.check`."),
)
def doctor(client: Client, args: Namespace) -> int:
    """Check the config, ports, disk and sandbox, and try the logins, git and the check as an agent.

    It needs no daemon, and without `--live` it spends nothing. It exits 1 if a check fails.
    """
    import msgspec

    found = []
    with closing(_findings(args)) as findings:
        for finding in findings:
            found.append(finding)
            if not args.json:
                say("\n".join(_lines(finding)))
    failures, warnings = (sum(f.status == status for f in found) for status in ("fail", "warn"))
    summary = (
        f"\n{failures} failed, {warnings} to look at." if failures + warnings else "\nAll is well."
    )
    show(args, {"ok": not failures, "findings": msgspec.to_builtins(found)}, summary)
    return 1 if failures else 0


def _findings(args: Namespace) -> Generator[Finding, None, None]:
    from bantou_tx.doctor import checkup, findings

    try:
        loaded = load_config(args.config)
    except Failed as error:
        yield findings.fail("config", str(error), "correct that, and run this again")
        return
    yield from checkup.examine(loaded, os.environ, not args.no_check)
    if args.live:
        from bantou_tx.doctor import live

        # Each of these must end the scratch daemon's workers too.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.default_int_handler)
        yield from live.examine(loaded.config, os.environ)


def _lines(finding: Finding) -> Iterator[str]:
    status = "FAIL" if finding.status == "fail" else finding.status
    yield f"{status:5} {finding.check:12} {one_line(finding.text)}"
    if finding.advice:
        yield f"{'':18} -> {one_line(finding.advice)}"
