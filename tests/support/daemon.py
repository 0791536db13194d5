"""A real daemon process with the real CLIs on the stand-in model. All of this blocks."""

import http.client
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from twisted.trial.unittest import SynchronousTestCase

from tests.support.clis import clean_env, session_config
from tests.support.forking import Forked
from tests.support.iso import from_iso
from tests.support.model import StandInModel
from tests.support.store import scratch
from tests.support.waiting import PATIENCE, until

BIN = Path(sys.executable).parent
ROOT = Path(__file__).resolve().parents[2]


class RpcError(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]


def request(url, body=None, headers=None):
    """Returns the status and the JSON. With no body it is a GET."""
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(parts.netloc, timeout=PATIENCE)) as connection:
        method, data = ("GET", None) if body is None else ("POST", json.dumps(body))
        connection.request(method, parts.path, data, headers or {})
        response = connection.getresponse()
        return response.status, json.loads(response.read())


def member(name, lifecycle="on-demand", **more):
    """An agent for a config."""
    role = {"systemPrompt": f"You are {name}.", "model": "standard"}
    return {"name": name, "lifecycle": lifecycle, **role, **more}


def merged(base, over):
    both = {**base, **over}
    for key in base.keys() & over.keys():
        if isinstance(base[key], dict) and isinstance(over[key], dict):
            both[key] = merged(base[key], over[key])
    return both


