"""The watchdog's own process. When its input ends, so has the daemon, and it ends the children.

Each line of input is the whole of `Children`. While some are at work, the daemon also sends an
empty line each second. If that stops, nobody counts what they spend, so they are frozen.
Each line of output is for the daemon's log.
"""

import os
import select
import time
from contextlib import suppress

import msgspec

from bantou_tx.concurrency.clocks import STOPPED_AFTER_SECONDS
from bantou_tx.processes import freezing
from bantou_tx.processes.families import ProcessId, end_all
from bantou_tx.processes.idle_sleep import IdleSleep


class Children(msgspec.Struct):
    all: list[ProcessId]
    at_work: set[str]
    """The marks of those that run a turn, a check or a setup."""


class Watch:
    def __init__(self) -> None:
        self._children = Children([], set())
        self._unfinished = b""
        self._idle_sleep = IdleSleep(_say)

    def run(self) -> None:
        while self._read():
            if self._children.at_work:
                self._idle_sleep.put_off(time.monotonic())
                if not self._hears_within(STOPPED_AFTER_SECONDS):
                    self._freeze_until_heard()
            else:
                self._wait()
        end_all(self._children.all, is_recent=True)
        self._idle_sleep.allow()

    def _read(self) -> bool:
        """False once the daemon has gone."""
        data = os.read(0, 1024 * 1024)
        *lines, self._unfinished = (self._unfinished + data).split(b"\n")
        if lists := list(filter(None, lines)):
            self._children = msgspec.json.decode(lists[-1], type=Children)
        return bool(data)

    def _freeze_until_heard(self) -> None:
        children, began = self._children, time.monotonic()
        at_work = [each for each in children.all if each.mark in children.at_work]
        freezing.freeze(at_work)
        self._wait()
        # Even if the daemon has died: a frozen process cannot act on SIGTERM.
        freezing.thaw(at_work)
        seconds = time.monotonic() - began
        _say(f"the daemon stood still, so its turns and checks were frozen for {seconds:.0f} s")

    def _wait(self) -> None:
        """Until there is input. Nothing is at work meanwhile."""
        while True:
            due = self._idle_sleep.allowed_at
            if self._hears_within(due and max(due - time.monotonic(), 0)):
                return

    def _hears_within(self, seconds: float | None) -> bool:
        readable, _, _ = select.select([0], [], [], seconds)
        self._idle_sleep.review(time.monotonic())
        return bool(readable)


def _say(line: str) -> None:
    with suppress(BrokenPipeError):
        os.write(1, f"{line}\n".encode())


if __name__ == "__main__":
    Watch().run()
