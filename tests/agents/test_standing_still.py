"""The machine sleeps, its clock is set, or the daemon is stopped."""

import contextlib
import mmap
import signal
import sys

import psutil

from tests.support.daemon import ROOT, DaemonTestCase, member
from tests.support.programs import needs
from tests.support.waiting import PID_SPACE, is_alive, pid_in, until

HOUR = 3600
RUNTIMES = ("claude", "codex")
FREELY = {"allowedTools": ["Bash"], "codexSandbox": "danger-full-access"}


class WorkTestCase(DaemonTestCase):
    def begin_check(self):
        """It passes once `go` exists. Returns its task's id and its process."""
        command = f"echo $$ {PID_SPACE} > pid; until [ -e go ]; do sleep 0.1; done"
        task = self.daemon.rpc("task.create", title="Check", check=f"cd {self.root}; {command}")
        self.daemon.rpc("task.update", id=task["id"], status="done")
        return task["id"], psutil.Process(until(lambda: pid_in(self.root / "pid")))

    def assert_passes(self, task):
        (self.root / "go").touch()
        until(lambda: self.daemon.rpc("task.get", id=task)["status"] == "done", "the check")


class ClockTests(WorkTestCase):
    def start(self, config):
        with open(self.root / "offsets", "w+b") as file:
            file.truncate(24)
            self.offsets = memoryview(mmap.mmap(file.fileno(), 24)).cast("d")
        wrapper = f"{sys.executable} -P {ROOT}/crashtest/wrapper.py {self.root}/offsets"
        self.script(f'exec {wrapper} "$@"', "twistd")
        return super().start(config, bin=self.root)

    def move(self, *seconds):
        for clock, more in enumerate(seconds):
            self.offsets[clock] += more
        # This wakes the reactor, and has it look at its timers.
        self.daemon.now()

    def set_clock(self, by):
        self.move(by)

    def sleep(self, seconds):
        self.move(seconds, seconds)

    def run_for(self, seconds):
        self.move(seconds, seconds, seconds)

    def test_time_limits_count_running_time_only(self):
        agents = [member(each, "idle_cached", runtime=each) for each in RUNTIMES]
        daemon = self.start({"agents": agents, "session": {"silenceMs": 600_000}})
        numbers = [daemon.send(each, f"{each} waits [[wait:first]]") for each in RUNTIMES]
        task, _ = self.begin_check()
        for each in RUNTIMES:
            self.model.wait_for(f"{each} waits")
        self.sleep(HOUR)
        self.set_clock(HOUR)
        self.sleep(HOUR)
        self.assert_passes(task)
        self.model.release("first")
        for number in numbers:
            daemon.settled(number)
        self.assertEqual(daemon.outcomes(), ["completed"] * 2)

        for each in RUNTIMES:
            daemon.send(each, f"{each} hangs [[wait:never]]")
            self.model.wait_for(f"{each} hangs")
        self.set_clock(-24 * HOUR)
        self.run_for(HOUR)
        until(lambda: daemon.outcomes()[2:4] == ["timed_out"] * 2, "the limits")

    def test_a_step_back_lengthens_no_back_off_and_a_reset_stays_a_date(self):
        agents = [member("refused"), member("limited", runtime="codex")]
        daemon = self.start({"agents": agents})
        reset = int(daemon.now()) + HOUR
        refusals = {"claude": "[[error:401]]", "codex": f"[[error:429]] [[resets:{reset}]]"}
        self.model.script = lambda request: refusals[request.api]
        refused, limited = daemon.send("refused", "one"), daemon.send("limited", "two")
        daemon.turns(finished=2)
        self.model.script = None
        self.set_clock(-24 * HOUR)
        self.run_for(HOUR / 2)
        daemon.settled(refused)
        self.assertEqual(daemon.why("limited")["until"], reset * 1000)
        self.sleep(25 * HOUR)
        daemon.settled(limited)

    def test_nor_does_it_put_off_a_reminder_or_a_24_7_agent(self):
        daemon = self.start({"agents": [member("lead", "24/7"), member("dev")]})
        daemon.rpc("task.create", title="Left undone", assignee="dev")
        before = {name: len(daemon.turns(name, finished=1)) for name in ("lead", "dev")}
        self.set_clock(-24 * HOUR)
        self.run_for(HOUR / 2)
        for name, count in before.items():
            self.assertEqual(daemon.outcomes(name, finished=count + 1)[count], "completed")

    def test_a_request_outlasts_a_sleep(self):
        config = {"approvals": {"unattended": "wait"}, "sandbox": {"mode": "off"}}
        daemon = self.start({"agents": [member("dev")], **config})
        number = daemon.send("dev", f"[[bash:touch {self.root}/allowed]]")
        [approval] = until(lambda: daemon.rpc("approval.list")["approvals"])
        self.sleep(8 * HOUR)
        daemon.rpc("approval.answer", id=approval["id"], decision="allow")
        daemon.settled(number)
        self.assertTrue((self.root / "allowed").exists())


