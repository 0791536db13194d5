"""The processes that caps have detached. They are known by the mark that they inherit."""

import os

from msgspec import Struct
from twisted.internet.threads import deferToThread

from bantou_tx.agents.role import owner
from bantou_tx.caps import wire
from bantou_tx.operations.core import Core
from bantou_tx.runtimes import processes
from bantou_tx.text.escaping import mask_credentials


class Worker(Struct):
    cap: str
    pid: int
    command: str


async def alive(core: Core) -> list[Worker]:
    """One per tree of processes."""
    prefix = owner(core.layout.root, wire.address(""))
    found = await _detached(core, prefix)
    pids = {process.pid for process in found}
    return [
        Worker(p.mark.removeprefix(prefix).partition("/")[0], p.pid, mask_credentials(p.command))
        for p in found
        if p.ppid not in pids
    ]


async def end(core: Core, cap_id: str) -> int:
    """Returns how many processes were ended."""
    found = await _detached(core, owner(core.layout.root, wire.address(cap_id)) + "/")
    await deferToThread(processes.end_marked, found)
    return len(found)


async def _detached(core: Core, prefix: str) -> list[processes.Marked]:
    daemon = processes.identify(os.getpid(), "", keeps_workers=True)
    return await deferToThread(processes.marked, prefix, besides=[daemon])
