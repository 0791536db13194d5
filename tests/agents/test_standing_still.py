"""The machine sleeps, its clock is set, or the daemon is stopped."""

import mmap
import sys

import psutil

from tests.support.daemon import ROOT, DaemonTestCase, member
from tests.support.waiting import PID_SPACE, pid_in, until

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
