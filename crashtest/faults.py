"""What goes wrong. Each fault leaves the machine well again, but perhaps the daemon dead."""

import resource
import time
from contextlib import suppress

import psutil

from crashtest import sandbox
from crashtest.daemon import comes_true
from crashtest.tracing import SYNCS, injecting


class Faults:
    def __init__(self, daemon, census, record, random):
        self.kills = 0
        self._daemon = daemon
        self._census = census
        self._record = record
        self._random = random
        self.write_failures = [self.fill_the_disk, self.fail_every_write, self.fail_some_syncs]
        self._troubles = [
            *self.write_failures,
            self.freeze_the_daemon,
            self.freeze_a_child,
            self.move_the_clock_on,
            self.move_the_clock_back,
        ]
        self._daemon_kills = [
            self.kill_the_daemon,
            self.kill_the_daemon_at_a_sync,
            self.kill_the_daemon_before_a_reply,
            self.kill_the_daemon_and_its_watchdog,
            self.kill_the_daemon_and_recycle_pids,
            self.kill_the_daemon_as_it_starts,
            self.kill_the_daemon_on_a_full_disk,
            self.stop_the_daemon,
        ]

    def deck(self):
        """Every fault at least once, in a random order."""
        deck = [*self._troubles, *self._daemon_kills, self.kill_the_watchdog]
        deck += [self.kill_a_child] * 12
        self._random.shuffle(deck)
        return deck

    def ends_the_daemon(self, fault):
        return fault in self._daemon_kills

    def inflict(self, fault):
        self._pause(0.25)
        self._record.saw("fault", fault=fault.__name__.replace("_", " "))
        fault()

    def kill_a_child(self):
        comes_true(lambda: self._daemon.children()[0], 2)
        self._kill("child", self._one_of(self._daemon.children()[0]))

    def kill_the_watchdog(self):
        self._kill("watchdog", self._watchdogs())

    def _watchdogs(self):
        """A daemon that has just started has none until its first child."""
        comes_true(lambda: self._daemon.children()[1], 5)
        return self._daemon.children()[1]

    def kill_the_daemon(self):
        self._kill("daemon", [self._daemon.process])
        self._daemon.ended()

    def kill_the_daemon_at_a_sync(self):
        """A commit is written, and nobody has been told."""
        self._kill_the_daemon_at(SYNCS)

    def kill_the_daemon_before_a_reply(self):
        self._kill_the_daemon_at("sendto")

    def kill_the_daemon_and_its_watchdog(self):
        """Only the next daemon can end the children."""
        watchdogs = self._watchdogs()
        self._daemon.process.suspend()
        self._kill("watchdog", watchdogs)
        self.kill_the_daemon()

    def kill_the_daemon_and_recycle_pids(self):
        clis, watchdogs = self._daemon.children()
        self.kill_the_daemon()
        if watchdogs:
            self._census.look_for_strays("the daemon was killed")
        for process in [*clis, self._daemon.process]:
            self._census.recycle(process.pid, self._daemon.workspace)

    def kill_the_daemon_as_it_starts(self):
        self.kill_the_daemon()
        self._daemon.spawn()
        # Most of a start is imports. Recovery comes last.
        time.sleep(self._daemon.start_seconds * self._random.uniform(0.75, 1))
        self.kill_the_daemon()

    def kill_the_daemon_on_a_full_disk(self):
        with sandbox.full(self._daemon.disk):
            self._pause(0.5)
            self.kill_the_daemon()

    def stop_the_daemon(self):
        self._daemon.process.terminate()
        if not self._daemon.ended() or self._daemon.process.returncode:
            self._record.saw("mishap", text="after SIGTERM the daemon did not exit with 0")
            self.kill_the_daemon()

    def fill_the_disk(self):
        with sandbox.full(self._daemon.disk):
            self._pause(1)

    def fail_every_write(self):
        process, endless = self._daemon.process, resource.RLIM_INFINITY
        process.rlimit(resource.RLIMIT_FSIZE, (0, endless))
        self._pause(1)
        for each in (process, *process.children()):
            with suppress(psutil.Error):
                each.rlimit(resource.RLIMIT_FSIZE, (endless, endless))

    def fail_some_syncs(self):
        with injecting(
            self._daemon.process, SYNCS, f"error=EIO:when=1+{self._random.randint(2, 4)}"
        ):
            self._pause(1)

    def freeze_the_daemon(self):
        self._freeze([self._daemon.process])

    def freeze_a_child(self):
        self._freeze(self._one_of(self._daemon.children()[0]))

    def move_the_clock_on(self):
        self._daemon.move_clock(self._random.choice([5, 90, 3600]))

    def move_the_clock_back(self):
        self._daemon.move_clock(-self._random.choice([1, 20]))

    def _kill(self, whom, processes):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
                self._count_kill(whom)

    def _kill_the_daemon_at(self, calls):
        with injecting(
            self._daemon.process, calls, f"signal=KILL:when={self._random.randint(1, 20)}"
        ):
            comes_true(lambda: not self._daemon.is_running, 3)
        if self._daemon.is_running:
            self.kill_the_daemon()
        else:
            self._count_kill("daemon")

    def _count_kill(self, whom):
        self.kills += 1
        self._record.saw("kill", whom=whom)

    def _freeze(self, processes):
        with suppress(psutil.NoSuchProcess):
            for process in processes:
                process.suspend()
                self._pause(1)
                process.resume()

    def _one_of(self, processes):
        # One draw however many there are, so that a seed always gives the same faults.
        place = int(self._random.random() * len(processes))
        return processes[place : place + 1]

    def _pause(self, longest):
        time.sleep(self._random.uniform(longest / 5, longest))
