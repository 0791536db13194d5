"""Daemons forked from a process that has done the imports, which are most of a start."""

import atexit
import multiprocessing
import os
import signal
import subprocess
import sys
import time

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["bantou_tx.daemon.service", "tests.support.clocked", __name__])


class Forked:
    """A daemon, with as much of `subprocess.Popen` as tests use."""

    def __init__(self, config, offset, cwd, env, log):
        self._process = _context.Process(target=_serve, args=(config, offset, cwd, env, log))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("the daemon", timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _serve(config, offset, cwd, env, log):
    from twisted.internet import reactor

    from bantou_tx.daemon import program
    from tests.support.clocked import MovedClock

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    with open(log, "ab") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    # The imports have made a reactor, whose poller and waker every fork would share.
    reactor.__init__()
    program.run(str(config), offset and MovedClock(offset))
    # `multiprocessing` leaves by `os._exit`.
    atexit._run_exitfuncs()
