"""No strays and no bystanders."""

import os
import pickle
import signal
import subprocess
import sys
import uuid
from pathlib import Path
from unittest.mock import patch

import psutil
from msgspec.structs import replace
from twisted.internet.threads import deferToThread

import bantou_tx
from bantou_tx.processes import families
from tests.runtimes.fixture import RuntimeTestCase
from tests.support.waiting import eventually, is_alive

DAEMON = """
import pickle, sys
from twisted.internet import defer, task
from bantou_tx.processes.runner import Runner
from bantou_tx.runtimes.registry import Runtimes

async def main(reactor):
    launch, prompt = pickle.load(sys.stdin.buffer)
    session = Runtimes(Runner(reactor, reactor)).session(launch, None)
    await session.start()
    await session.run(prompt, lambda event: None)

task.react(main)
"""


class ProcessTests(RuntimeTestCase):
    def setUp(self):
        super().setUp()
        self.config["allowedTools"] = ["Bash"]
        detach = f"(setsid {self.sleeper('worker')} >/dev/null 2>&1 &)"
        self.busy = f"[[bash:{detach}]] [[bash:{self.sleeper('command')}]]"

    def popen(self, argv, **options):
        process = subprocess.Popen(argv, **options)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def idler(self, *arguments, mark="", cwd=None):
        argv = [sys.executable, "-c", "import time; time.sleep(300)", *arguments]
        return self.popen(argv, env={families.MARK: mark}, cwd=cwd)

    def daemon(self, prompt, **changes):
        source = Path(bantou_tx.__file__).parent.parent
        daemon = self.popen([sys.executable, "-c", DAEMON], stdin=subprocess.PIPE, cwd=source)
        with daemon.stdin:
            pickle.dump((self.launch(**changes), prompt), daemon.stdin)
        return psutil.Process(daemon.pid)

    async def test_a_caps_worker_outlives_an_interrupt_and_a_stop(self):
        session = await self.started(keeps_workers=True)
        turn = self.begin(session, self.busy)
        worker, command = await self.pid_of("worker"), await self.pid_of("command")
        listed = families.marked(f"{session.launch.owner}/", besides=[session.process])
        self.assertEqual([entry.process.pid for entry in listed], [worker])
        session.interrupt()
        await turn.finished
        await session.stop()
        self.assertEqual((is_alive(worker), is_alive(command)), (True, False))
        self.assertEqual(families.end_all([session.process]), ["gone"])
        await deferToThread(families.end_marked, f"{session.launch.owner}/")
        self.assertFalse(is_alive(worker))

    async def test_the_command_of_a_killed_cap_is_not_taken_for_a_worker(self):
        session = await self.started(keeps_workers=True)
        turn = self.begin(session, self.busy)
        worker, command = await self.pid_of("worker"), await self.pid_of("command")
        os.kill(session.process.pid, signal.SIGKILL)
        self.assertEqual((await turn.finished).ending, "crashed")
        self.assertEqual((is_alive(worker), is_alive(command)), (True, False))

    async def test_a_busy_claude_does_not_work_on_after_the_daemon_is_killed(self):
        daemon = self.daemon(self.busy, keeps_workers=True)
        worker = await self.pid_of("worker")
        await self.pid_of("command")
        family = [process.pid for process in daemon.children(recursive=True)]
        daemon.kill()
        await eventually(lambda: not any(map(is_alive, family)))
        self.assertTrue(is_alive(worker))

    async def test_nor_does_a_deaf_child_although_the_first_watchdog_was_killed(self):
        self.script(f"""
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            begin()
            os.system({f"setsid {self.sleeper('detached')} &"!r})
            time.sleep(300)
        """)
        daemon = self.daemon("go")
        detached = await self.pid_of("detached")

        def watchdogs():
            living = [child for child in daemon.children() if is_alive(child.pid)]
            return [child for child in living if child.cmdline()[1:3] == ["-P", "-m"]]

        (first,) = await eventually(watchdogs)
        first.kill()
        await eventually(lambda: not is_alive(first.pid))
        await eventually(watchdogs)
        family = [detached, *(process.pid for process in daemon.children())]
        daemon.kill()
        await eventually(lambda: not any(map(is_alive, family)))

    async def test_a_bystander_with_the_same_pid_is_left_alone(self):
        process = self.idler(mark=f"{self.root}/1")
        known = families.identify(process.pid, f"{self.root}/1", False)
        earlier = replace(known, started=known.started - 1, mark=f"{self.root}/2")
        before_a_reboot = replace(known, mark=f"{self.root}/2")
        self.assertEqual(families.end_all([earlier, before_a_reboot]), ["gone", "gone"])
        self.assertTrue(is_alive(process.pid))
        self.assertEqual(families.end_all([known]), ["killed"])
        self.assertFalse(is_alive(process.pid))

    async def test_setting_the_clock_does_not_change_who_a_process_is(self):
        before = families.identify(os.getpid(), "", False)
        with patch("psutil._pslinux.boot_time", return_value=psutil.boot_time() + 3600):
            self.assertEqual(families.identify(os.getpid(), "", False), before)

    if sys.platform != "linux":
        test_setting_the_clock_does_not_change_who_a_process_is.skip = "it moves Linux's boot time"

    async def test_the_originals_orphans_are_known_by_their_arguments_and_directory(self):
        session = str(uuid.uuid4())
        orphan = self.idler("-p", "--resume", session, "--", "prompt", cwd=self.cwd)
        self.idler("--resume", session, cwd=self.cwd)
        self.idler("-p", "--", "--resume", session, cwd=self.cwd)
        self.idler("-p", "--resume", session, cwd=self.root)
        (found,) = families.find_by_session(session, self.cwd)
        self.assertEqual(found.pid, orphan.pid)
        self.assertEqual(families.end_all([found]), ["killed"])
