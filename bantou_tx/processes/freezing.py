"""Halts whole families and lets them go on. All of it blocks."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil

from bantou_tx.processes.families import Family, ProcessId

MOST_AT_ONCE = 32


def freeze(processes: Sequence[ProcessId]) -> None:
    _for_each(_freeze, processes)


def thaw(processes: Sequence[ProcessId]) -> None:
    """Harmless for those that run."""
    _for_each(_thaw, processes)


def _for_each(act: Callable[[Family], None], processes: Sequence[ProcessId]) -> None:
    # Threads share their readings of the machine's processes.
    with ThreadPoolExecutor(MOST_AT_ONCE) as threads:
        list(threads.map(lambda each: act(Family(each, is_recent=True)), processes))


def _freeze(family: Family) -> None:
    frozen: set[psutil.Process] = set()
    # One that still runs may start another.
    while running := family.members() - frozen:
        # A shell that sees its command stop takes that for its end, so parents go first.
        for member in sorted(running, key=_depth):
            with suppress(psutil.Error):
                member.suspend()
        frozen |= running


def _thaw(family: Family) -> None:
    for member in sorted(family.members(), key=_depth, reverse=True):
        with suppress(psutil.Error):
            member.resume()


def _depth(process: psutil.Process) -> int:
    try:
        return len(process.parents())
    except psutil.Error:
        return 0
