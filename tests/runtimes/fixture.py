"""Sessions on the real CLIs, or on a scripted one, in a scratch home."""

import sys
import textwrap

import msgspec
import psutil
from twisted.internet.defer import Deferred
from twisted.trial.unittest import TestCase

from bantou_tx.config.schema import Settings
from bantou_tx.runtimes.events import PermissionRequest, Usage
from bantou_tx.runtimes.launch import Launch, Team
from bantou_tx.runtimes.registry import Runtimes, model_for
from tests.support.clis import clean_env, session_config
from tests.support.model import StandInModel
from tests.support.runner import new_runner
from tests.support.store import new_clock, scratch
from tests.support.waiting import eventually

SCRIPT_HEAD = """
import json, os, signal, subprocess, sys, time

def say(**line):
    print(json.dumps(line), flush=True)

def hear():
    return json.loads(sys.stdin.readline())

def greet():
    reply = {"subtype": "success", "request_id": hear()["request_id"]}
    say(type="control_response", response=reply)

def begin():
    greet()
    hear()
    say(type="system", subtype="init", session_id="s", model="m")

def finish(text="done"):
    say(result=text, is_error=False, subtype="success", type="result")
    sys.stdin.read()
"""


class RunningTurn:
    def __init__(self, session, prompt):
        self.events = []
        self.finished = Deferred.fromCoroutine(session.run(prompt, self.events.append))

    def all(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    async def first(self, kind):
        await eventually(lambda: self.all(kind) or self.finished.called)
        assert self.all(kind), (self.events, self.finished)
        return self.all(kind)[0]

    @property
    def spends(self):
        return self.all(Usage)[-1].spends if self.all(Usage) else ()


class RuntimeTestCase(TestCase):
    runtime = "claude"
    in_background = staticmethod(Deferred.fromCoroutine)

    def setUp(self):
        self.root = scratch(self)
        self.home, self.cwd = self.root / "user", self.root / "work"
        self.cwd.mkdir()
        self.model = StandInModel().start()
        self.addCleanup(self.model.stop)
        self.config = session_config(self.model, self.home) | {"permissionMode": "manual"}
        self.clock = new_clock()
        self.runner = new_runner(self, self.clock)
        self.runtimes = Runtimes(self.runner)
        self.turns = []

    def launch(self, **changes):
        settings = msgspec.convert(self.config, Settings)
        defaults = {
            "runtime": self.runtime,
            "settings": settings,
            "owner": f"{self.root}:agent",
            "cwd": self.cwd,
            "log_dir": self.root / "logs",
            "env": clean_env(self.home) | settings.env,
            "system_prompt": "You are the first role.",
            "model": model_for(self.runtime, "high", {}),
        }
        return Launch(**defaults | changes)

    async def started(self, resume=None, **changes):
        session = self.runtimes.session(self.launch(**changes), resume)
        self.assertIsNone(await session.start())
        return session

    def begin(self, session, prompt):
        self.turns.append(RunningTurn(session, prompt))
        return self.turns[-1]

    async def turn(self, session, prompt):
        return await self.begin(session, prompt).finished

    def unattended(self, session, prompt):
        def listen(event):
            self.events.append(event)
            if isinstance(event, PermissionRequest):
                session.answer(event.id, False, "")

        self.events = []
        return Deferred.fromCoroutine(session.run(prompt, listen))

    async def requested(self, text, step=0):
        await eventually(
            lambda: any(text in r.prompt and r.step == step for r in self.model.requests)
        )

    def log(self, session):
        return session.launch.log_dir / f"{session.id}.jsonl"

    def script(self, body):
        """Stands in for claude, to show a fault that the real one will not."""
        path = self.root / "scripted"
        path.write_text(f"#!{sys.executable}\n{SCRIPT_HEAD}\n{textwrap.dedent(body)}")
        path.chmod(0o700)
        self.config["claude"] = str(path)

    def sleeper(self, name):
        """A shell command that `pid_of(name)` finds, even inside a sandbox's own pids."""
        return f"bash -c 'exec -a {self.root}/{name} sleep 300'"

    async def pid_of(self, name):
        def find():
            for process in psutil.process_iter(["cmdline"]):
                if process.info["cmdline"] == [f"{self.root}/{name}", "300"]:
                    return process
            return None

        process = await eventually(find)
        self.addCleanup(lambda: process.is_running() and process.kill())
        return process.pid


class MemberTestCase(RuntimeTestCase):
    """For the ACP agents, which only a team gives a home and a system prompt. No daemon answers."""

    def setUp(self):
        super().setUp()
        self.config["acpPermissions"] = "allow"
        self.agent_home = self.root / "agent"
        for each in (self.agent_home, self.root / "skills"):
            each.mkdir()

    def launch(self, **changes):
        places = self.agent_home, self.home, "http://127.0.0.1:1/mcp", self.root / "skills"
        return super().launch(**{"team": Team(*places, commands=("git commit",))} | changes)
