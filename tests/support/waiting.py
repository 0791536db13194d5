"""Waiting for what real parts do in their own time."""

import inspect
import os
import time

import psutil
from twisted.internet import reactor
from twisted.internet.task import deferLater

PATIENCE = int(os.environ.get("PATIENCE", 90))
"""Seconds that a test waits for anything."""


def _tries(what, timeout):
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        yield
    raise AssertionError(f"gave up waiting for {what}")


def until(condition, what="the condition", timeout=PATIENCE):
    """Blocks, and returns the condition's first true value."""
    for _ in _tries(what, timeout):
        if value := condition():
            return value
        time.sleep(0.02)
    return None


async def eventually(condition, what="the condition", timeout=PATIENCE):
    """`until`, with the reactor running. The condition may be awaitable."""
    for _ in _tries(what, timeout):
        value = condition()
        if value := await value if inspect.isawaitable(value) else value:
            return value
        await deferLater(reactor, 0.005)
    return None


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def pid_in(path):
    """The pid that a script writes to `path`, or None until it has."""
    return int(text) if path.exists() and (text := path.read_text()).endswith("\n") else None
