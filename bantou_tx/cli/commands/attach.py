"""Taking an agent's place at its CLI."""

import codecs
import os
import select
import signal
import termios
import tty
from argparse import Namespace
from base64 import b64decode
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from threading import Event, Thread
from typing import Any

from bantou_tx.cli.declare import Argument, Failed, command
from bantou_tx.cli.output import note
from bantou_tx.client import Client, ClientError

PLAIN_AGAIN = b"\x1b[<u\x1b[>4m\x1b[?1000;1002;1003;1004;1006;2004;2031l\x1b[?1047l\x1b[?25h\x1b[m"
"""A CLI that is ended leaves its modes of keyboard, mouse, screen and cursor behind."""
SUSPEND = "\x1a"
"""No shell is there to continue it."""
INTERRUPT = b"\x03"
"""It gives up, until the CLI is there to hear it."""
ENDINGS = (signal.SIGHUP, signal.SIGTERM, signal.SIGINT)


@command(Argument("name", help="A team agent, or a task."))
def attach(client: Client, args: Namespace) -> None:
    """Hold an agent, and open its session in the CLI's own interface.

    Its turn is interrupted, and its mail waits. Leaving the CLI hands it back.
    """
    if not (os.isatty(0) and os.isatty(1)):
        raise Failed("attach needs a terminal; `bantou ask` does not")
    term, colorterm = os.environ.get("TERM"), os.environ.get("COLORTERM")
    opened = client.terminal_open(args.name, term=term, colorterm=colorterm, **_size())
    agent, task = opened["agent"], opened.get("task")
    note(
        f"Opening the session of {agent}{f' on task {task[:8]}' if task else ''}. Ctrl-C gives up."
    )
    # A client serves one thread.
    reader = Client(args.url, config=args.config, ca=args.ca)
    read = partial(reader.terminal_read, agent, opened["id"])
    write = partial(client.terminal_write, agent, opened["id"])
    troubles: list[str] = []
    has_appeared = Event()
    with _raw_terminal() as (woken, wake):
        Thread(target=_show_output, args=(read, has_appeared, troubles, wake), daemon=True).start()
        try:
            _pass_keys(write, has_appeared, woken)
        finally:
            with suppress(ClientError):
                write(leave=True)
    if any(troubles):
        raise Failed(f"{agent} is handed back: {troubles[0]}")
    note(f"{agent} is handed back.")


def _size() -> dict[str, Any]:
    rows, columns = termios.tcgetwinsize(1)
    return {"rows": rows or None, "columns": columns or None}


@contextmanager
def _raw_terminal() -> Iterator[tuple[int, int]]:
    """Gives a pipe, to which each signal writes its number."""
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (*ENDINGS, signal.SIGWINCH):
        signal.signal(number, lambda *_: None)
    before = termios.tcgetattr(0)
    tty.setraw(0)
    try:
        yield woken, wake
    finally:
        with suppress(OSError, termios.error):
            os.write(1, PLAIN_AGAIN)
            termios.tcsetattr(0, termios.TCSAFLUSH, before)


def _pass_keys(write: Callable[..., object], has_appeared: Event, woken: int) -> None:
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    while True:
        if woken in select.select([0, woken], [], [])[0]:
            if set(os.read(woken, 100)) != {signal.SIGWINCH}:
                return
            write(**_size())
        elif (keys := os.read(0, 16_384)) and (has_appeared.is_set() or INTERRUPT not in keys):
            write(keys=decoder.decode(keys).replace(SUSPEND, ""))
        else:
            return


def _show_output(
    read: Callable[..., Any], has_appeared: Event, troubles: list[str], wake: int
) -> None:
    position = 0
    try:
        while True:
            page = read(position=position)
            output = b64decode(page["output"])
            while output:
                has_appeared.set()
                written = os.write(1, output)
                position, output = position + written, output[written:]
            if page["ended"]:
                troubles.append(page.get("trouble", ""))
                break
    except (ClientError, OSError) as error:
        troubles.append(str(error))
    os.write(wake, b"\0")
