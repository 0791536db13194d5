"""A team on each runtime works through a night of faults, in an order that `NIGHT_SEED` decides."""

import contextlib
import itertools
import json
import os
import random
import signal
from collections import Counter

import psutil

from bantou_tx.agents.turn import probe
from tests.support.asking import COMMAND, QUESTION
from tests.support.clis import CLAUDE, CODEX, OPENCODE
from tests.support.daemon import DaemonTestCase, member
from tests.support.long import long
from tests.support.model import Reply
from tests.support.programs import needs
from tests.support.waiting import PATIENCE, until

SEED = int(os.environ.get("NIGHT_SEED", 1))
TEAM = {"keeper": "idle_cached", "temp": "on-demand"}
OUTAGES = [
    Reply("This organization has been disabled.", status=400),
    Reply("You have reached your specified API usage limits.", status=400),
    Reply("Bad key", status=401),
    Reply("No such model", status=404, kind="model_not_found"),
    Reply("Overloaded", status=529),
    Reply("Something new", status=400),
]
DECLINED = Reply("Output blocked by content filtering policy", status=400)
ROUTINE = "[[bash:true]] [[say:done]]"


def routine(request):
    """A probe is ended at its first answer, so a request after a tool could go uncounted."""
    return "[[say:OK]]" if probe.PROMPT in request.prompt else ROUTINE


