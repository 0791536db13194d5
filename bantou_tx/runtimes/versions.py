"""Reading and comparing the versions that the CLIs tell."""

import re
from collections.abc import Mapping
from pathlib import Path

from bantou_tx.processes.runner import Completed, Runner
from bantou_tx.times import SECOND

TIMEOUT_MS = 20 * SECOND


async def ask(runner: Runner, program: str, env: Mapping[str, str]) -> tuple[str | None, Completed]:
    """The version that `--version` names, if any, and how that command ended."""
    done = await runner.run([program, "--version"], Path("/"), env, TIMEOUT_MS)
    return named_in(done.stdout), done


def named_in(text: str) -> str | None:
    found = re.search(r"\d{1,9}\.\d{1,9}\.\d{1,9}", text)
    return found[0] if found else None


def is_older(version: str, other: str) -> bool:
    """A build from source calls itself 0.0.0, whatever its age."""
    return [0, 0, 0] < [*map(int, version.split("."))] < [*map(int, other.split("."))]
