"""Looks at the processes in the sandbox: those that should be gone, and those that must live."""

import os
import subprocess
from contextlib import suppress

import psutil

from crashtest import sandbox
from crashtest.daemon import comes_true


class Census:
    def __init__(self, record, grace):
        self._grace = grace
        self._record = record
        self._bystanders = []

    def recycle(self, pid, cwd):
        """Starts an innocent process under a pid that the daemon has known."""
        comes_true(lambda: self._start_bystander(pid, cwd), 2)

    def _start_bystander(self, pid, cwd):
        """Another process may get in between, so this says whether it got the pid."""
        if psutil.pid_exists(pid):
            return False
        sandbox.give_next(pid)
        bystander = subprocess.Popen(["sleep", "infinity"], cwd=cwd, start_new_session=True)
        self._bystanders.append((bystander, bystander.pid == pid))
        return bystander.pid == pid

    def look_for_strays(self, when):
        comes_true(lambda: not self._strays(), self._grace)
        strays = self._strays()
        self._record.saw("census", when=when, strays=[command for _, command in strays])
        _kill(strays)

    def count_survivors(self):
        """Then it ends them, so that they do not pile up."""
        for bystander, is_recycled in self._bystanders:
            lives = bystander.poll() is None
            self._record.saw("bystander", pid=bystander.pid, recycled=is_recycled, lives=lives)
            bystander.kill()
            bystander.wait()
        self._bystanders.clear()
        workers = [orphan for orphan in _orphans() if orphan[1].startswith("worker ")]
        self._record.saw("workers", pids=[process.pid for process, _ in workers])
        _kill(workers)

    def _strays(self):
        return [orphan for orphan in _orphans() if not orphan[1].startswith("worker ")]


def _orphans():
    """Whatever has lost its parent is a child of the sandbox's first process, as we are."""
    found = []
    for process in psutil.Process(1).children():
        with suppress(psutil.Error):
            if process.pid != os.getpid() and process.status() != psutil.STATUS_ZOMBIE:
                found.append((process, " ".join(process.cmdline())[:200]))
    return found


def _kill(orphans):
    for process, _ in orphans:
        with suppress(psutil.Error):
            process.kill()
