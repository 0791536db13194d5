"""The daemon under many children at once, and over many turns."""

import re
import signal
import subprocess
import sys
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil

from benchmarks import scripted
from benchmarks.load import Connection, call
from benchmarks.stores import prose
from benchmarks.table import Row, under
from tests.support.daemon import member
from tests.support.waiting import until

CHILDREN = 50
TURNS = 100_000
AGENTS = 100
PATIENCE = 600


def streaming(bench):
    """All start together, stream for ten seconds, and are replaced by the warm pool's next."""
    script = Path(__file__).with_name("streaming_child.py").read_text()
    team = [member(f"agent-{number}") for number in range(CHILDREN)]
    session = scripted.session(bench, script) | {"maxConcurrent": CHILDREN}
    daemon = start_as("watched_reactor.py", bench.daemon({"agents": team, "session": session}))
    _worst_stall(daemon)
    stalls = {"starting": [], "streaming": [], "ending": []}
    for number in (1, 2):
        _send_each(daemon, team)
        until(partial(_have_begun, daemon, number * CHILDREN), "the children", PATIENCE)
        stalls["starting"].append(_worst_stall(daemon))
        time.sleep(4)
        stalls["streaming"].append(_worst_stall(daemon))
        _await_turns(daemon, number * CHILDREN)
        time.sleep(2)
        stalls["ending"].append(_worst_stall(daemon))
    assert set(daemon.outcomes()) == {"completed"}, daemon.log
    for phase, found in stalls.items():
        stall, work = (1000 * max(column) for column in zip(*found, strict=True))
        row = under(f"Longest stall of the reactor, {CHILDREN} children {phase}", stall, " ms", 50)
        row.against = f"most CPU time at a stretch: {work:.0f} ms"
        yield row


def memory(bench):
    """The first fifth fills the caches. Half of the agents keep their sessions."""
    lifecycles = ("on-demand", "idle_cached")
    team = [member(f"agent-{number}", lifecycles[number % 2]) for number in range(AGENTS)]
    daemon = start_as("stand_in_runtime.py", bench.daemon({"agents": team}))
    sizes = []
    for number in range(1, TURNS // AGENTS + 1):
        _send_each(daemon, team)
        _await_turns(daemon, number * AGENTS)
        sizes.append(psutil.Process(daemon.process.pid).memory_info().rss / 2**20)
    early, late = sizes[len(sizes) // 5], sizes[-1]
    yield Row(
        f"Memory after {TURNS:,} turns",
        f"{late:.1f} MB",
        f"after {TURNS // 5:,}: {early:.1f} MB",
        f"{late / early:.2f}x",
        "≤ 1.05x",
        late <= early * 1.05,
    )


def start_as(script, daemon):
    """Start the daemon through one of the scripts here."""
    command = [sys.executable, "-P", Path(__file__).with_name(script), daemon.config_path]
    with open(daemon.root / "daemon.log", "ab") as log:
        daemon.spawn = lambda: setattr(
            daemon, "process", subprocess.Popen(command, env=daemon.env, stdout=log, stderr=log)
        )
        return daemon.start()


def _send_each(daemon, team):
    with closing(Connection(daemon.urls["rpc"])) as connection:
        connection.post("/rpc", [call("agent.send", to=a["name"], payload=prose(12)) for a in team])


def _have_begun(daemon, count):
    time.sleep(0.1)
    return sum("sessionId" in turn for turn in daemon.turns()) >= count


def _await_turns(daemon, count):
    def finished():
        time.sleep(0.02)
        return daemon.rpc("health.check")["runtime"]["completedRuns"] >= count

    until(finished, "the turns", PATIENCE)


def _worst_stall(daemon):
    """Seconds since the last call: by the clock, and of the reactor's own CPU time."""
    reports = daemon.log.count("stalled ")
    daemon.process.send_signal(signal.SIGUSR1)
    daemon.wait_for_log("stalled ", reports + 1)
    return tuple(map(float, re.findall(r"stalled (\S+) (\S+)", daemon.log)[-1]))