class Daemon:
    """`config` is laid over one with free ports. With `movable_clock`, `advance` works.

    It is forked, which is quicker, unless it has a `PYTHONPATH`, or a `bin` with a `twistd`.
    """

    def __init__(self, root, model, config=None, *, env=None, movable_clock=False, bin=None):
        self.root = root
        self.workspace = root / "workspace"
        self.config_path = root / "config.json"
        self.env = clean_env(root / "home") | (env or {})
        self.bin = bin
        self.process = None
        self._log = root / "daemon.log"
        self._offset = root / "offset" if movable_clock else None
        if self._offset:
            self._offset.write_text("0")
        self.config = {
            "workspace": str(self.workspace),
            "broker": {"port": 0, "discovery": "off"},
            "mcp": {"port": 0},
            "rpc": {"port": 0},
            # Tests leave their scripts there, and have agents and checks leave their marks.
            "sandbox": {"write": [str(root)]},
            # `auto` needs a check that only the real service makes.
            "session": session_config(model, root / "home") | {"permissionMode": "acceptEdits"},
        }
        self.configure(config or {})

    def configure(self, more):
        self.config = merged(self.config, more)
        self.config_path.write_text(json.dumps(self.config))

    def spawn(self):
        if not self.bin and "PYTHONPATH" not in self.env:
            self.process = Forked(self.config_path, self._offset, self.root, self.env, self._log)
            return self.process
        command = [(self.bin or BIN) / "twistd", "-n", "bantou", "--config", self.config_path]
        with open(self._log, "ab") as log:
            self.process = subprocess.Popen(
                command,
                cwd=self.root,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self.process

    def start(self):
        started = self.log.count("daemon.ready")
        self.spawn()
        until(lambda: self.log.count("daemon.ready") > started or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.urls = json.loads((self.workspace / "daemon.json").read_text())
        return self

    def stop(self, number=signal.SIGTERM):
        """Returns the exit code."""
        self.process.send_signal(number)
        return self.process.wait(PATIENCE)

    def kill(self):
        self.stop(signal.SIGKILL)

    def close(self):
        """Also ends what was detached: all of it has its cwd in our own scratch directory."""
        if self.process and self.process.poll() is None:
            self.stop()
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()

    def processes(self):
        """Those that work in the workspace."""
        found = psutil.process_iter(["cwd"])
        return [p for p in found if Path(p.info["cwd"] or "/").is_relative_to(self.workspace)]

    @property
    def log(self):
        return self._log.read_text() if self._log.exists() else ""

    def wait_for_log(self, text, times=1):
        until(lambda: self.log.count(text) >= times, f"{text!r} in the log")

    def advance(self, seconds):
        """Move the clock, whether or not the daemon is running."""
        offset = float(self._offset.read_text()) + seconds
        draft = self._offset.with_suffix(".new")
        draft.write_text(str(offset))
        os.replace(draft, self._offset)
        target = time.time() + offset
        if self.process and self.process.poll() is None:
            until(lambda: self.now() >= target)

    def now(self):
        return from_iso(self.rpc("health.check")["timestamp"]) / 1000

    def rpc(self, method, url=None, /, **params):
        call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        status, reply = request(f"{url or self.urls['rpc']}/rpc", call)
        assert status == 200, reply
        if "result" not in reply:
            raise RpcError(reply["error"])
        return reply["result"]

    def broker(self, route, **body):
        token = self.config["broker"].get("token")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        status, reply = request(f"{self.urls['broker']}/{route}", body, headers)
        assert status == 200, reply
        return reply

    def cli(self, *arguments, **options):
        command = [(self.bin or BIN) / "bantou", *arguments, "--config", self.config_path]
        options = {"cwd": self.root, "env": self.env, "timeout": PATIENCE, **options}
        return subprocess.run(command, capture_output=True, text=True, **options)

    def send(self, to, payload, **more):
        return self.rpc("agent.send", to=to, payload=payload, **more)["number"]

    def turns(self, agent="", finished=None):
        """Oldest first. With `finished`, waits until that many have ended."""

        def read():
            return self.rpc("turn.list", agent=agent, limit=10_000)["turns"][::-1]

        if finished is not None:
            until(lambda: sum("outcome" in turn for turn in read()) >= finished, "turns to end")
        return read()

    def outcomes(self, agent="", finished=None):
        return [turn.get("outcome") for turn in self.turns(agent, finished)]

    def settled(self, number, state="settled"):
        """Waits for a message to reach a state, and returns its last turn."""
        until(lambda: self.rpc("message.get", number=number)["state"] == state, f"{state} mail")
        turn = self.rpc("message.get", number=number).get("turn")
        return turn and self.rpc("turn.get", id=turn)

    def why(self, agent):
        return self.rpc("agent.why", agent=agent)

    def inbox(self):
        return self.rpc("message.list", agent="human", limit=1000)["messages"]

    def alerts(self, reason):
        alerts = [message["payload"] for message in self.inbox() if message["type"] == "alert"]
        return [alert for alert in alerts if alert["reason"] == reason]


class Center:
    """A messenger peer that speaks the bantou protocol."""

    def __init__(self, daemon, name="center", pid=1):
        self._daemon = daemon
        self._unread = []
        self.id = daemon.broker("register", pid=pid, hostname="desk", name=name)["id"]

    def say(self, text, **more):
        sender = {"from_id": self.id, "from_name": "center"}
        sent = self._daemon.broker("send-message", to="bantou-server", text=text, **sender, **more)
        assert sent["ok"], sent

    def command(self, type, **fields):
        meta = {"protocol": "bantou", "version": "1.0.0"}
        self.say(json.dumps({"bantou": 1, "type": type, **fields}), meta=meta)

    def kick(self, cap, prompt, **more):
        self.command("kick_cap", cap_id=cap, prompt=prompt, **more)

    def poll(self):
        self._daemon.broker("heartbeat", id=self.id)
        found = self._daemon.broker("poll-messages", id=self.id)["messages"]
        self._daemon.broker(
            "acknowledge-messages", id=self.id, message_ids=[m["id"] for m in found]
        )
        self._unread += found
        return self._unread

    def letter(self):
        until(lambda: self._unread or self.poll(), "a reply")
        return self._unread.pop(0)

    def reply(self):
        return json.loads(self.letter()["text"])

    def ask(self, cap, prompt, **more):
        self.kick(cap, prompt, **more)
        return self.reply()

    def status(self):
        """By id. As the next reply, it also shows that no other was on its way."""
        self.command("status")
        reply = self.reply()
        assert reply["type"] == "status_result", reply
        return {line["id"]: line for line in reply["caps"] + reply["workers"]}


class DaemonTestCase(SynchronousTestCase):
    twistd_in = None
    """`BIN` in tests of the process itself, which a fork will not do for."""

    def setUp(self):
        self.root = scratch(self)
        self.model = StandInModel().start()
        self.addCleanup(self.model.stop)

    def new_daemon(self, config=None, **options):
        daemon = Daemon(self.root, self.model, config, **{"bin": self.twistd_in, **options})
        self.addCleanup(lambda: self.assertNotIn("Traceback", daemon.log))
        self.addCleanup(daemon.close)
        return daemon

    def start(self, config=None, **options):
        self.daemon = self.new_daemon(config, **options).start()
        return self.daemon

    def script(self, body, name="scripted"):
        """A shell script to stand in for a CLI, for faults that the real one will not show."""
        path = self.root / name
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return str(path)
