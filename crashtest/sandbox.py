"""Namespaces and a disk of our own, so that no fault reaches anything else on the machine."""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

INSIDE = "CRASHTEST_INSIDE"
MB = 1024 * 1024
DISK_BYTES = 4096 * MB


def enter():
    """Starts this program again inside. When it ends, so does every process in there."""
    if os.environ.get(INSIDE) and os.getppid() == 1:
        return
    unshare = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
    # The shell stays as process 1, and reaps the orphans.
    init = ["sh", "-c", 'ip link set lo up && "$@"; exit $?', "sh", sys.executable]
    os.execvpe("unshare", [*unshare, *init, *sys.orig_argv[1:]], {**os.environ, INSIDE: "1"})


def mount(disk):
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "disk", disk], check=True)


def unmount(disk):
    subprocess.run(["umount", "--lazy", disk], check=True)


@contextmanager
def full(disk):
    """Shrinks the disk first, so that filling it takes little memory."""
    status = os.statvfs(disk)
    _resize(disk, (status.f_blocks - status.f_bfree) * status.f_frsize + 64 * MB)
    ballast = disk / "ballast"
    with open(ballast, "wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(MB))
    try:
        yield
    finally:
        ballast.unlink()
        _resize(disk, DISK_BYTES)


def _resize(disk, size):
    options = ["--options-mode=ignore", "-o", f"remount,size={size}"]
    subprocess.run(["mount", *options, disk], check=True)


def give_next(pid):
    """The next process gets this pid, if it is free."""
    Path("/proc/sys/kernel/ns_last_pid").write_text(str(pid - 1))
