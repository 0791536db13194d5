"""A kick on a warm cap, and the idle daemon."""

import json
import subprocess
import time
import uuid

import psutil

from benchmarks.load import Connection
from benchmarks.table import faster, medians, timed, under
from tests.support.clis import CLAUDE
from tests.support.daemon import Center

IDLE_SECONDS = 30


def warm_kick(bench):
    daemon = bench.daemon().start()
    center, broker = Center(daemon), Connection(daemon.urls["broker"])
    text = json.dumps({"bantou": 1, "type": "kick_cap", "cap_id": "a", "prompt": "Hello."})
    session, cwd = str(uuid.uuid4()), bench.scratch()

    def kick():
        broker.post("/send-message", {"to": "bantou-server", "from_id": center.id, "text": text})
        while not (replies := broker.post("/poll-messages", {"id": center.id})["messages"]):
            pass
        assert json.loads(replies[0]["text"])["ok"], replies

    def cold(flag="--resume"):
        options = [
            "--output-format",
            "stream-json",
            "--verbose",
            "--permission-mode",
            "acceptEdits",
        ]
        subprocess.run(
            [CLAUDE, "-p", *options, flag, session, "--", "Hello."],
            cwd=cwd,
            env=daemon.env | daemon.config["session"]["env"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
        )

    kick()
    cold("--session-id")
    ours, theirs = medians(25, lambda: timed(kick), lambda: timed(cold))
    yield faster(
        "`kick_cap` to `cap_result`, warm cap", ours, "cold `claude -p --resume`", theirs, 6
    )


def idle(bench):
    process = psutil.Process(bench.daemon().start().process.pid)
    time.sleep(1)
    before = sum(process.cpu_times()[:2])
    time.sleep(IDLE_SECONDS)
    share = (sum(process.cpu_times()[:2]) - before) / IDLE_SECONDS
    yield under("Idle daemon: resident memory", process.memory_info().rss / 1e6, " MB", 80)
    yield under("Idle daemon: share of a core", share * 100, "%", 0.2)
