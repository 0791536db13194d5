"""Whether each CLI runs, and in which version."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bantou_tx import times
from bantou_tx.config.schema import Config
from bantou_tx.doctor import seats
from bantou_tx.doctor.findings import Finding, fail, ok, warn
from bantou_tx.doctor.seats import Seat
from bantou_tx.workspace import commands

TESTED = {"claude": "2.1.358", "codex": "0.173.0"}
PACKAGES = {"claude": "@anthropic-ai/claude-code", "codex": "@openai/codex"}
TIMEOUT_MS = 20 * times.SECOND


async def check(
    reactor: Any, config: Config, env: Mapping[str, str], everyone: list[Seat]
) -> tuple[list[Finding], list[Seat]]:
    """Also returns the seats whose CLI runs."""
    groups = defaultdict(list)
    for seat in everyone:
        groups[seat.runtime, seat.path or seat.program].append(seat)
    findings, runnable = [], []
    for group in groups.values():
        version, trouble = await _version(reactor, group[0])
        findings.append(_broken(group, trouble) if trouble else _working(group[0], version))
        runnable += [] if trouble else group
    for runtime in TESTED.keys() - {seat.runtime for seat in everyone}:
        spare = Seat("", runtime, config.session, {**env, **config.session.env}, False)
        version, trouble = await _version(reactor, spare)
        found = trouble or f"{version} at {spare.path}"
        findings.append(ok(runtime, f"{found}; no agent uses it"))
    return findings, runnable


async def _version(reactor: Any, seat: Seat) -> tuple[str, str]:
    """The version, or else what is wrong."""
    if seat.path is None:
        where = "is not an executable file" if "/" in seat.program else "is not on the PATH"
        return "", f"{seat.program} {where}"
    argv = [seat.path, "--version"]
    done = await commands.run(reactor, reactor, argv, Path("/"), seat.env, TIMEOUT_MS)
    version = re.search(r"\d{1,9}\.\d{1,9}\.\d{1,9}", done.stdout)
    if version and not done.code:
        return version[0], ""
    said = (done.stderr or done.stdout).strip()[-300:] or f"exit code {done.code}"
    why = f"no answer within {TIMEOUT_MS // times.SECOND} s" if done.timed_out else said
    return "", f"`{seat.path} --version` failed ({why})"


def _broken(group: list[Seat], trouble: str) -> Finding:
    runtime = group[0].runtime
    report = fail if any(seat.is_relied_on for seat in group) else warn
    return report(
        runtime,
        f"{trouble}, so {seats.names(group)} cannot run",
        f'run `npm install -g {PACKAGES[runtime]}`, or set "{runtime}" in "session" to its path',
    )


def _working(seat: Seat, version: str) -> Finding:
    runtime, tested = seat.runtime, TESTED[seat.runtime]
    if [*map(int, version.split("."))] < [*map(int, tested.split("."))]:
        text = f"{version} at {seat.path} is older than {tested}, with which bantou is tested"
        return warn(runtime, text, f"update it: `npm install -g {PACKAGES[runtime]}`")
    return ok(runtime, f"{version} at {seat.path}")
