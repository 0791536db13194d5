"""Runs a job's `when`. It runs the repository's code, so it runs where and as checks do."""

import re

from bantou_tx.errors import Refusal
from bantou_tx.landing.checking import NOT_RUN, Checker
from bantou_tx.text.escaping import mask_credentials
from bantou_tx.work.base import Base
from bantou_tx.workspace.files import make_private_directory
from bantou_tx.workspace.layout import Layout

_NOT_STARTED = re.compile(
    r"^\S*\b(ba|da)?sh: .*(not found|Permission denied|No such file or directory)$", re.M
)
"""`! ruff check .` turns the exit code of a missing ruff into 0, and `| grep .` into 1."""


async def ask_when(
    checker: Checker, base: Base, layout: Layout, command: str, agent: str
) -> str | None:
    """Its output if there is work, and None if there is none. Otherwise it raises a Refusal."""
    fresh, tip = checker.fresh, await base.current(fetch_within=0)
    async with checker.lock:
        where = await fresh.surroundings()
        if tip:
            directory = await fresh.check_out(tip, where)
        else:
            make_private_directory(directory := layout.agent_dir(agent))
        ended = await fresh.run_script(command, directory, where)
    output = mask_credentials(ended.output)
    is_missing = _NOT_STARTED.search(output) or NOT_RUN.search(output)
    if is_missing or ended.code not in (0, 1):
        ending = "could not start a command" if is_missing else ended.ending
        raise Refusal(f"`{fresh.shown(command)}` {ending}.\n{output}".strip())
    return None if ended.code else output
