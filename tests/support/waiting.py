"""Waiting for what real parts do in their own time."""

import inspect
import os
import re
import time
from contextlib import suppress
from pathlib import Path

import psutil
from twisted.internet import reactor
from twisted.internet.task import deferLater

PATIENCE = int(os.environ.get("PATIENCE", 90))
"""Seconds that a test waits for anything."""
PID_SPACE = "$(readlink /proc/self/ns/pid)"


def _tries(what, timeout):
    """Gives the pause after each. It grows, since asking takes the processor from the work."""
    began = time.monotonic()
    while (waited := time.monotonic() - began) < timeout:
        yield min(0.01 + waited / 4, 0.15)
    raise AssertionError(f"gave up waiting for {what}")


def until(condition, what="the condition", timeout=PATIENCE):
    """Blocks, and returns the condition's first true value."""
    for pause in _tries(what, timeout):
        if value := condition():
            return value
        time.sleep(pause)
    return None


async def eventually(condition, what="the condition", timeout=PATIENCE):
    """`until`, with the reactor running. The condition may be awaitable."""
    for pause in _tries(what, timeout):
        value = condition()
        if value := await value if inspect.isawaitable(value) else value:
            return value
        await deferLater(reactor, pause)
    return None


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def pid_in(path):
    """The pid that a script writes to `path`, or None until it has.

    One in a sandbox adds `PID_SPACE`. Its pid is then translated, while it is alive.
    """
    if not (path.exists() and (text := path.read_text()).endswith("\n")):
        return None
    pid, *space = text.split()
    return pid_outside(pid, *space) if space else int(pid)


def pid_outside(pid, space):
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            is_there = os.readlink(status.with_name("ns") / "pid") == space
            if is_there and re.search(rf"^NSpid:.*\t{pid}$", status.read_text(), re.M):
                return int(status.parent.name)
    return None
