import os
import shlex
import subprocess
import sys

import psutil
from twisted.internet import reactor
from twisted.internet.defer import CancelledError, Deferred
from twisted.trial.unittest import TestCase

from bantou_tx.processes.runner import Completed
from tests.support.git import ISOLATED
from tests.support.runner import new_runner
from tests.support.store import new_clock, scratch
from tests.support.waiting import eventually, is_alive, pid_in

DETACH = shlex.join(
    [
        sys.executable,
        "-c",
        "import os, time; os.setsid(); print(os.getpid(), file=open('detached', 'w'), flush=True);"
        " time.sleep(300)",
    ]
)


class Commands(TestCase):
    def setUp(self):
        self.clock = new_clock()
        self.runner = new_runner(self, self.clock)
        self.directory = scratch(self)

    def start(self, *argv):
        running = self.runner.run(argv, self.directory, ISOLATED, 5000, 1000)
        return Deferred.fromCoroutine(running)

    def pid_in(self, name):
        return eventually(lambda: pid_in(self.directory / name))

    def shell(self, script):
        return self.start("sh", "-c", script)

    async def test_code_and_output_come_back_and_stdin_is_empty(self):
        done = await self.shell("cat; pwd; echo 世界 >&2; exit 3")
        self.assertEqual(done, Completed(3, f"{self.directory}\n".encode(), "世界\n", False))

    async def test_a_command_is_outside_our_session(self):
        done = await self.start(sys.executable, "-c", "import os; print(os.getsid(0))")
        self.assertNotEqual(int(done.stdout), os.getsid(0))

    async def test_a_missing_program_is_named(self):
        done = await self.start("no-such-program")
        self.assertEqual(done.code, 127)
        self.assertIn("no-such-program", done.stderr)

    async def test_long_output_keeps_its_start_and_end(self):
        done = await self.shell("echo start; yes | head -c 3000000; echo end")
        self.assertRegex(done.stdout, r"(?s)^start\n.{494}\n\[2999010 bytes left out\]\n.*end\n$")
        self.assertLess(len(done.stdout), 1100)

    async def test_a_timeout_ends_even_detached_and_stubborn_descendants(self):
        running = self.shell(f"trap '' TERM; {DETACH} & sleep 300 & echo $! > child; wait")
        family = [await self.pid_in("child"), await self.pid_in("detached")]
        self.clock.advance(5)
        self.assertTrue((await running).timed_out)
        await eventually(lambda: not any(map(is_alive, family)))

    async def test_cancelling_waits_for_the_end(self):
        running = self.shell("echo $$ > pid; exec sleep 300")
        process = await self.pid_in("pid")
        running.cancel()
        await self.assertFailure(running, CancelledError)
        self.assertTrue(not is_alive(process))
        self.assertEqual(self.clock.getDelayedCalls(), [])

    async def test_the_heartbeat_ends_with_the_work(self):
        await self.shell(":")
        before = set(reactor.getDelayedCalls())
        ended = await self.runner.run_script(":", self.directory, ISOLATED, 5000, 1000)
        self.assertEqual(ended.code, 0)
        self.assertEqual(set(reactor.getDelayedCalls()) - before, set())

    async def test_nothing_outlives_a_command_however_it_has_left(self):
        ways = {"plain": "", "detached": "setsid", "unmarked": "env -i"}
        script = "".join(
            f"{way} /bin/sh -c 'echo $$ > {name}; exec /bin/sleep 300' &\n"
            for name, way in ways.items()
        )
        running = self.shell(f"{script} until [ -e go ]; do sleep 0.01; done; echo ok")
        strays = [await self.pid_in(name) for name in ways]
        (self.directory / "go").touch()
        self.assertEqual((await running).stdout, "ok\n")
        self.assertEqual(list(filter(is_alive, strays)), [])

    async def test_nor_does_one_that_is_still_starting_when_the_command_exits(self):
        for _ in range(30):
            done = await self.shell("setsid sleep 777 & echo $!")
            self.assertFalse(is_alive(int(done.stdout)))

    async def test_what_is_left_gets_sigterm_first(self):
        stray = "trap 'touch warned; exit' TERM; touch ready; while :; do sleep 0.01; done"
        await self.shell(f'setsid sh -c "{stray}" 2>&- & until [ -e ready ]; do sleep 0.01; done')
        self.assertTrue((self.directory / "warned").exists())

    async def test_a_command_does_not_outlive_a_killed_daemon(self):
        script = """
import os, pathlib
from twisted.internet import task
from bantou_tx.processes.runner import Runner
argv = ["sh", "-c", "timeout 300 sh -c 'echo $$ > pid; exec sleep 300'; true"]
task.react(lambda reactor: Runner(reactor, reactor).run(argv, pathlib.Path(), os.environ, 300_000))
"""
        with subprocess.Popen([sys.executable, "-c", script], cwd=self.directory) as daemon:
            try:
                process = await self.pid_in("pid")
            finally:
                daemon.kill()
        await eventually(lambda: not is_alive(process))

    async def test_one_that_shows_no_mark_is_known_by_a_marked_neighbour(self):
        # `env -i` stands in for a program of macOS's. Their session's first process has gone.
        (self.directory / "detach").write_text(
            "env -i /bin/sleep 300 & echo $! > hidden\nsh -c 'echo $$ > marked; exec sleep 300' &\n"
        )
        running = self.shell(
            "setsid -w sh detach; touch gone; until [ -e go ]; do sleep 0.01; done"
        )
        strays = [await self.pid_in("hidden"), await self.pid_in("marked")]
        await eventually(lambda: psutil.Process(strays[0]).cmdline()[:1] == ["/bin/sleep"])
        await eventually((self.directory / "gone").exists)
        (self.directory / "go").touch()
        await running
        self.assertEqual(list(filter(is_alive, strays)), [])