class StopTests(WorkTestCase):
    def stop_daemon(self):
        """Returns the watchdog and the frozen processes."""
        own = psutil.Process(self.daemon.process.pid)
        [watchdog] = [child for child in own.children() if _is_watchdog(child)]
        own.suspend()
        self.addCleanup(self.daemon.process.send_signal, signal.SIGCONT)

        def frozen():
            others = set(own.children(recursive=True)) - {watchdog, *watchdog.children(True)}
            with contextlib.suppress(psutil.NoSuchProcess):
                # A parent in `vfork` waits as if for the disk until its child goes on.
                neither = {psutil.STATUS_ZOMBIE, psutil.STATUS_DISK_SLEEP}
                states = {each.status() for each in others} - neither
                return others if states == {psutil.STATUS_STOPPED} else None

        return watchdog, until(frozen, "the children to be frozen")

    @needs("bwrap")
    def test_turns_and_checks_halt_with_the_daemon_and_go_on_with_it(self):
        agents = [
            member(f"{each}-{mode}", "idle_cached", runtime=each, sandbox={"mode": mode}, **FREELY)
            for each in RUNTIMES
            for mode in ("on", "off")
        ]
        daemon = self.start({"agents": agents, "session": {"maxConcurrent": 4}})
        names = [agent["name"] for agent in agents]
        numbers = [daemon.send(name, f"I am {name} [[bash:sleep 0.3]] [[loop]]") for name in names]
        task, check = self.begin_check()
        for name in names:
            self.model.wait_for(lambda seen, me=f"I am {name}": me in seen.prompt and seen.step)
        _, frozen = self.stop_daemon()
        self.assertIn(check, frozen)

        self.model.script = lambda request: "[[say:done]]"
        daemon.process.send_signal(signal.SIGCONT)
        for number in numbers:
            daemon.settled(number)
        self.assertEqual(daemon.outcomes(), ["completed"] * 4)
        self.assert_passes(task)
        daemon.wait_for_log("its turns and checks were frozen")

    def test_a_killed_watchdog_leaves_nothing_frozen_and_a_killed_daemon_no_stray(self):
        daemon = self.start({"sandbox": {"mode": "off"}})
        _, check = self.begin_check()
        watchdog, _ = self.stop_daemon()
        watchdog.kill()
        daemon.process.send_signal(signal.SIGCONT)
        until(lambda: check.status() != psutil.STATUS_STOPPED, "the thaw")

        until(lambda: any(map(_is_watchdog, psutil.Process(daemon.process.pid).children())))
        # The answer shows that the new one has been told of the check.
        daemon.now()
        watchdog, frozen = self.stop_daemon()
        daemon.kill()
        until(lambda: not any(is_alive(each.pid) for each in (watchdog, *frozen)), "the end")


def _is_watchdog(process):
    with contextlib.suppress(psutil.Error):
        return "bantou_tx.processes.watchdog_main" in process.cmdline()
    return False