class Night:
    runtime: str

    def test_nothing_is_lost_stuck_or_spent_unseen(self):
        self.begin()
        faults = [lambda reply=reply: self.outage(reply) for reply in OUTAGES]
        faults += [getattr(self, name) for name in dir(self) if name.startswith("suffer_")]
        self.chance.shuffle(faults)
        for fault in faults:
            self.fault = lambda request: None
            fault()
            self.fault = lambda request: None
            self.hurry(self.is_quiet)
        self.judge()

    def begin(self):
        self.chance, self.serial = random.Random(SEED), itertools.count()
        self.sent, self.doomed = {}, set()
        self.fault = lambda request: None
        self.model.script = lambda request: self.fault(request) or routine(request)
        real = {"claude": CLAUDE, "codex": CODEX, "opencode": OPENCODE}[self.runtime]
        self.broken = self.root / "broken"
        cli = self.script(f'[ -e {self.broken} ] && exit 2\nexec {real} "$@"')
        session = {self.runtime: cli, "env": {"CLAUDE_CODE_MAX_RETRIES": "0"}}
        # The wrapper hides the CLI itself from the sandbox.
        sandbox = {"read": [os.path.dirname(os.path.dirname(real))]}
        more = {"runtime": self.runtime, "codexSandbox": "workspace-write", "acpPermissions": "ask"}
        more["loadTools"] = ["AskUserQuestion"]
        agents = [member(name, lifecycle, **more) for name, lifecycle in TEAM.items()]
        config = {"agents": agents, "session": session, "sandbox": sandbox}
        self.start(config, movable_clock=True)
        self.send_to_all()
        self.hurry(self.is_quiet)

    def send(self, to=None):
        name = f"job-{next(self.serial)}."
        self.sent[self.daemon.send(to or self.chance.choice([*TEAM]), name)] = name
        return name

    def send_to_all(self):
        return [self.send(agent) for agent in TEAM]

    def agents(self):
        return self.daemon.rpc("agent.list")["agents"]

    def is_quiet(self):
        return not any(agent["queued"] or agent.get("turn") for agent in self.agents())

    def hurry(self, condition):
        """Moves the clock past each hold, but never under a running turn."""

        def is_met():
            agents = self.agents()
            if condition():
                return True
            due = [agent.get("until") for agent in agents if agent["queued"] or agent.get("turn")]
            if due and all(due):
                self.daemon.advance(max(min(due) / 1000 - self.daemon.now(), 0) + 0.1)
            return False

        try:
            # One fault may take several turns, each with a start of its CLI.
            until(is_met, timeout=4 * PATIENCE)
        except AssertionError:
            self.fail(f"seed {SEED}: {[agent['why'] for agent in self.agents()]}")

    def counted(self):
        lines = self.daemon.rpc("usage.summary", days=30)["lines"]
        return tuple(sum(line[kind] for line in lines) for kind in ("inputTokens", "outputTokens"))

    def served(self):
        return self.model.input_tokens, self.model.output_tokens

    def stall_all(self):
        """Returns once every agent waits for the model in mid-turn. It names their gate."""
        gate, stalled = f"gate-{next(self.serial)}", []

        def script(request):
            return request.step and (stalled.append(request) or f"[[wait:{gate}]]")

        self.fault = script
        self.send_to_all()
        until(lambda: sum(bool(each.input_tokens) for each in stalled) == len(TEAM))
        until(lambda: self.counted() == self.served(), "the ledger to have the stalled requests")
        self.fault = lambda request: None
        return gate

    def wait_for_alert(self, *reasons):
        self.hurry(lambda: any(map(self.daemon.alerts, reasons)))

    def outage(self, reply):
        self.fault = lambda request: reply
        self.send_to_all()
        self.wait_for_alert("logged_out", "usage_limit", "error")

    def suffer_a_broken_installation(self):
        self.daemon.stop()
        self.broken.touch()
        self.daemon.start()
        self.send_to_all()
        self.wait_for_alert("error")
        self.broken.unlink()

    def suffer_a_message_that_is_declined(self):
        self.daemon.rpc("supervisor.pause")
        self.send("keeper")
        self.doomed.add(bad := self.send("keeper"))
        self.send("keeper")
        self.fault = lambda request: bad in str(request.prompts) and DECLINED
        self.daemon.rpc("supervisor.resume")
        self.hurry(self.is_quiet)

    def suffer_a_history_that_draws_an_error(self):
        before = self.send("keeper")
        self.hurry(self.is_quiet)
        damaged = Reply("Unknown damage", status=400)
        self.fault = lambda request: before in str(request.prompts[:-1]) and damaged
        self.send("keeper")
        self.hurry(self.is_quiet)

    def suffer_a_kill_of_the_daemon(self):
        self.stall_all()
        self.daemon.kill()
        until(lambda: not self.daemon.processes())
        self.daemon.start()

    def suffer_a_kill_of_the_clis(self):
        self.stall_all()
        for process in self.daemon.processes():
            with contextlib.suppress(psutil.Error):
                if process.name().startswith(self.runtime):
                    process.kill()

    def suffer_a_stopped_daemon(self):
        gate = self.stall_all()
        self.daemon.process.send_signal(signal.SIGSTOP)
        try:
            until(lambda: any(each.status() == "stopped" for each in self.daemon.processes()))
            self.model.release(gate)
        finally:
            self.daemon.process.send_signal(signal.SIGCONT)

    def suffer_a_pause_and_a_reset(self):
        self.stall_all()
        self.daemon.rpc("agent.reset", agent="keeper")
        self.daemon.rpc("agent.pause", agent="temp")
        self.daemon.rpc("agent.resume", agent="temp")

    def suffer_a_used_up_budget(self):
        self.daemon.rpc("budget.set", perDay={"usd": 0.0001})
        self.send_to_all()
        until(lambda: self.daemon.alerts("budget"))
        self.daemon.rpc("budget.set", perDay={"usd": 100})

    def suffer_a_question_and_a_denial(self):
        asking, denied = self.send_when_paused(), self.send_when_paused()
        forbidden = COMMAND[self.runtime](f"touch {self.root}/outside")
        calls = {asking: QUESTION[self.runtime], denied: f"[[tool:EnterPlanMode {{}}]] {forbidden}"}
        self.fault = lambda r: " ".join(call for name, call in calls.items() if name in r.prompt)
        self.daemon.rpc("supervisor.resume")
        self.hurry(self.is_quiet)

    def send_when_paused(self):
        self.daemon.rpc("supervisor.pause")
        return self.send()

    def judge(self):
        daemon, answered = self.daemon, [r for r in self.model.requests if r.output_tokens > 1]
        for number, name in self.sent.items():
            state = daemon.rpc("message.get", number=number)["state"]
            self.assertEqual(state, "dead" if name in self.doomed else "settled", name)
            was_handled = any(name in r.prompt.partition("[bantou]")[0] for r in answered)
            self.assertEqual(was_handled, name not in self.doomed, name)
        inbox = [
            each["payload"]["reason"] if each["type"] == "alert" else each["type"]
            for each in daemon.inbox()
        ]
        expected = {"dead_letter": 1, "question": 1, "denied": 1, "new_session": 1}
        self.assertEqual(Counter(inbox), expected, json.dumps(daemon.inbox()))
        self.assertEqual(daemon.rpc("approval.list")["approvals"], [])
        self.assertEqual(daemon.rpc("health.check")["problems"], [])
        self.assertEqual(self.counted(), self.served())
        self.assertTrue(any(probe.PROMPT in request.prompt for request in answered))


@long
class ClaudeNightTests(Night, DaemonTestCase):
    runtime = "claude"


class CodexNightTests(Night, DaemonTestCase):
    runtime = "codex"


@long
@needs("opencode")
class OpenCodeNightTests(Night, DaemonTestCase):
    runtime = "opencode"
