"""Watches the daemon's system calls from outside, or makes them fail, with strace."""

import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

from crashtest import witness
from crashtest.daemon import comes_true

SYNCS = "fsync,fdatasync"

_CALL = re.compile(r"\d+ +(\w+)\(\d+<([^>]*)>")
_MEANINGS = {"recvfrom": "request", "sendto": "answer", "pwrite64": "write"}


@contextmanager
def strace(process, *options):
    command = ["strace", "-f", "-qq", "--detach-on=execve", *options, "-p", str(process.pid)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as tracer:
        comes_true(lambda: tracer.poll() is not None or _is_traced(process))
        if tracer.poll():
            raise RuntimeError("strace could not attach to the daemon")
        try:
            yield
        finally:
            # Asked to detach, strace deadlocks with a daemon that is just starting a child.
            tracer.kill()


def injecting(process, calls, effect):
    return strace(process, "-o", "/dev/null", f"--trace={calls}", f"--inject={calls}:{effect}")


@contextmanager
def witnessing_receipts(process, record):
    """Records each request, write, sync and answer, in the order in which they ended."""
    path = record.path.with_name("strace.txt")
    calls = f"--trace={SYNCS},{','.join(_MEANINGS)}"
    # With slow syncs, an answer that does not wait for its own is sure to overtake it.
    slowly = f"--inject={SYNCS}:delay_enter=20ms"
    with strace(process, "-o", path, "-y", "-s", "65536", "--successful-only", calls, slowly):
        yield
    for line in path.read_text().splitlines():
        if call := _CALL.match(line):
            meaning = _MEANINGS.get(call[1], "sync")
            record.saw("call", call=meaning, file=call[2], names=witness.names(line))


def _is_traced(process):
    try:
        threads = Path(f"/proc/{process.pid}/task").glob("*/status")
        return all("TracerPid:\t0\n" not in status.read_text() for status in threads)
    except OSError:
        return False
