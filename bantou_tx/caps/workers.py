"""The processes that caps have detached. They are known by the mark that they inherit."""

import os

from msgspec import Struct

from bantou_tx.agents.role import owner
from bantou_tx.caps import wire
from bantou_tx.processes import families
from bantou_tx.text.escaping import mask_credentials
from bantou_tx.workspace.layout import Layout


class Worker(Struct):
    cap: str
    pid: int
    command: str


def alive(layout: Layout) -> list[Worker]:
    """One per tree of processes. It blocks."""
    prefix = owner(layout.root, wire.address(""))
    found = families.marked(prefix, besides=_daemon())
    pids = {each.process.pid for each in found}
    return [
        Worker(
            each.process.mark.removeprefix(prefix).partition("/")[0],
            each.process.pid,
            mask_credentials(each.command),
        )
        for each in found
        if each.ppid not in pids
    ]


def end(layout: Layout, cap_id: str) -> int:
    """Returns how many processes were ended. It blocks."""
    return families.end_marked(owner(layout.root, wire.address(cap_id)) + "/", besides=_daemon())


def _daemon() -> list[families.ProcessId]:
    return [families.identify(os.getpid(), "", keeps_workers=True)]
